import type { Channel } from '../../link/channel.ts';
import { type Breakpoint, breakRequest, type DebugCommand, pauseReport } from '../../model/debugger/trace.ts';
import type { Work } from '../runtime/work.ts';
import { rawMessage } from './tracer.ts';

interface Waiter {
  strand: string;
  gene: string;
  work: Work;
  release(): void;
}

export interface PauseView {
  /** The lines that have arrived and not been started. */
  backlog(): readonly { line: string }[];
  beforeReport(): void;
}

const PREVIEWED = 20;
const REPORT_MS = 20;

function isAtGene(point: Breakpoint, strand: string, gene: string): boolean {
  return point.type === 'gene' && point.gene === gene && (point.strand ?? strand) === strand;
}

/** Breakpoints, pause, step and continue. A paused agent holds every gene just before its call. */
export class Pauser {
  readonly #link: Channel | undefined;
  readonly #view: PauseView;
  #breakpoints: Breakpoint[] = [];
  #paused = false;
  #hit: string | undefined;
  #waiters: Waiter[] = [];
  #stepped: Work | undefined;
  #over = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(link: Channel | undefined, view: PauseView) {
    this.#link = link;
    this.#view = view;
  }

  /** While true, genes are called one at a time, each after `before`. */
  get active(): boolean {
    return this.#paused || this.#breakpoints.length > 0;
  }

  get paused(): boolean {
    return this.#paused;
  }

  setBreakpoints(breakpoints: Breakpoint[]): void {
    if (!this.#over) this.#breakpoints = breakpoints;
  }

  command(command: DebugCommand): void {
    if (this.#over) return;
    this.#paused = command !== 'continue';
    if (command !== 'pause') {
      this.#hit = undefined;
      this.#stepped = command === 'step' ? this.#waiters[0]?.work : undefined;
      for (const waiter of this.#waiters.splice(0, command === 'step' ? 1 : Infinity)) waiter.release();
    }
    this.#report();
  }

  /** Lets everything run from now on, so that the agent can stop. */
  end(): void {
    if (this.#paused) this.command('continue');
    this.#breakpoints = [];
    this.#over = true;
  }

  breaksAt(strand: string, gene: string): boolean {
    return this.#breakpoints.some((point) => isAtGene(point, strand, gene));
  }

  async before(strand: string, gene: string, work: Work): Promise<void> {
    this.#breakOn((point) => isAtGene(point, strand, gene));
    if (!this.#paused) return;
    await new Promise<void>((release) => {
      this.#waiters.splice(this.#placeFor(work), 0, { strand, gene, work, release });
      this.#report();
    });
  }

  atStates(strand: string, states: readonly string[]): void {
    this.#breakOn(
      (point) =>
        point.type === 'state' && states.includes(point.state) && (point.strand ?? strand) === strand,
    );
  }

  async atMessage(line: string): Promise<void> {
    if (!this.#breakpoints.some((point) => point.type === 'message')) return;
    const id = await this.#link?.call(breakRequest, rawMessage(line)).catch(() => null);
    this.#breakOn((point) => point.id === id);
  }

  onArrival(): void {
    if (this.#paused) this.#report();
  }

  /** Stepping follows one message through to its answers, then takes other messages, then timers and loops. */
  #placeFor(work: Work): number {
    const followed = (other: Work) =>
      other === this.#stepped || (other.trace !== undefined && other.trace === this.#stepped?.trace);
    const rank = (other: Work) => (followed(other) ? 0 : other.driven ? 1 : 2);
    return this.#waiters.findLastIndex((waiter) => rank(waiter.work) <= rank(work)) + 1;
  }

  #breakOn(matches: (point: Breakpoint) => boolean): void {
    const point = this.#breakpoints.find(matches);
    if (!point) return;
    this.#paused = true;
    this.#hit = point.id;
    this.#report();
  }

  #report(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#view.beforeReport();
      const backlog = this.#paused ? this.#view.backlog() : [];
      this.#link?.notify(pauseReport, {
        paused: this.#paused,
        breakpoint: this.#hit,
        held: this.#waiters.map(({ strand, gene, work }) => ({ strand, gene, trace: work.trace })),
        waiting: backlog.length,
        next: backlog.slice(0, PREVIEWED).map(({ line }) => rawMessage(line)),
      });
    }, REPORT_MS);
  }
}
