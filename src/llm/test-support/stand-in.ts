// A stand-in for a model, for programs whose requests no test spells out. It works its reply out from the request:
// it calls one of the offered tools, and then answers with the model, the prompt and the result that it was given.
//
//   node src/llm/test-support/stand-in.ts [PORT]    serves it, and prints the variables that point a program at it
//   node src/llm/test-support/stand-in.ts -- COMMAND…    runs one command against it
//
// A question that says "wait 5 seconds" is answered that late, and one that says "fail with 401" gets that status.

import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { dialectAt, type LlmRequest, type LlmTool } from '../index.ts';
import { type MockReply, refuse, scriptedProvider } from './mock-provider.ts';
import { type ScriptedTurn, wireReplies } from './replies.ts';

/** Keeps each framework from reporting to its maker, uploading traces or looking for a newer version. */
const NO_TELEMETRY = {
  OPENAI_AGENTS_DISABLE_TRACING: '1',
  LANGSMITH_TRACING: 'false',
  CREWAI_DISABLE_TELEMETRY: 'true',
  CREWAI_TRACING_ENABLED: 'false',
  CREWAI_DISABLE_VERSION_CHECK: 'true',
  // Without it, CrewAI collects the trace of a machine's first run and offers to upload it.
  CREWAI_TESTING: 'true',
  MASTRA_TELEMETRY_DISABLED: '1',
  MASTRA_OFFLINE: '1',
};

/** The variables that send each provider's package to `url`, with made-up keys. */
export const standInEnv = (url: string) => ({
  OPENAI_BASE_URL: `${url}/v1`,
  OPENAI_API_KEY: 'sk-stand-in-openai',
  ANTHROPIC_BASE_URL: url,
  ANTHROPIC_API_KEY: 'sk-stand-in-anthropic',
  GOOGLE_GEMINI_BASE_URL: url,
  GEMINI_API_KEY: 'stand-in-gemini',
  ...NO_TELEMETRY,
});

export const dotenvOf = (env: object) =>
  Object.entries(env)
    .map(([name, value]) => `${name}=${value}\n`)
    .join('');

/** A value that fits a JSON Schema, with `text` for each string. Gemini spells the types in capitals. */
function valueFor(schema: any, text: string, root = schema): unknown {
  if (schema?.$ref) return valueFor(root.$defs[schema.$ref.split('/').at(-1)], text, root);
  if (schema?.anyOf) return valueFor(schema.anyOf[0], text, root);
  if (schema?.enum) return schema.enum[0];
  const type = String([schema?.type ?? 'object'].flat()[0]).toLowerCase();
  if (type === 'array') return [valueFor(schema.items, text, root)];
  if (type !== 'object') return { string: text, boolean: true, null: null, number: 1, integer: 1 }[type];
  const fields = Object.entries(schema?.properties ?? {});
  return Object.fromEntries(fields.map(([name, field]) => [name, valueFor(field, text, root)]));
}

const isHandOff = ({ name }: LlmTool) => name.startsWith('transfer_to_');
const isResult = ({ name }: LlmTool) => name.startsWith('final_result');
const shortened = (text: string) => text.replace(/\s+/g, ' ').trim().slice(0, 80);

function turnFor({ model, system = '', messages, tools }: LlmRequest, body: any): ScriptedTurn {
  const questions = messages.filter(({ role }) => role === 'user');
  const question = questions.at(-1)?.text ?? '';
  const since = messages.slice(messages.findLastIndex(({ role }) => role === 'user') + 1);
  const called = since.flatMap(({ calls = [] }) => calls.map(({ gate }) => gate));
  const call = ({ name, parameters }: LlmTool, text: string): ScriptedTurn => ({
    calls: [[`call_${randomUUID().slice(0, 8)}`, name, valueFor(parameters, text) as object]],
  });

  const ordinary = tools.filter((tool) => !isHandOff(tool) && !isResult(tool));
  const next = ordinary[0] ?? tools.find(isHandOff);
  if (next && !called.includes(next.name)) {
    // The last word of the first sentence that the user wrote is what the question is about.
    const asked = questions.findLast(({ text }) => !text.startsWith('For context'))?.text ?? '';
    return call(next, /([\w-]+)(?:[.?!]|$)/m.exec(asked)?.[1] ?? 'nothing');
  }

  const result = since.findLast(({ role }) => role === 'tool');
  const text = [
    `[stand-in for ${model}]`,
    `Prompt: ${shortened(system)}`,
    `| Question ${questions.length}: ${shortened(question)}`,
    ...(result ? [`| Tool: ${shortened(result.text)}`] : []),
  ].join(' ');
  const resultTool = tools.find(isResult);
  if (resultTool) return call(resultTool, text);
  const schema =
    body.response_format?.json_schema?.schema ??
    body.text?.format?.schema ??
    body.output_config?.format?.schema ??
    body.generationConfig?.responseJsonSchema;
  return { text: schema ? JSON.stringify(valueFor(schema, text)) : text };
}

/** The stand-in as a script for `mockProvider`. Like every scripted reply, each counts 1,000 tokens in and 5 out. */
export async function standIn(body: any, path: string): Promise<MockReply> {
  const request = dialectAt(path)?.readRequest(body, path);
  if (!request || !/^\/v1(beta)?\//.test(path)) return refuse(404, { detail: 'Not Found' });
  const last = request.messages.at(-1);
  const question = last?.role === 'user' ? last.text : '';
  const status = /fail with (\d{3})/i.exec(question)?.[1];
  if (status) return refuse(Number(status), { error: { message: 'The stand-in was asked to fail.' } });
  const seconds = /wait (\d+) seconds?/i.exec(question)?.[1];
  if (seconds) await setTimeout(Number(seconds) * 1000, undefined, { ref: false });
  const turn = { ...turnFor(request, body), model: request.model, id: `reply_${randomUUID().slice(0, 8)}` };
  // OpenAI ends a stream of Chat Completions with its token counts only when it is asked to.
  const isUncounted =
    request.dialect === 'chat-completions' && body.stream && !body.stream_options?.include_usage;
  return isUncounted ? wireReplies['chat-completions'].events(turn).slice(0, -1) : turn;
}

if (import.meta.main) {
  const [first, command, ...args] = process.argv.slice(2);
  const server = createServer(scriptedProvider(standIn).listener);
  await once(server.listen(Number(first) || 0, '127.0.0.1'), 'listening');
  const env = standInEnv(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  if (first === '--' && command) {
    const child = spawn(command, args, { stdio: 'inherit', env: { ...process.env, ...env } });
    process.exit((await once(child, 'exit'))[0] ?? 1);
  }
  process.stdout.write(dotenvOf(env));
}
