import { setTimeout as sleep } from 'node:timers/promises';
import { ConclaveError } from '../../base/errors.ts';
import { estimateUsage } from '../../llm/tokens.ts';
import type { Price } from '../../model/llm/providers.ts';
import type { Query } from '../../model/loom/context.ts';
import type { Call, Reply, Usage } from '../../model/loom/entries.ts';
import { SCRIPTED } from '../../model/loom/threads.ts';
import { newId } from '../ids.ts';
import type { Llm } from './llm.ts';

/** One reply of a scripted model. A string is its text. */
export type ScriptedReply =
  | string
  | {
      text?: string;
      /** `args` as a string is sent as it is, valid or not. */
      calls?: { gate: string; args?: object | string; id?: string }[];
      /** Short for a call to the code medium's tool. */
      code?: string;
      /** Short for a last call, to `done`, with this answer. */
      done?: unknown;
      usage?: Partial<Usage>;
      stop?: Reply['stop'];
      /** Thrown in place of a reply. */
      error?: Error;
    };

/** Replies in order, or a function of the query. A function also serves forks, and casts that overlap. */
export type Script =
  | readonly ScriptedReply[]
  | ((query: Query, signal: AbortSignal | undefined) => ScriptedReply | Promise<ScriptedReply>);

export interface ScriptedOptions {
  window?: number;
  price?: Price;
  /** A pause before each streamed word, for demonstrations. */
  wordDelayMs?: number;
}

export interface ScriptedLlm extends Llm {
  /** What it has been sent, oldest first. Only a list of replies keeps them: a function may run for ever. */
  readonly queries: Query[];
}

/** A stand-in for a model, for tests and demonstrations. The loom labels its turns `scripted`. */
export function scriptedLlm(script: Script, options: ScriptedOptions = {}): ScriptedLlm {
  const { window = 1_000_000, price, wordDelayMs } = options;
  const queries: Query[] = [];

  function next(query: Query, signal: AbortSignal | undefined) {
    if (typeof script === 'function') return script(query, signal);
    const reply = script[queries.push(query) - 1];
    if (reply !== undefined) return reply;
    throw new ConclaveError('script_exhausted', `The scripted model has no reply ${queries.length}.`, {
      hint: 'Add one to its script.',
      domain: 'provider',
      retry: 'no',
    });
  }

  return {
    provider: SCRIPTED,
    model: SCRIPTED,
    window,
    price,
    queries,
    async query(query, { signal, onDelta } = {}) {
      const given = await next(query, signal);
      const step = typeof given === 'string' ? { text: given } : given;
      if (step.error) throw step.error;
      const { text, usage, stop = 'end' } = step;
      for (const word of text?.match(/\s*\S+|\s+/g) ?? []) {
        if (wordDelayMs) await sleep(wordDelayMs, undefined, { signal });
        onDelta?.('text', word);
      }
      const reply = { text, calls: callsOf(step), stop };
      if (usage) return { ...reply, usage: { prompt: 0, completion: 0, cached: 0, ...usage } };
      return { ...reply, usage: estimateUsage(query, reply), estimated: true };
    },
  };
}

function callsOf({ calls = [], code, done }: Exclude<ScriptedReply, string>): Call[] {
  const all = [...calls];
  if (code !== undefined) all.push({ gate: 'js', args: { code } });
  if (done !== undefined) all.push({ gate: 'done', args: { answer: done } });
  return all.map(({ gate, args = {}, id = `call_${newId().slice(-8)}` }) => ({
    id,
    gate,
    args: typeof args === 'string' ? args : JSON.stringify(args),
  }));
}
