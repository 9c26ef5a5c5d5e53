import type { Call } from '../../model/loom/entries.ts';
import { configError } from '../errors.ts';
import { newId } from '../ids.ts';

/** The program's answer to one call. An `error` goes to the model, as a `GateError` would. */
export type Outcome = { callId: string; value: unknown } | { callId: string; error: string };

/** The calls that are waiting for the program to answer them. */
export class Batches {
  readonly #open = new Map<string, { calls: Call[]; settle(outcomes: Outcome[]): void }>();

  open(calls: Call[], signal: AbortSignal): { id: string; outcomes: Promise<Outcome[]> } {
    const id = newId();
    const { promise, resolve } = Promise.withResolvers<Outcome[]>();
    const settle = (outcomes: Outcome[]) => {
      signal.removeEventListener('abort', lapse);
      this.#open.delete(id);
      resolve(outcomes);
    };
    const lapse = () => settle([]);
    signal.addEventListener('abort', lapse);
    this.#open.set(id, { calls, settle });
    return { id, outcomes: promise };
  }

  submit(id: string, outcomes: readonly Outcome[]): void {
    const batch = this.#open.get(id);
    if (!batch) {
      const hint = 'A batch is answered once, while its run lasts.';
      throw configError('no_such_batch', `No batch "${id}" is waiting for an answer.`, hint);
    }
    const wanted = batch.calls.map((call) => call.id);
    const given = outcomes.map(({ callId }) => callId);
    if (given.length !== wanted.length || !wanted.every((callId) => given.includes(callId))) {
      const message = `The batch needs one outcome for each of ${wanted.join(', ')}.`;
      throw configError('incomplete_batch', message, 'Submit them all at once. It is still waiting.');
    }
    batch.settle([...outcomes]);
  }
}
