// What every real model needs around its own protocol: a valid history, a limit on silence, and usable call ids.

import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { estimateUsage } from '../../llm/tokens.ts';
import type { OnDelta } from '../../llm/types.ts';
import type { CallUsage } from '../../model/budget/calls.ts';
import type { Message, Query } from '../../model/loom/context.ts';
import type { Reply, Usage } from '../../model/loom/entries.ts';
import { admitCall } from '../host/budget.ts';
import { newId } from '../ids.ts';
import { providerError } from './failures.ts';
import type { Llm, QueryOptions } from './llm.ts';
import type { OpenedMessage, Sealer, Signed } from './sealing.ts';

export interface OpenedQuery<T> extends Query {
  messages: readonly OpenedMessage<T>[];
}

export interface Exchange {
  signal: AbortSignal;
  onDelta: OnDelta;
  /** Says that the provider has just been heard from. */
  alive(): void;
}

/** A reply as the provider gave it. Its call ids may be missing or repeated, and its counts missing. */
export interface RawReply<T> extends Pick<Reply, 'text' | 'thinking' | 'calls' | 'stop'> {
  usage?: Usage;
  signed?: Signed<T>;
}

export interface RemoteModel<T> extends Omit<Llm, 'query'> {
  sealer: Sealer<T>;
  /** How long the provider may stay silent. */
  idleMs?: number;
  /** Makes one request. Throws a `ConclaveError` unless the exchange's signal stopped it. */
  send(query: OpenedQuery<T>, exchange: Exchange): Promise<RawReply<T>>;
}

/** By the code of a refusal: the query without what was refused, or undefined when it has none of that. */
const concessions: Record<string, (query: Query) => Query | undefined> = {
  // The loop sends back a reply that has no call, which comes to the same.
  tool_choice_refused: (query) =>
    query.toolChoice === 'required' ? { ...query, toolChoice: 'auto' } : undefined,
  // The user's own images are never left out: an answer that ignored them would mislead.
  images_refused: (query) =>
    changeMessages(query, (message) =>
      message.role === 'tool' && message.images
        ? {
            ...message,
            images: undefined,
            text: `${message.text}\n[An image is left out, since the provider refused it.]`,
          }
        : undefined,
    ),
  signature_refused: (query) =>
    changeMessages(query, (message) =>
      message.role === 'assistant' && message.sealed ? { ...message, sealed: undefined } : undefined,
    ),
};

function changeMessages(query: Query, change: (message: Message) => Message | undefined): Query | undefined {
  const changed = query.messages.map(change);
  if (!changed.some(Boolean)) return undefined;
  return { ...query, messages: query.messages.map((message, index) => changed[index] ?? message) };
}

export function remoteLlm<T>({ sealer, send, idleMs = 300_000, ...facts }: RemoteModel<T>): Llm {
  /** The codes of the refusals that this model has given, so that each is met only once. */
  const refusals = new Set<string>();

  async function attempt(query: Query, { signal, onDelta = () => {} }: QueryOptions): Promise<Reply> {
    // An HTTP client's own timeout ends once the headers are in, and a stream can stall after that.
    const stall = new AbortController();
    const timer = setTimeout(() => stall.abort(), idleMs);
    const either = signal ? AbortSignal.any([signal, stall.signal]) : stall.signal;
    const { messages, seal } = sealer.open(query);
    try {
      const { signed, ...raw } = await send(
        { ...query, messages },
        { signal: either, onDelta, alive: () => timer.refresh() },
      );
      either.throwIfAborted();
      // Reasoning with nothing after it is refused in a history.
      return {
        ...tidy(raw, query),
        sealed: signed && (raw.text || raw.calls.length > 0) ? seal(signed) : undefined,
      };
    } catch (error) {
      signal?.throwIfAborted();
      if (!stall.signal.aborted) throw error;
      throw providerError('provider_stalled', `The provider sent nothing for ${idleMs / 1000} s.`, 'yes');
    } finally {
      clearTimeout(timer);
    }
  }

  /** Makes one attempt within the workspace's budget. */
  async function counted(query: Query, { signal, onDelta }: QueryOptions): Promise<Reply> {
    const { provider, model, price } = facts;
    const { maxTokens } = query.identity;
    const plan = () => ({ provider, model, price, maxTokens, promptTokens: estimateUsage(query, {}).prompt });
    const admitted = await admitCall(plan, signal);
    if (!admitted) return attempt(query, { signal, onDelta });
    let text = '';
    let used: CallUsage | undefined;
    try {
      const reply = await attempt(query, {
        signal,
        onDelta(kind, delta) {
          text += delta;
          onDelta?.(kind, delta);
        },
      });
      used = { usage: reply.usage, estimated: reply.estimated };
      return reply;
    } catch (error) {
      // A provider bills a reply that was cut off, but not a request that it refused.
      if (text || signal?.aborted) used = { usage: estimateUsage(query, { text }), estimated: true };
      throw error;
    } finally {
      await admitted.end(used);
    }
  }

  async function query(given: Query, options: QueryOptions = {}): Promise<Reply> {
    checkPairing(given.messages);
    const conceded = [...refusals].reduce((rest, code) => concessions[code]?.(rest) ?? rest, given);
    try {
      return await counted(conceded, options);
    } catch (error) {
      const { code } = errorInfo(error);
      // The word "image" may have been the name of a tool or a field.
      if (
        code === 'images_refused' &&
        !conceded.messages.some((message) => 'images' in message && message.images)
      )
        throw ConclaveError.from({ ...errorInfo(error), code: 'request_refused', hint: undefined });
      if (!Object.hasOwn(concessions, code) || !concessions[code]?.(conceded)) throw error;
      refusals.add(code);
      return query(given, options);
    }
  }

  return { ...facts, query };
}

function tidy({ text, thinking, calls, stop, usage }: RawReply<unknown>, query: Query): Reply {
  // Some servers number their calls from zero in every reply, and others refuse a history with an id twice.
  const used = new Set(query.messages.flatMap((message) => (message.role === 'tool' ? message.callId : [])));
  const distinct = calls.map(({ id: given, gate, args }) => {
    const id = given && !used.has(given) ? given : `call_${newId()}`;
    used.add(id);
    return { id, gate, args };
  });
  const reply = { text: text || undefined, thinking: thinking || undefined, calls: distinct, stop };
  return usage ? { ...reply, usage } : { ...reply, usage: estimateUsage(query, reply), estimated: true };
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

/** Many chat templates take a single system message, so ours are joined. */
export function systemOf({ messages }: Query): string | undefined {
  return messages.flatMap(({ role, text }) => (role === 'system' ? [text] : [])).join('\n\n') || undefined;
}
