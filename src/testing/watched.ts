import { ConclaveError } from '../base/errors.ts';
import { Listeners, until } from '../base/node/feed.ts';

/** Only there to turn a hang into an error that says what was missing. */
const PATIENCE_MS = 30_000;

/** Lets a test wait for something to become true, woken by each change. */
export class Watched {
  readonly #changes = new Listeners();

  changed(): void {
    this.#changes.emit();
  }

  /** Resolves with the first thing that `find` gives other than undefined, and rejects if it throws. */
  async until<Found>(
    find: () => Found | undefined,
    describeFailure: () => string,
    timeout = PATIENCE_MS,
  ): Promise<Found> {
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), timeout);
    let found: Found | undefined;
    const isFound = () => {
      found = find();
      return found !== undefined;
    };
    await until(this.#changes.add, isFound, patience.signal).finally(() => clearTimeout(timer));
    if (found === undefined) throw new ConclaveError('timeout', describeFailure());
    return found;
  }
}
