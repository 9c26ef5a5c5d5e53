import { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { Provider, presets } from '../../model/llm/providers.ts';
import type { Message, Query } from '../../model/loom/context.ts';
import { configError } from '../errors.ts';
import { newId } from '../ids.ts';
import { checkOptions } from '../options.ts';
import { guardSecret } from '../secrets.ts';
import { explainFailure, providerError } from './failures.ts';
import { estimateUsage, type Llm, type QueryOptions } from './llm.ts';
import type { Answer, Endpoint, Send } from './wire.ts';

export interface ProviderOptions extends Provider {
  /** How long the provider may stay silent, before or during a reply. Five minutes by default. */
  idleMs?: number;
}

const Options = Provider.extend({ idleMs: z.number().positive().optional() });

/** A real model, behind the OpenAI protocol or Anthropic's. Nothing is taken from the environment. */
export function providerLlm(options: ProviderOptions): Llm {
  const endpoint = endpointOf(options);
  const { preset, model, price, window = presets[preset].window, idleMs = 300_000 } = options;
  guardSecret(endpoint.apiKey);
  let connecting: Promise<Send> | undefined;
  let refusesForcedTools = false;

  async function attempt(query: Query, { signal, onDelta = () => {} }: QueryOptions): Promise<Answer> {
    connecting ??= connect(endpoint);
    const send = await connecting;
    // The SDKs' own timeout ends once the headers are in, and a stream can stall after that.
    const stall = new AbortController();
    const timer = setTimeout(() => stall.abort(), idleMs);
    const either = signal ? AbortSignal.any([signal, stall.signal]) : stall.signal;
    try {
      const answer = await send(query, { signal: either, onDelta, alive: () => timer.refresh() });
      // An aborted stream ends as quietly as a whole one.
      either.throwIfAborted();
      return answer;
    } catch (error) {
      signal?.throwIfAborted();
      if (!stall.signal.aborted) throw explainFailure(error, endpoint);
      throw providerError('provider_stalled', `The provider sent nothing for ${idleMs / 1000} s.`, 'yes');
    } finally {
      clearTimeout(timer);
    }
  }

  async function ask(query: Query, queryOptions: QueryOptions): Promise<Answer> {
    if (query.toolChoice !== 'required') return attempt(query, queryOptions);
    try {
      if (!refusesForcedTools) return await attempt(query, queryOptions);
    } catch (error) {
      if (!(error instanceof ConclaveError) || error.code !== 'tool_choice_refused') throw error;
      refusesForcedTools = true;
    }
    // The loop sends back a reply that has no call, which comes to the same.
    return attempt({ ...query, toolChoice: 'auto' }, queryOptions);
  }

  return {
    provider: preset,
    model,
    window,
    price,
    async query(query, queryOptions = {}) {
      checkPairing(query.messages);
      const { usage, ...answer } = await ask(query, queryOptions);
      const calls = answer.calls.map((call, index, all) => {
        const usable = call.id && all.findIndex(({ id }) => id === call.id) === index;
        return usable && !wasUsed(call.id, query) ? call : { ...call, id: `call_${newId()}` };
      });
      const reply = {
        ...answer,
        calls,
        text: answer.text || undefined,
        thinking: answer.thinking || undefined,
      };
      return usage ? { ...reply, usage } : { ...reply, usage: estimateUsage(query, reply), estimated: true };
    },
  };
}

/** Some servers number their calls from zero in every reply, and others refuse a history with an id twice. */
function wasUsed(id: string, { messages }: Query): boolean {
  return messages.some((message) => message.role === 'tool' && message.callId === id);
}

function endpointOf(options: ProviderOptions): Endpoint {
  const { model, baseUrl: given, ...provider } = checkOptions('The provider', Options, options);
  const apiKey = provider.apiKey?.trim() || undefined;
  const preset = presets[provider.preset];
  const baseUrl = given ?? preset.baseUrl;
  if (!baseUrl) throw configError('bad_provider', 'The provider has no address.', 'Give its base URL.');
  if (preset.needsKey && !apiKey && baseUrl === preset.baseUrl)
    throw configError(
      'key_required',
      `${preset.label} needs an API key.`,
      'Add it in Settings, or pass apiKey.',
    );
  return { preset, model, baseUrl, apiKey };
}

async function connect(endpoint: Endpoint): Promise<Send> {
  if (endpoint.preset.protocol === 'anthropic')
    return (await import('./anthropic.ts')).connectAnthropic(endpoint);
  return (await import('./openai.ts')).connectOpenAi(endpoint);
}

/** Every call has one result, straight after it and in order. */
function checkPairing(messages: readonly Message[]): void {
  const refuse = (code: string, message: string) =>
    new ConclaveError(code, message, {
      domain: 'context',
      retry: 'no',
      hint: 'Keep each call with its result.',
    });
  let waiting: string[] = [];
  for (const message of [...messages, undefined]) {
    if (message?.role === 'tool') {
      if (waiting.shift() === message.callId) continue;
      throw refuse('unpaired_result', `The result for "${message.callId}" follows no such call.`);
    }
    if (waiting.length > 0) throw refuse('unpaired_call', `The call "${waiting[0]}" has no result.`);
    waiting = message?.role === 'assistant' ? message.calls.map(({ id }) => id) : [];
  }
}
