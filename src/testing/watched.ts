import { ConclaveError } from '../model/errors.ts';

/** Only there to turn a hang into an error that says what was missing. */
const PATIENCE_MS = 30_000;

/** Lets a test wait for something to become true, woken by each change. */
export class Watched {
  readonly #checks = new Set<() => void>();

  changed(): void {
    for (const check of this.#checks) check();
  }

  /** Resolves with the first thing that `find` gives other than undefined, and rejects if it throws. */
  until<Found>(
    find: () => Found | undefined,
    describeFailure: () => string,
    timeout = PATIENCE_MS,
  ): Promise<Found> {
    const { promise, resolve, reject } = Promise.withResolvers<Found>();
    const timer = setTimeout(() => reject(new ConclaveError('timeout', describeFailure())), timeout);
    const check = () => {
      try {
        const found = find();
        if (found === undefined) return;
        resolve(found);
      } catch (error) {
        reject(error);
      }
      this.#checks.delete(check);
    };
    this.#checks.add(check);
    check();
    return promise.finally(() => {
      clearTimeout(timer);
      this.#checks.delete(check);
    });
  }
}
