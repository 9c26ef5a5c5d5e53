import { BoundedMap } from '../base/bounded-map.ts';
import { Listeners } from '../base/node/feed.ts';

const REMEMBERED = 10_000;

/** The traces of asks that ended unanswered. Their open calls are cut off, and so are any that they make later. */
export class CancelledTraces {
  readonly #traces = new BoundedMap<string, true>(REMEMBERED);
  readonly #added = new Listeners<[string]>();

  add(trace: string): void {
    this.#traces.set(trace, true);
    this.#added.emit(trace);
  }

  /** Aborts `call` once its trace is cancelled. Returns a function that stops watching. */
  watch(trace: unknown, call: AbortController): () => void {
    if (this.#traces.has(trace as string)) call.abort();
    return this.#added.add((added) => added === trace && call.abort());
  }
}
