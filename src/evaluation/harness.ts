import { type ErrorInfo, errorInfo } from '../base/errors.ts';
import {
  ScratchDeployment,
  type ScratchLaunch,
  type ScratchOptions,
} from '../deployment/scratch/scratch-deployment.ts';
import { inTerminal } from '../launch/executor/terminal.ts';
import type { Patience, Settlement } from '../model/evaluation/settlement.ts';
import type { InterceptedLine } from '../relay/events.ts';

export interface HarnessOptions extends ScratchOptions {
  patience: Patience;
  /** Ends every wait with the signal's reason. The harness must still be closed. */
  signal?: AbortSignal;
  /** Decides what becomes of each line that an agent sends. By default it is relayed. */
  onLine?(name: string, line: InterceptedLine): void;
}

const MOST_ANSWERS = 100_000;
const STOP_GRACE_MS = 1000;

/** Agents under test in a scratch deployment, with all that they answered and all that went wrong in them. */
export class Harness {
  readonly scratch: ScratchDeployment;
  /** Every line that an agent has sent, in the relay's order. */
  readonly answers: { name: string; content: string }[] = [];
  /** The agents that failed, at the start or later. */
  readonly failures: { name: string; error: ErrorInfo }[] = [];

  readonly #options: HarnessOptions;
  #closing = false;

  static async start(options: HarnessOptions): Promise<Harness> {
    return new Harness(await ScratchDeployment.start(options), options);
  }

  private constructor(scratch: ScratchDeployment, options: HarnessOptions) {
    this.scratch = scratch;
    this.#options = options;
    scratch.relay.onLine = (name, line) => {
      if (name === undefined || this.#closing || this.answers.length >= MOST_ANSWERS) return;
      this.answers.push({ name, content: line.content });
      if (options.onLine) options.onLine(name, line);
      else line.release();
    };
  }

  /** Resolves to whether the agent connected; if not, `failures` says why. */
  async start(launch: Omit<ScratchLaunch, 'spawn'>): Promise<boolean> {
    const { name } = launch;
    const run = this.scratch.launch({ ...launch, spawn: inTerminal() });
    try {
      await this.scratch.connected(run, this.#options.signal);
    } catch (error) {
      this.#options.signal?.throwIfAborted();
      this.failures.push({ name, error: errorInfo(error) });
      return false;
    }
    void run.ended.then(({ error }) => error && this.failures.push({ name, error }));
    return true;
  }

  settle(): Promise<Settlement> {
    return this.scratch.settle(this.#options.patience, this.#options.signal);
  }

  /** What agents send while they shut down is not an answer. */
  close(): Promise<void> {
    this.#closing = true;
    return this.scratch.close(STOP_GRACE_MS);
  }
}
