import { ConclaveError, type ErrorInfo, errorInfo } from '../base/errors.ts';
import { mapStrings } from '../base/map-strings.ts';
import type { AgentRun } from '../deployment/agent-run.ts';
import {
  ScratchDeployment,
  type ScratchLaunch,
  type ScratchOptions,
} from '../deployment/scratch/scratch-deployment.ts';
import { inTerminal } from '../launch/executor/terminal.ts';
import { agentEnv, type SenderKind, senderReport } from '../model/agents/reports.ts';
import { describeSettlement, type Patience, type Settlement } from '../model/evaluation/settlement.ts';
import type { Failure } from '../model/evaluation/verdict.ts';
import type { InterceptedLine } from '../relay/events.ts';
import { payloadOf, replaceStrings } from './compare/payloads.ts';

/** What every trial and replay is given. */
export interface EvaluationOptions extends Pick<ScratchOptions, 'config' | 'inherited' | 'shellWins'> {
  patience: Patience;
  /** Ends every wait with the signal's reason. */
  signal?: AbortSignal;
  /** Hears what is being done, in a few words. */
  onProgress?(doing: string): void;
}

/** A message that an agent sent. Its secrets are masked, and agents' addresses made comparable. */
export interface Sent {
  name: string;
  line: string;
  payload: unknown;
  sender: SenderKind;
  /** False when the deployment may have settled before it was sent, so that an earlier input may be its cause. */
  isTimely: boolean;
  /** The harness's `step` when it came. */
  step: number;
}

/** All that one run of some agents showed. */
export interface Transcript {
  sent: Sent[];
  failures: (Failure & { step: number })[];
  /** The waits that ended on patience, and not on a report. */
  waits: Extract<Settlement, { type: 'waited' }>[];
  /** The gates that asked for consent, which nobody was there to give. */
  refused: string[];
  /** What the gateway said of model calls that it could not record, each after its agent's name. */
  unrecorded: string[];
}

const MOST_MESSAGES = 100_000;
const STOP_GRACE_MS = 1000;

/** Agents under test in a scratch deployment, with all that they sent and all that went wrong in them. */
export class Harness implements AsyncDisposable {
  readonly scratch: ScratchDeployment;
  /** The caller counts its inputs here, so that each message is known by the input that it followed. */
  step = 0;
  /** Decides what becomes of each line that an agent sends. */
  onLine = (_name: string, line: InterceptedLine): void => line.release();

  readonly #options: EvaluationOptions;
  readonly #lines: { name: string; line: string; step: number }[] = [];
  /** The kinds of sender behind the lines, in order, by agent and line. */
  readonly #senders = new Map<string, SenderKind[]>();
  readonly #addresses = new Map<string, string>();
  readonly #runs = new Map<string, AgentRun>();
  readonly #failures: Transcript['failures'] = [];
  readonly #waits: Transcript['waits'] = [];
  readonly #refused: string[];
  #halted = false;
  #refusal?: ErrorInfo;

  static async start(options: EvaluationOptions & ScratchOptions): Promise<Harness> {
    const refused: string[] = [];
    const scratch = await ScratchDeployment.start({ ...options, onRefused: (gate) => refused.push(gate) });
    return new Harness(scratch, options, refused);
  }

  private constructor(scratch: ScratchDeployment, options: EvaluationOptions, refused: string[]) {
    this.scratch = scratch;
    this.#refused = refused;
    this.#options = options;
    scratch.relay.hub.events.add((event) => {
      if (event.type === 'joined' && event.name !== undefined) this.#addresses.set(event.address, event.name);
    });
    scratch.deployment.meter.refused.add((_, error) => {
      this.#refusal ??= error;
      this.#halted = true;
    });
    scratch.relay.onLine = (name, line) => {
      if (name === undefined || this.#halted) return;
      if (this.#lines.push({ name, line: line.content, step: this.step }) < MOST_MESSAGES)
        this.onLine(name, line);
      else
        this.#halt(name, {
          code: 'too_many_messages',
          message: `More than ${MOST_MESSAGES} messages were sent.`,
        });
    };
  }

  /** Set once going on would show nothing true: an agent did not start, work never ended, or a cap was reached. */
  get halted(): boolean {
    return this.#halted;
  }

  /** Resolves once the agent has connected, or has failed to. `shownAs` takes the place of its folder in errors. */
  async start(launch: Omit<ScratchLaunch, 'spawn'>, shownAs = ''): Promise<void> {
    const { name, folder } = launch;
    const { signal, onProgress } = this.#options;
    const run = this.scratch.launch({
      ...launch,
      env: { ...launch.env, [agentEnv.reportSenders]: '1' },
      spawn: inTerminal(),
      onLinked: ({ channel }) =>
        channel.handle(senderReport, ({ line, sender }) => {
          const kinds = this.#senders.get(`${name}\n${line}`) ?? [];
          kinds.push(sender);
          this.#senders.set(`${name}\n${line}`, kinds);
        }),
    });
    const shown = (error: ErrorInfo) =>
      mapStrings(error, (text) =>
        shownAs ? text.replaceAll(folder, shownAs) : text.replaceAll(`${folder}/`, ''),
      );
    this.#runs.set(name, run);
    run.handlerErrors.add((error) => this.#fail(name, shown(error)));
    run.changes.add(() => run.status.type === 'installing' && onProgress?.(`${name}: ${run.status.step}`));
    try {
      await this.scratch.connected(run, signal);
      void run.ended.then(({ error }) => error && this.#fail(name, shown(error)));
    } catch (error) {
      signal?.throwIfAborted();
      this.#halt(name, shown(errorInfo(error)));
    }
  }

  async stop(name: string): Promise<void> {
    await this.#runs.get(name)?.stop();
  }

  /** Sends one wire line to every agent, as if from `address`. */
  inject(line: string, address?: string): void {
    this.scratch.relay.hub.inject(line, address);
  }

  /** Waits for the deployment to settle, and notes a wait or a timeout. */
  async settle(patience = this.#options.patience): Promise<Settlement> {
    return this.note(await this.scratch.settle(patience, this.#options.signal));
  }

  note(settlement: Settlement): Settlement {
    if (settlement.type === 'waited') this.#waits.push(settlement);
    if (settlement.type === 'timed_out') {
      const hint = 'If it is only slow, allow it more time.';
      this.#halt([...this.#runs.keys()].join(', '), {
        code: 'timeout',
        message: describeSettlement(settlement),
        hint,
      });
    }
    return settlement;
  }

  /**
   * `addressOf` gives what stands for an agent's address, which is another in every run. Throws if the budget refused
   * a model call, since an agent that catches the refusal answers alike whatever its code would have done.
   */
  transcript(addressOf: (name: string) => string | undefined): Transcript {
    if (this.#refusal)
      throw ConclaveError.from({
        ...this.#refusal,
        message: `There is no verdict. ${this.#refusal.message}`,
      });
    const { mask } = this.#options.config.secrets;
    const addresses = new Map(
      [...this.#addresses].map(([address, name]) => [address, addressOf(name) ?? address]),
    );
    const senders = structuredClone(this.#senders);
    const sent = this.#lines.map(({ name, line: raw, step }): Sent => {
      const line = mask(replaceStrings(raw, addresses));
      const sender = senders.get(`${name}\n${raw}`)?.shift() ?? 'event';
      // A command reports nothing, so nothing is known of what made it send.
      const isTimely = sender === 'event' && this.#runs.get(name)?.linked !== undefined;
      return { name, line, payload: payloadOf(line), step, sender, isTimely };
    });
    const { notices } = this.scratch.deployment.gateway;
    const unrecorded = [...this.#runs.keys()].flatMap((name) =>
      notices.of(name).map(({ message }) => `${name}: ${message}`),
    );
    return {
      sent,
      failures: [...this.#failures],
      waits: [...this.#waits],
      refused: [...this.#refused],
      unrecorded,
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#halted = true;
    await this.scratch.close(STOP_GRACE_MS);
  }

  #fail(name: string, error: ErrorInfo): void {
    const isKnown = this.#failures.some(
      (other) => other.step === this.step && other.name === name && other.error.message === error.message,
    );
    if (!isKnown) this.#failures.push({ name, error, step: this.step });
  }

  #halt(name: string, error: ErrorInfo): void {
    this.#fail(name, error);
    this.#halted = true;
  }
}

/** Each distinct failure once, without its step. */
export function distinctFailures(...transcripts: Transcript[]): Failure[] {
  const all = transcripts.flatMap(({ failures }) => failures);
  return [...new Map(all.map(({ name, error }) => [`${name}\n${error.message}`, { name, error }])).values()];
}

/** Like `Promise.all`, but a failure waits for the others, so that no process outlives the call. */
export async function allOf<T extends readonly unknown[] | []>(
  work: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
