import { expect } from 'vitest';
import { cantrip, gate, type Script, scriptedLlm, z } from '../index.ts';

export const call = (gate: string, args: object | string = {}) => ({ calls: [{ gate, args }] });
export const callEcho = (text: string) => call('echo', { text });

/** A cantrip on a scripted model, with `done` and ten turns unless told otherwise. */
export function scriptedCantrip(script: Script, options: any = {}) {
  const { gates = ['echo'], wards = {}, medium, window, price, circle, ...config } = options;
  const llm = scriptedLlm(script, { window, price });
  const full = { medium, gates: ['done', ...gates], wards: { maxTurns: 10, ...wards }, ...circle };
  return { queries: llm.queries, ...cantrip({ llm, circle: full, retry: { baseMs: 0 }, ...config }) };
}

export function plainGate(name: string, run?: (input: any, context: any) => unknown, more = {}) {
  return gate({ name, description: `The ${name} gate.`, input: z.looseObject({}), run, ...more });
}

/** A gate with a side effect: it returns how often it has run. */
export function counter(name = 'count') {
  const state = { runs: 0, gate: plainGate(name, () => ++state.runs) };
  return state;
}

/** Something that has begun and will only end when its signal aborts. */
export function hanging() {
  const started = Promise.withResolvers<void>();
  const state = {
    started: started.promise,
    aborted: false,
    wait: (signal?: AbortSignal) =>
      new Promise<never>((_, reject) => {
        signal?.addEventListener('abort', () => {
          state.aborted = true;
          reject(signal.reason);
        });
        started.resolve();
      }),
  };
  return state;
}

export const texts = (query) => query.messages.map(({ text }) => text);
export const lastText = (query): string => query.messages.at(-1).text;
export const lastIntent = (query): string => query.messages.findLast(({ role }) => role === 'user').text;
export const withCode = (code: string) => expect.objectContaining({ code });
