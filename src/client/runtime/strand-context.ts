import { describeError, type ErrorInfo } from '../../base/errors.ts';
import type { Channel } from '../../link/channel.ts';
import { errorReport } from '../../model/agents/reports.ts';
import type { TraceStep } from '../../model/debugger/trace.ts';
import type { ClientConfig } from '../config.ts';
import type { RelayConnection } from '../connection/connection.ts';
import type { Pauser } from '../debug/pauser.ts';
import type { Tracer } from '../debug/tracer.ts';
import type { Logger } from '../log.ts';
import type { Gene } from '../strand.ts';
import { RateLimit } from '../waiting.ts';
import type { ActiveJobs } from './activity.ts';
import type { Work } from './work.ts';

/** What all the strands of an agent share. */
export interface SharedServices {
  readonly config: ClientConfig;
  readonly connection: RelayConnection;
  readonly activity: ActiveJobs;
  readonly tracer: Tracer;
  readonly pauser: Pauser;
  readonly link: Channel | undefined;
  /** Stops the agent because its user asked for that in the terminal. */
  interrupt(): void;
}

const REPEATS_PER_SECOND = 1;
const REPEAT_BURST = 10;

/** One strand's view of the agent around it, through which all its steps, counts and errors are recorded. */
export class StrandContext {
  readonly name: string;
  readonly shared: SharedServices;
  readonly log: Logger;
  readonly signal: AbortSignal;
  readonly #repeats = new Map<string, { rateLimit: RateLimit; withheld: number }>();

  constructor(name: string, shared: SharedServices, log: Logger, signal: AbortSignal) {
    this.name = name;
    this.shared = shared;
    this.log = log;
    this.signal = signal;
  }

  get debugging(): boolean {
    return this.shared.pauser.active;
  }

  /** Whether the work's next gene may be held. One that a batch has begun is past holding. */
  mayHold(work: Work): boolean {
    return this.debugging && !work.batch?.open;
  }

  /** Waits while the agent is paused. Only needed while `debugging`. */
  before(gene: Gene, work: Work): Promise<void> {
    return this.shared.pauser.before(this.name, gene.shape.id, work);
  }

  count(gene: Gene, field: Parameters<Tracer['count']>[2] = 'calls'): void {
    this.shared.tracer.count(this.name, gene.shape.id, field);
  }

  step(work: Pick<Work, 'traces'>, step: TraceStep): void {
    if (work.traces.length > 0) this.shared.tracer.add(work.traces, step);
  }

  /** A gene threw. `consequence` says what the runtime did about it. */
  failed(gene: Gene, error: ErrorInfo, consequence: string): void {
    // A wait that was cut short because we are stopping is no fault.
    if (this.signal.aborted && error.code === 'aborted') return;
    if (error.code === 'input_ended') {
      this.shared.interrupt();
      return;
    }
    const { id, kind, source } = gene.shape;
    this.count(gene, 'errors');
    const message = `The ${kind} "${id}" failed, so ${consequence}: ${error.message}`;
    this.report({ ...error, message, where: error.where ?? source }, id);
  }

  report(error: ErrorInfo, subject = error.code): void {
    const repeats = this.#admit(subject);
    if (repeats === undefined) return;
    this.log.error(describeError(error), {
      repeats: repeats || undefined,
      traceback: error.context?.traceback,
    });
    this.shared.link?.notify(errorReport, { error, fatal: false });
  }

  /** A warning that a peer could provoke with every message. */
  warn(subject: string, message: string, fields?: object): void {
    const repeats = this.#admit(subject);
    if (repeats !== undefined) this.log.warn(message, { ...fields, repeats: repeats || undefined });
  }

  /** Limits how often a subject is logged. Returns how many lines were withheld, or undefined to withhold this one. */
  #admit(subject: string): number | undefined {
    const state = this.#repeats.get(subject) ?? {
      rateLimit: new RateLimit(REPEATS_PER_SECOND, REPEAT_BURST),
      withheld: 0,
    };
    this.#repeats.set(subject, state);
    const { withheld } = state;
    const admitted = state.rateLimit.take();
    state.withheld = admitted ? 0 : withheld + 1;
    return admitted ? withheld : undefined;
  }
}
