import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import type { Notices } from '../notices.ts';

/** One turn that is still to be stored. `write` may be called again after it has failed. */
export interface Unstored {
  agent: string;
  bytes: number;
  write(): Promise<void>;
}

const MAX_BYTES = 64 * 1024 * 1024;

/** Keeps turns in memory while the database cannot take them, as on a full disk, and tells each agent's row. */
export class UnstoredTurns {
  readonly #notices: Notices;
  readonly #waiting: Unstored[] = [];
  readonly #lost = new Map<string, { count: number; cause: string }>();

  constructor(notices: Notices) {
    this.#notices = notices;
  }

  get isEmpty(): boolean {
    return this.#waiting.length === 0;
  }

  add(turn: Unstored): void {
    if (this.#waiting.reduce((sum, { bytes }) => sum + bytes, 0) < MAX_BYTES) this.#waiting.push(turn);
    else this.#lose(turn.agent, 'Too many were waiting for the database.');
  }

  /** Writes the turns in order, since each may follow the one before. Let one flush end before the next begins. */
  async flush(): Promise<void> {
    const agents = new Set([...this.#waiting.map(({ agent }) => agent), ...this.#lost.keys()]);
    let failure: ErrorInfo | undefined;
    for (let [next] = this.#waiting; next; [next] = this.#waiting) {
      try {
        await next.write();
      } catch (error) {
        failure = errorInfo(error);
        // A fault of the database's file may pass. A fault of this turn would hold up the others for good.
        if (failure.domain === 'store' && failure.where) break;
        this.#lose(next.agent, failure.message);
      }
      this.#waiting.shift();
    }
    for (const agent of agents) this.#report(agent, failure?.message);
  }

  #lose(agent: string, cause: string): void {
    this.#lost.set(agent, { count: (this.#lost.get(agent)?.count ?? 0) + 1, cause });
  }

  #report(agent: string, cause = ''): void {
    const waiting = this.#waiting.filter((turn) => turn.agent === agent).length;
    const lost = this.#lost.get(agent);
    const notices: ErrorInfo[] = [];
    if (waiting > 0) {
      notices.push({
        code: 'not_stored',
        message: `${plural(waiting, 'model call')} could not be recorded yet. ${cause}`,
        hint: 'Such calls wait in memory and are stored once that is put right, unless Conclave quits first.',
      });
    }
    if (lost) {
      const message = `${plural(lost.count, 'model call')} went unrecorded. ${lost.cause}`;
      notices.push({ code: 'not_stored', message });
    }
    this.#notices.set(agent, 'store', ...notices);
  }
}
