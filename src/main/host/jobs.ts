import { errorInfo } from '../../base/errors.ts';
import { Listeners, watch } from '../../base/node/feed.ts';
import type { Deployment } from '../../deployment/deployment.ts';
import type { EvaluationOptions } from '../../evaluation/harness.ts';
import type { Progress } from '../../model/evaluation/progress.ts';

type JobOptions = Omit<EvaluationOptions, 'patience'>;

/** The trials and replays that the host is running. Each ends with its call, or with the host. */
export class TrialJobs {
  readonly #deployment: Deployment;
  readonly #closing = new AbortController();
  readonly #running = new Set<Promise<unknown>>();

  /** The jobs' agents get the settings and the environment of this deployment. */
  constructor(deployment: Deployment) {
    this.#deployment = deployment;
  }

  /** Yields what `work` says that it is doing, and then its result. */
  async *run<Result>(
    work: (options: JobOptions) => Promise<Result>,
    cancel?: AbortSignal,
  ): AsyncGenerator<Progress<Result>> {
    const left = new AbortController();
    const changes = new Listeners();
    let doing = 'Starting';
    const job = work({
      config: this.#deployment.config,
      inherited: () => this.#deployment.inherited(),
      signal: AbortSignal.any([this.#closing.signal, left.signal, ...(cancel ? [cancel] : [])]),
      onProgress(text) {
        doing = text;
        changes.emit();
      },
    });
    const ended = new AbortController();
    this.#running.add(job);
    void Promise.allSettled([job]).then(() => {
      this.#running.delete(job);
      ended.abort();
    });
    try {
      yield* watch(changes.add, () => ({ type: 'working' as const, doing }), { signal: ended.signal });
      yield { type: 'done', result: await job };
    } catch (error) {
      yield { type: 'failed', error: errorInfo(error) };
    } finally {
      left.abort();
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#running);
  }
}
