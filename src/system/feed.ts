import { setTimeout as sleep } from 'node:timers/promises';

type Unsubscribe = () => void;

interface Pace {
  signal: AbortSignal | undefined;
  /** The least time between two yields. */
  everyMs?: number;
}

/** Yields `read()` now and after each change. Changes in between collapse into one, so nothing queues up. */
export async function* watch<T>(
  subscribe: (changed: () => void) => Unsubscribe,
  read: () => T | Promise<T>,
  { signal, everyMs = 50 }: Pace,
): AsyncGenerator<T> {
  let changed = Promise.withResolvers<void>();
  const wake = () => changed.resolve();
  const unsubscribe = subscribe(wake);
  signal?.addEventListener('abort', wake);
  try {
    while (!signal?.aborted) {
      yield await read();
      await Promise.all([changed.promise, sleep(everyMs)]);
      changed = Promise.withResolvers();
    }
  } finally {
    signal?.removeEventListener('abort', wake);
    unsubscribe();
  }
}

/** A set of listeners whose `add` has the shape that `watch` subscribes with. */
export class Listeners<Args extends unknown[] = []> {
  readonly #listeners = new Set<(...args: Args) => void>();

  readonly add = (listener: (...args: Args) => void): Unsubscribe => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  emit(...args: Args): void {
    for (const listener of this.#listeners) listener(...args);
  }
}
