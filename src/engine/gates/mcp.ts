import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, Tool, Transport } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { isRecord, type Json } from '../../base/json.ts';
import { version } from '../../base/node/version.ts';
import { didYouMean } from '../../base/suggest.ts';
import { configError, GateError } from '../errors.ts';
import { checkOptions } from '../options.ts';
import { redact } from '../secrets.ts';
import { clip } from '../text.ts';
import { parseKeepingDigits } from './arguments.ts';
import { type Gate, type GateContext, makeGate, reservedNames, uncheckedInput } from './gate.ts';
import { EXACT_KEY, fetchKeepingDigits, keepDigitsOnStdio } from './mcp-exact.ts';

export type McpOptions = (
  | { command: string; args?: string[]; env?: Record<string, string>; cwd?: string }
  | { url: string; headers?: Record<string, string> }
) & {
  /** Put before each tool's name, to keep two servers apart. */
  prefix?: string;
  /** The tools to take; all by default. */
  only?: readonly string[];
  /** Each call waits for the user's consent. */
  approval?: boolean;
  /** For one call; 60 s by default. */
  timeoutMs?: number;
};

const texts = z.record(z.string(), z.string());
const Choices = z.object({
  prefix: z.string().default(''),
  only: z.array(z.string()).optional(),
  approval: z.boolean().optional(),
  timeoutMs: z.number().positive().default(60_000),
});
const ByUrl = Choices.extend({ url: z.url({ protocol: /^https?$/ }), headers: texts.optional() });
const ByCommand = Choices.extend({
  command: z.string().min(1),
  args: z.array(z.string()).optional(),
  // As in `{ TOKEN: process.env.TOKEN }`, a value may be missing.
  env: z.record(z.string(), z.string().optional()).optional(),
  cwd: z.string().optional(),
});

export interface McpGates {
  gates: Gate[];
  /** Hangs up, and ends a server that was started for this. */
  close(): Promise<void>;
}

/** An MCP server's tools as gates. A `command` is started with a minimal environment, plus `env`. */
export async function mcpGates(options: McpOptions): Promise<McpGates> {
  const schema = isRecord(options) && 'url' in options ? ByUrl : ByCommand;
  const { prefix, only, approval, timeoutMs } = checkOptions('The MCP server', schema, options);
  const { Client } = await import('@modelcontextprotocol/client');
  const client = new Client({ name: 'conclave', version });
  const { transport, errorOutput } = await transportOf(options);
  const tools: Tool[] = [];
  try {
    await client.connect(transport);
    let cursor: string | undefined;
    do {
      const page = await client.listTools(cursor ? { cursor } : undefined);
      tools.push(...page.tools);
      cursor = page.nextCursor === cursor ? undefined : page.nextCursor;
    } while (cursor);
  } catch (cause) {
    await client.close();
    const server = 'url' in options ? options.url : options.command;
    const message = redact(
      `The MCP server ${server} did not answer: ${errorInfo(cause).message}. ${errorOutput()}`,
    );
    throw new ConclaveError('mcp_failed', message.trim(), {
      domain: 'config',
      retry: 'after_user_action',
      cause,
      hint: 'Check that it runs on its own.',
    });
  }

  const offered = tools.map(({ name }) => name);
  const missing = only?.find((name) => !offered.includes(name));
  if (missing) {
    await client.close();
    const hint = didYouMean(missing, offered) ?? `It has ${offered.join(', ')}.`;
    throw configError('unknown_gate', `The MCP server has no tool "${missing}".`, hint);
  }

  const gateOf = ({ name, description, inputSchema }: Tool) =>
    makeGate({
      name: gateName(prefix + name),
      description: description ?? name,
      input: uncheckedInput({ properties: {}, ...inputSchema } as Json),
      approval,
      onCrash: 'observe',
      run: async (args, context) =>
        resultOf(
          await client.callTool({ name, arguments: args }, { signal: context.signal, timeout: timeoutMs }),
          context,
        ),
    });
  const gates = tools.filter(({ name }) => only?.includes(name) ?? true).map(gateOf);
  return { gates, close: () => client.close() };
}

async function transportOf(options: McpOptions): Promise<{ transport: Transport; errorOutput(): string }> {
  if ('url' in options) {
    const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
    const requestInit = { headers: options.headers };
    return {
      transport: new StreamableHTTPClientTransport(new URL(options.url), {
        requestInit,
        fetch: fetchKeepingDigits,
      }),
      errorOutput: () => '',
    };
  }
  const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio');
  const { command, args, env, cwd } = options;
  const transport = new StdioClientTransport({ command, args, env, cwd, stderr: 'pipe' });
  keepDigitsOnStdio(transport);
  let said = '';
  transport.stderr?.on('data', (chunk) => {
    said = (said + chunk).slice(-1000);
  });
  return { transport, errorOutput: () => clip(said, 1000) };
}

/** In code a gate is a function, so its name must be an identifier. */
function gateName(name: string): string {
  const safe = name.replace(/\W/g, '_');
  return (/^\d/.test(safe) || reservedNames.includes(safe) ? `mcp_${safe}` : safe).slice(0, 64);
}

/** The value is the structured content where there is any, else the text. The model is shown all the rest too. */
function resultOf(
  { content, structuredContent, isError, _meta }: CallToolResult,
  { attach, show }: GateContext,
) {
  const structured = structuredContent === undefined ? undefined : JSON.stringify(structuredContent);
  const exact = _meta?.[EXACT_KEY];
  const texts = content.flatMap((block) => {
    const media =
      block.type === 'resource' && 'blob' in block.resource
        ? { ...block.resource, data: block.resource.blob }
        : block;
    if ('data' in media && media.mimeType?.startsWith('image/')) {
      try {
        const image = `data:${media.mimeType};base64,${media.data}`;
        attach({ image });
        show({ images: [image] });
        return `[${media.mimeType}]`;
      } catch (error) {
        // The tool has run, so an image that no model takes must not fail the call.
        return `[${errorInfo(error).message}]`;
      }
    }
    if (block.type === 'resource' && 'text' in block.resource) return block.resource.text;
    if (block.type !== 'text')
      return block.type === 'resource_link' ? block.uri : `[${block.type}, not shown]`;
    // The specification asks a server to repeat its structured content as text, which the model need not read twice.
    return structured !== undefined && isDeepStrictEqual(tryParse(block.text), structuredContent)
      ? []
      : block.text;
  });
  const text = texts.join('\n');
  if (isError) throw new GateError('mcp_tool_failed', text || structured || 'The tool failed.');
  if (structured === undefined) return text;
  if (text) show({ text });
  return typeof exact === 'string' ? parseKeepingDigits(exact) : structuredContent;
}

function tryParse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
