import type { Gene } from '../strand.ts';

/** Work that a message caused, with the genes that it is waiting for. */
export interface ActiveJob {
  /** Aborts when its strand begins to stop. */
  readonly signal: AbortSignal;
  readonly genes: readonly Gene[];
  /** When those genes were called, by `performance.now()`. */
  readonly since: number;
}

/** The work that an agent has in hand, and those who wait for it to end. */
export class ActiveJobs {
  readonly #jobs = new Set<ActiveJob>();
  readonly #waiters = new Set<() => void>();

  get jobs(): ReadonlySet<ActiveJob> {
    return this.#jobs;
  }

  begin(job: ActiveJob): void {
    this.#jobs.add(job);
  }

  end(job: ActiveJob): void {
    this.#jobs.delete(job);
    this.changed();
  }

  /** Called after anything that may have left the agent idle. */
  changed(): void {
    if (this.#waiters.size > 0) for (const check of this.#waiters) check();
  }

  /** Resolves with the first result of `read` that is not undefined. It is asked now, and after each change. */
  until<Result>(read: () => Result | undefined): Promise<Result> {
    return new Promise((resolve) => {
      const check = () => {
        const result = read();
        if (result === undefined) return;
        this.#waiters.delete(check);
        resolve(result);
      };
      this.#waiters.add(check);
      check();
    });
  }
}
