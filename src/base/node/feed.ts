import { setTimeout as sleep } from 'node:timers/promises';

type Unsubscribe = () => void;

type Subscribe = (changed: () => void) => Unsubscribe;

/** Subscribes to all of `sources` as if they were one. */
export function anyOf(...sources: Subscribe[]): Subscribe {
  return (changed) => {
    const stops = sources.map((subscribe) => subscribe(changed));
    return () => {
      for (const stop of stops) stop();
    };
  };
}

interface Pace {
  signal: AbortSignal | undefined;
  /** The least time between two yields. */
  everyMs?: number;
}

/** Yields `read()` now and after each change. Changes in between collapse into one, so nothing queues up. */
export async function* watch<T>(
  subscribe: Subscribe,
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

/** Resolves to whether `done` came true before `signal` aborted. `done` is called now and after each change. */
export async function until(
  subscribe: Subscribe,
  done: () => boolean,
  signal?: AbortSignal,
): Promise<boolean> {
  const { promise, resolve, reject } = Promise.withResolvers<boolean>();
  let settled = false;
  function check(): void {
    if (settled) return;
    try {
      const met = done();
      settled = met || signal?.aborted === true;
      if (settled) resolve(met);
    } catch (error) {
      settled = true;
      reject(error);
    }
  }
  const unsubscribe = subscribe(check);
  signal?.addEventListener('abort', check);
  check();
  try {
    return await promise;
  } finally {
    signal?.removeEventListener('abort', check);
    unsubscribe();
  }
}

/** A set of listeners whose `add` has the shape that `watch` and `until` subscribe with. */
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
