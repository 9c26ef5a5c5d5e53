// The AI SDK's language models, by version 2, 3 or 4 of its specification. Only the types come from its package.

import type {
  LanguageModelV2Usage,
  LanguageModelV4,
  LanguageModelV4CallOptions,
  LanguageModelV4Message,
  LanguageModelV4StreamPart,
  LanguageModelV4Usage,
  SharedV4ProviderMetadata,
} from '@ai-sdk/provider';
import { z } from 'zod';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { inlineImage, usageOf } from '../../llm/dialects/common.ts';
import { fieldsOf, jsonIn, mergeFields, numberIn, objectIn, textIn } from '../../llm/fields.ts';
import { readError } from '../../llm/reply.ts';
import { Price } from '../../model/llm/providers.ts';
import type { Call, Reply, Usage } from '../../model/loom/entries.ts';
import { configError } from '../errors.ts';
import { userAgent } from '../host/budget.ts';
import { checkOptions } from '../options.ts';
import { redact } from '../secrets.ts';
import { cutShort, providerError, refusal, unreachable } from './failures.ts';
import type { AiSdkModel, Llm } from './llm.ts';
import { type Exchange, type OpenedQuery, type RawReply, remoteLlm, systemOf } from './remote.ts';
import { type OpenedMessage, Sealer } from './sealing.ts';

export interface AiSdkOptions {
  /** The model's context window, in tokens; 128,000 by default. */
  window?: number;
  price?: Price;
}

const Options = z.object({ window: z.number().int().positive().default(128_000), price: Price.optional() });

/** One piece of a reply, with what its provider wants back on it. A call's own fields come from the message. */
interface ReplyPart {
  type: 'text' | 'reasoning' | 'tool-call';
  text: string;
  providerOptions?: SharedV4ProviderMetadata;
}

/**
 * An AI SDK language model as an `Llm`. A cantrip also takes such a model as it is; this sets its window or price.
 *
 * @example
 * const llm = aiSdkLlm(bedrock('amazon.nova-pro-v1:0'), { window: 300_000 });
 */
export function aiSdkLlm(model: AiSdkModel, options: AiSdkOptions = {}): Llm {
  const { window, price } = checkOptions('aiSdkLlm()', Options, options);
  if (typeof model?.doStream !== 'function' || !/^v[234]$/.test(model.specificationVersion)) {
    const hint = "Pass a provider's model, such as anthropic('…'), from version 5 of the AI SDK or later.";
    throw configError('bad_llm', 'This is not a language model of the AI SDK that Conclave can use.', hint);
  }
  const { provider, modelId } = model;
  return remoteLlm<ReplyPart[]>({
    provider,
    model: modelId,
    window,
    price,
    sealer: new Sealer([provider, modelId]),
    async send(query, exchange) {
      const call = {
        ...callOptionsOf(query, model.specificationVersion),
        abortSignal: exchange.signal,
        headers: { 'user-agent': userAgent() },
      };
      let began = false;
      try {
        const { stream } = await (model as LanguageModelV4).doStream(call);
        began = true;
        return await readStream(
          stream.pipeThrough(new TransformStream(), { signal: exchange.signal }),
          exchange,
        );
      } catch (error) {
        throw explain(error, model, began);
      }
    },
  });
}

function callOptionsOf(query: OpenedQuery<ReplyPart[]>, version: string): LanguageModelV4CallOptions {
  const { identity, tools, toolChoice } = query;
  const system = systemOf(query);
  return {
    prompt: [
      ...(system ? [{ role: 'system', content: system } as const] : []),
      ...promptOf(query.messages, version),
    ],
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters }) => ({
        type: 'function',
        name,
        description,
        inputSchema: fieldsOf(parameters),
      })),
      toolChoice: { type: toolChoice },
    }),
    maxOutputTokens: identity.maxTokens,
    temperature: identity.temperature,
    topP: identity.topP,
    stopSequences: identity.stop,
    reasoning: identity.effort,
    providerOptions: identity.extra as SharedV4ProviderMetadata | undefined,
  };
}

function promptOf(
  messages: readonly OpenedMessage<ReplyPart[]>[],
  version: string,
): LanguageModelV4Message[] {
  const prompt: LanguageModelV4Message[] = [];
  const names = new Map<string, string>();
  let shown: string[] = [];
  const userMessage = (text: string, images: string[] = []) =>
    ({
      role: 'user',
      content: [{ type: 'text', text }, ...images.map((url) => imagePart(url, version))],
    }) as LanguageModelV4Message;

  for (const [index, message] of messages.entries()) {
    if (message.role === 'user') prompt.push(userMessage(message.text, message.images));
    if (message.role === 'assistant') {
      for (const { id, gate } of message.calls) names.set(id, gate);
      const content = replyContent(message.text, message.calls, message.signed);
      if (content.length > 0) prompt.push({ role: 'assistant', content });
    }
    if (message.role !== 'tool') continue;
    const { callId: toolCallId, text: value, isError, images = [] } = message;
    const output = { type: isError ? 'error-text' : 'text', value } as const;
    const result = {
      type: 'tool-result',
      toolCallId,
      toolName: names.get(toolCallId) ?? '',
      output,
    } as const;
    const last = prompt.at(-1);
    if (last?.role === 'tool') last.content.push(result);
    else prompt.push({ role: 'tool', content: [result] });
    // Some providers would send an image inside a result as its base64 text, so images follow the turn's results.
    shown.push(...images);
    if (shown.length > 0 && messages[index + 1]?.role !== 'tool') {
      prompt.push(userMessage('The calls above returned these images:', shown));
      shown = [];
    }
  }
  return prompt;
}

function imagePart(url: string, version: string) {
  const { mediaType = 'image/*', data } = inlineImage(url) ?? {};
  const tagged = data ? { type: 'data', data } : { type: 'url', url: new URL(url) };
  return { type: 'file', mediaType, data: version === 'v4' ? tagged : (data ?? new URL(url)) };
}

function replyContent(text: string | undefined, calls: Call[], signed: ReplyPart[] | undefined) {
  const plain: ReplyPart[] = [
    { type: 'text', text: text ?? '' },
    ...calls.map((): ReplyPart => ({ type: 'tool-call', text: '' })),
  ];
  const waiting = [...calls];
  return (signed ?? plain)
    .filter((part) => part.type !== 'text' || part.text)
    .map(({ type, text, providerOptions }) => {
      if (type !== 'tool-call') return { type, text, providerOptions };
      const { id = '', gate = '', args = '' } = waiting.shift() ?? {};
      return { type, toolCallId: id, toolName: gate, input: objectIn(args) ?? {}, providerOptions };
    });
}

const stops = new Map<unknown, Reply['stop']>([
  ['length', 'length'],
  ['content-filter', 'refusal'],
]);

async function readStream(
  stream: AsyncIterable<LanguageModelV4StreamPart>,
  { onDelta, alive }: Exchange,
): Promise<RawReply<ReplyPart[]>> {
  const parts: ReplyPart[] = [];
  const open = new Map<string, ReplyPart>();
  const calls: Call[] = [];
  let finish: Extract<LanguageModelV4StreamPart, { type: 'finish' }> | undefined;

  for await (const event of stream) {
    alive();
    if (event.type === 'error') throw event.error;
    if (event.type === 'finish') finish = event;
    if (event.type === 'tool-input-delta') onDelta('args', event.delta);
    if (event.type === 'tool-call' && !event.providerExecuted) {
      calls.push({ id: event.toolCallId, gate: event.toolName, args: event.input });
      parts.push({ type: 'tool-call', text: '', providerOptions: event.providerMetadata });
    }
    const type = (['text', 'reasoning'] as const).find((kind) => event.type.startsWith(`${kind}-`));
    if (!type || !('id' in event)) continue;
    const key = `${type} ${event.id}`;
    const part = (!event.type.endsWith('-start') && open.get(key)) || { type, text: '' };
    if (!parts.includes(part)) parts.push(part);
    open.set(key, part);
    if ('providerMetadata' in event && event.providerMetadata)
      part.providerOptions = mergeFields(
        part.providerOptions ?? {},
        event.providerMetadata,
      ) as SharedV4ProviderMetadata;
    if (!('delta' in event) || !event.delta) continue;
    part.text += event.delta;
    onDelta(type === 'text' ? 'text' : 'thinking', event.delta);
  }

  // Version 2 gives the reason as a bare word. With no reason from the provider, the SDK says `other` or `unknown`.
  const { unified = finish?.finishReason, raw } = fieldsOf(finish?.finishReason);
  if (!finish || unified === 'unknown' || unified === 'interrupted' || (unified === 'other' && !raw))
    throw cutShort();
  if (unified === 'error') throw providerError('provider_failed', 'The provider failed in mid-reply.', 'yes');
  const textOf = (type: ReplyPart['type']) =>
    parts.map((part) => (part.type === type ? part.text : '')).join('');
  const plain = parts.every(({ type, providerOptions }) => type !== 'reasoning' && !providerOptions);
  const boundToPrefix = parts.some(({ providerOptions = {} }) =>
    Object.keys(providerOptions).some((name) => /anthropic|bedrock/i.test(name)),
  );
  return {
    text: textOf('text'),
    thinking: textOf('reasoning'),
    calls,
    stop: stops.get(unified) ?? 'end',
    usage: readUsage(finish.usage),
    signed: plain ? undefined : { data: parts, boundToPrefix },
  };
}

function readUsage(usage: LanguageModelV2Usage | LanguageModelV4Usage): Usage | undefined {
  const { inputTokens: input, outputTokens: output } = usage;
  if (typeof input === 'object' && typeof output === 'object')
    return usageOf(input.total ?? 0, output.total ?? 0, input.cacheRead ?? 0, input.cacheWrite);
  return usageOf(
    numberIn(input) ?? 0,
    numberIn(output) ?? 0,
    numberIn(fieldsOf(usage).cachedInputTokens) ?? 0,
  );
}

/** Goes by the fields of the SDK's `APICallError`, since the model brings its own copy of that class. */
function explain(error: unknown, { provider: server, modelId }: AiSdkModel, began: boolean): ConclaveError {
  if (error instanceof ConclaveError) return error;
  const { statusCode, responseBody, responseHeaders, isRetryable } = fieldsOf(error);
  const given = numberIn(statusCode);
  const status = given !== undefined && given >= 300 ? given : undefined;
  const { message } = errorInfo(error);
  if (error instanceof Error && status === undefined && !responseBody) {
    if (began || isRetryable) return unreachable(error, server);
    return providerError(
      'provider_failed',
      redact(message),
      'no',
      `Check how the model "${modelId}" is set up.`,
    );
  }
  const said =
    readError(jsonIn(textIn(responseBody))) ?? (error instanceof Error ? undefined : readError({ error }));
  const headers = new Headers(fieldsOf(responseHeaders) as Record<string, string>);
  return refusal(said ?? { message, kind: '' }, {
    server,
    status,
    headers,
    notFoundHint: `Check that it serves "${modelId}".`,
  });
}
