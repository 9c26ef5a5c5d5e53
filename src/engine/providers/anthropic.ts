import Anthropic from '@anthropic-ai/sdk';
import { isRecord } from '../../base/json.ts';
import type { Message, Query } from '../../model/loom/context.ts';
import type { Call, Reply } from '../../model/loom/entries.ts';
import { cutShort, overflow, providerError } from './failures.ts';
import {
  type Answer,
  type Endpoint,
  type Exchange,
  objectOf,
  type Send,
  sealerFor,
  withoutEnvironment,
} from './wire.ts';

type Block = Anthropic.ContentBlockParam;

/** The API has no default. */
const MAX_TOKENS = 8192;

/** How often a reply that the provider paused is asked to go on. */
const MAX_PAUSES = 8;

const stops: Partial<Record<Anthropic.StopReason, Reply['stop']>> = {
  max_tokens: 'length',
  schema_enforcement_failed: 'length',
  refusal: 'refusal',
};

/** Its ids are stricter than other providers', whose turns a fork may bring along. */
const safeId = (id: string) => id.replace(/[^\w-]/g, '_');

export function connectAnthropic(endpoint: Endpoint): Send {
  const { baseUrl, apiKey = 'none', model } = endpoint;
  const sealer = sealerFor<Block[]>(endpoint);
  const client = withoutEnvironment(
    'ANTHROPIC_',
    () => new Anthropic({ baseURL: baseUrl, apiKey, maxRetries: 0, openTelemetry: false, logLevel: 'off' }),
  );

  function blocksOf(message: Message): Block[] {
    if (message.role === 'tool') {
      const { callId, text, isError } = message;
      return [{ type: 'tool_result', tool_use_id: safeId(callId), content: text, is_error: isError }];
    }
    const text: Block[] = message.text?.trim() ? [{ type: 'text', text: message.text }] : [];
    if (message.role !== 'assistant') return text;
    const uses = message.calls.map(
      ({ id, gate, args }): Block => ({
        type: 'tool_use',
        id: safeId(id),
        name: gate,
        input: objectOf(args) ?? {},
      }),
    );
    // The calls come from the message even then, since their ids may have been repaired.
    const exact = sealer.open(message.sealed);
    return exact?.map((block) => (block.type === 'tool_use' && uses.shift()) || block) ?? [...text, ...uses];
  }

  function requestOf({ messages, tools, toolChoice, identity }: Query) {
    const turns: { role: 'user' | 'assistant'; content: Block[] }[] = [];
    for (const message of messages) {
      if (message.role === 'system') continue;
      const role = message.role === 'assistant' ? 'assistant' : 'user';
      const content = blocksOf(message);
      // All of a turn's results must come first, in one message.
      if (turns.at(-1)?.role === role) turns.at(-1)?.content.push(...content);
      else if (content.length > 0) turns.push({ role, content });
    }
    const { thinking } = identity.extra ?? {};
    const thinks = isRecord(thinking) && thinking.type !== 'disabled';
    const forced = thinks ? 'auto' : 'any';
    return {
      model,
      max_tokens: identity.maxTokens ?? MAX_TOKENS,
      system:
        messages.flatMap(({ role, text }) => (role === 'system' ? [text] : [])).join('\n\n') || undefined,
      messages: turns,
      ...(tools.length > 0 && {
        tools: tools.map(({ name, description, parameters }) => ({
          name,
          description,
          input_schema: parameters,
        })),
        tool_choice: { type: toolChoice === 'required' ? forced : toolChoice },
      }),
      stop_sequences: identity.stop,
      ...identity.extra,
      stream: true,
    } as Anthropic.MessageCreateParamsStreaming;
  }

  return async (query, exchange) => {
    const request = requestOf(query);
    const blocks: Block[] = [];
    const calls: Call[] = [];
    const usage = { prompt: 0, completion: 0, cached: 0 };
    for (let pauses = 0; pauses <= MAX_PAUSES; pauses++) {
      const soFar = blocks.length > 0 ? [{ role: 'assistant' as const, content: [...blocks] }] : [];
      const messages = [...request.messages, ...soFar];
      // Not `messages.stream()`, which mends arguments that were cut off into a valid, shorter object.
      const stream = await client.messages.create({ ...request, messages }, { signal: exchange.signal });
      const { reason, counts } = await readStream(stream, exchange, blocks, calls);
      usage.cached += counts.cache_read_input_tokens;
      usage.prompt +=
        counts.input_tokens + counts.cache_read_input_tokens + counts.cache_creation_input_tokens;
      usage.completion += counts.output_tokens;
      if (reason === 'model_context_window_exceeded')
        throw overflow("The reply ran past the model's window.");
      if (reason === 'pause_turn') continue;
      const plain = blocks.every(({ type }) => type === 'text' || type === 'tool_use');
      return {
        text: blocks.map((block) => (block.type === 'text' ? block.text : '')).join(''),
        thinking: blocks.map((block) => (block.type === 'thinking' ? block.thinking : '')).join(''),
        calls,
        usage: usage.prompt > 0 ? usage : undefined,
        stop: stops[reason] ?? 'end',
        sealed: plain
          ? undefined
          : sealer.seal(blocks.filter((block) => block.type !== 'text' || block.text)),
      } satisfies Answer;
    }
    throw providerError(
      'provider_paused',
      'The provider kept pausing its reply.',
      'no',
      'Ask for less at once.',
    );
  };
}

/** Adds the reply's content to `blocks` and `calls`. */
async function readStream(
  stream: AsyncIterable<Anthropic.RawMessageStreamEvent>,
  { onDelta, alive }: Exchange,
  blocks: Block[],
  calls: Call[],
) {
  const counts = {
    input_tokens: 0,
    output_tokens: 0,
    cache_read_input_tokens: 0,
    cache_creation_input_tokens: 0,
  };
  const open = new Map<number, { block: Block; json: string }>();
  let reason: Anthropic.StopReason | null = null;
  // Each report is a running total, not an increase.
  const count = (usage: Partial<Record<keyof typeof counts, number | null>> = {}) => {
    for (const key of Object.keys(counts) as (keyof typeof counts)[]) counts[key] = usage[key] ?? counts[key];
  };

  for await (const event of stream) {
    alive();
    if (event.type === 'message_start') count(event.message.usage);
    if (event.type === 'message_delta') {
      count(event.usage);
      reason = event.delta.stop_reason ?? reason;
    }
    if (event.type === 'content_block_start')
      open.set(event.index, { block: { ...event.content_block } as Block, json: '' });
    const part = event.type === 'content_block_delta' && open.get(event.index);
    if (!part) continue;
    const { block } = part;
    const { delta } = event;
    if (delta.type === 'input_json_delta') {
      part.json += delta.partial_json;
      onDelta('args', delta.partial_json);
    } else if (delta.type === 'text_delta' && block.type === 'text') {
      block.text += delta.text;
      onDelta('text', delta.text);
    } else if (delta.type === 'thinking_delta' && block.type === 'thinking') {
      block.thinking += delta.thinking;
      onDelta('thinking', delta.thinking);
    } else if (delta.type === 'signature_delta' && block.type === 'thinking') {
      block.signature = (block.signature ?? '') + delta.signature;
    }
  }

  if (!reason) throw cutShort();
  for (const { block, json } of open.values()) {
    if (block.type === 'tool_use')
      calls.push({ id: block.id, gate: block.name, args: json || JSON.stringify(block.input ?? {}) });
    if ('input' in block && json) block.input = objectOf(json) ?? {};
    blocks.push(block);
  }
  return { reason, counts };
}
