import { setTimeout as sleep } from 'node:timers/promises';
import { BoundedMap } from '../../../base/bounded-map.ts';
import { Listeners, watch } from '../../../base/node/feed.ts';
import { MOST_COLUMNS, matrixOf } from '../../../model/evaluation/matrix.ts';
import type { EvaluationRun, RunResults } from '../../../model/evaluation/runs.ts';
import type { RunStore } from '../../../store/evaluations/run-store.ts';

const POLL_MS = 300;
/** A reader rests this many times as long as it read, so that a huge run leaves the host its time for the relay. */
const REST = 5;
/** A run under way is looked for among so many of the latest. */
const MOST_LISTED = 200;

/** Reads the stored runs for the views, and tells them of changes, which any process may make. */
export class RunFeed {
  readonly #store: RunStore;
  readonly #changes = new Listeners();
  readonly #timer: NodeJS.Timeout;
  readonly #results = new BoundedMap<number, RunResults>(2 * MOST_COLUMNS);
  #matrix?: { of: RunResults[]; page: ReturnType<typeof matrixOf> };
  #version = '';
  #followers = 0;
  /** A runner's death is no write, so the store is read again for as long as any run was last seen running. */
  readonly #running = new Set<number>();

  constructor(store: RunStore) {
    this.#store = store;
    this.#timer = setInterval(() => this.#followers > 0 && this.#poll(), POLL_MS).unref();
  }

  /** Yields `read` now, and again whenever it gives something else. */
  async *follow<T>(read: (feed: this) => T, signal: AbortSignal | undefined): AsyncGenerator<T> {
    let last: string | undefined;
    this.#followers++;
    this.#poll();
    try {
      for await (const began of watch(this.#changes.add, () => performance.now(), { signal })) {
        const value = read(this);
        const [text, took] = [JSON.stringify(value), performance.now() - began];
        if (text !== last) yield value;
        last = text;
        await sleep(REST * took);
      }
    } finally {
      this.#followers--;
    }
  }

  /** Says that this process has changed a run that has ended. */
  changed(): void {
    this.#results.clear();
    this.#changes.emit();
  }

  /** Newest first. */
  list(evaluation?: string): EvaluationRun[] {
    const runs = this.#store.list({ evaluation, limit: MOST_LISTED });
    if (evaluation === undefined) this.#running.clear();
    for (const { id, status } of runs) {
      if (status === 'running') this.#running.add(id);
      else this.#running.delete(id);
    }
    return runs;
  }

  results(id: number): RunResults {
    const known = this.#results.get(id);
    const isCurrent = known && JSON.stringify(known.run) === JSON.stringify(this.#store.get(id));
    const results = isCurrent ? known : this.#store.results(id);
    this.#results.set(id, results);
    return results;
  }

  matrix([first = 0, ...others]: number[]): ReturnType<typeof matrixOf> {
    const of = [first, ...others].map((id) => this.results(id)) as [RunResults, ...RunResults[]];
    const known = this.#matrix;
    if (known?.of.length === of.length && of.every((each, at) => each === known.of[at])) return known.page;
    this.#matrix = { of, page: matrixOf(of) };
    return this.#matrix.page;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #poll(): void {
    const version = this.#store.version();
    // While a run goes on nearly every write is its own, and the others' results need not be read again.
    if (this.#running.size > 0) this.#changes.emit();
    else if (version !== this.#version) {
      this.#version = version;
      this.changed();
    }
  }
}
