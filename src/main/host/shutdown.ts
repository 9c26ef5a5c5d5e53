import { within } from '../../base/node/waiting.ts';

/**
 * How many milliseconds after a shutdown begins each kind of part must have closed. Agents have three seconds
 * to save their work, and the relay and the database stay open for what they send meanwhile.
 */
const CLOSE_BY = { service: 800, agents: 4000, relay: 4400, database: 4700 } as const;

type Kind = keyof typeof CLOSE_BY;

/** Closes the parts of a host in the reverse of their order, within five seconds whatever any of them does. */
export class Shutdown {
  readonly #parts: { kind: Kind; close(): unknown }[] = [];
  readonly #unfinished = new Map<Promise<unknown>, Kind>();
  #closing: Promise<void> | undefined;

  /** Registers a part to be closed, and returns it. */
  own = <T extends { close(): unknown }>(part: T, kind: Kind = 'service'): T => {
    this.#parts.push({ kind, close: () => part.close() });
    return part;
  };

  /** Closes every part. A failure is logged, and a slow part goes on closing while the next one begins. */
  close = (): Promise<void> => (this.#closing ??= this.#closeAll());

  /** Closes everything and ends the process, so that no late part can keep it alive. */
  quit = async (): Promise<never> => {
    await this.close();
    // `process.exit` would wait for a thread that is inside SQLite. The database survives being killed.
    if (this.#unfinished.values().some((kind) => kind === 'database')) process.kill(process.pid, 'SIGKILL');
    process.exit();
  };

  async #closeAll(): Promise<void> {
    const began = Date.now();
    const waitFor = (work: Promise<unknown>, kind: Kind) =>
      within(Math.max(0, began + CLOSE_BY[kind] - Date.now()), work);
    for (const { kind, close } of this.#parts.toReversed()) {
      // Late parts may still have something to store.
      if (kind === 'database') await waitFor(Promise.all(this.#unfinished.keys()), 'relay');
      const closed: Promise<unknown> = Promise.resolve()
        .then(close)
        .catch(console.error)
        .finally(() => this.#unfinished.delete(closed));
      this.#unfinished.set(closed, kind);
      await waitFor(closed, kind);
    }
    if (this.#unfinished.size === 0) return;
    const late = [...new Set(this.#unfinished.values())].join(', ');
    console.error(`Conclave stopped without waiting for all its parts to close (${late}).`);
  }
}
