import type { BusyReply, IdleReply } from '../../model/agents/reports.ts';
import type { Gene, Realm, RunningGenes } from '../strand.ts';
import type { ActiveJob } from './activity.ts';
import type { RunningStrand } from './running-strand.ts';
import type { SharedServices } from './strand-context.ts';

/** Only a call this old is worth asking a child process about. */
const LOCATE_AFTER_MS = 500;

/** Answers the host's questions about the work that an agent has in hand. */
export class Workload {
  readonly #shared: SharedServices;
  readonly #strands: RunningStrand[];
  readonly #isOverhearing: () => boolean;

  /** `isOverhearing` says whether a line of one strand has yet to reach the others. */
  constructor(shared: SharedServices, strands: RunningStrand[], isOverhearing: () => boolean) {
    this.#shared = shared;
    this.#strands = strands;
    this.#isOverhearing = isOverhearing;
  }

  /** How many lines of the current connection every strand has started on. */
  get started(): number {
    return this.#shared.connection.lines.read - this.#longestInbox;
  }

  whenIdle(received: number): Promise<IdleReply> {
    const { connection, activity } = this.#shared;
    const { generation } = connection;
    return activity.until(() => {
      // What was written to an earlier connection will never be read.
      const behind = connection.generation === generation && connection.lines.read < received;
      if (behind || !connection.flushed || this.#isOverhearing()) return undefined;
      if (this.#longestInbox + this.#queued > 0 || this.#jobs().length > 0) return undefined;
      const unprompted = this.#strands.flatMap((strand) => strand.unprompted);
      return { sent: connection.lines.written, unprompted };
    });
  }

  async busy(): Promise<BusyReply> {
    const located = await this.#locate();
    const now = performance.now();
    const running = this.#jobs().flatMap((job) =>
      this.#genesOf(job, located).map(({ shape }) => ({
        gene: shape.id,
        sinceMs: Math.round(now - job.since),
      })),
    );
    const blocking = this.#strands
      .flatMap(({ strand }) => strand.genes)
      .find((gene) => located.get(gene.realm)?.isBlocking(gene));
    const queued = this.#queued;
    return {
      running,
      waiting: this.#longestInbox + queued,
      queued,
      started: this.started,
      blocking: blocking?.shape.id,
    };
  }

  get #longestInbox(): number {
    return Math.max(...this.#strands.map(({ inbox }) => inbox.length));
  }

  get #queued(): number {
    return this.#strands.reduce((sum, strand) => sum + strand.queuedEvents, 0);
  }

  /** Leaves out what a strand left unfinished when it ended, since nothing can come of that. */
  #jobs(): ActiveJob[] {
    const ended = this.#strands.filter((strand) => strand.ended).map(({ context }) => context.signal);
    return [...this.#shared.activity.jobs].filter(({ signal }) => !ended.includes(signal));
  }

  async #locate(): Promise<Map<Realm, RunningGenes | undefined>> {
    const old = this.#jobs().filter(({ since }) => performance.now() - since > LOCATE_AFTER_MS);
    const realms = [...new Set(old.flatMap(({ genes }) => genes.map(({ realm }) => realm)))];
    return new Map(await Promise.all(realms.map(async (realm) => [realm, await realm.locate?.()] as const)));
  }

  /** A child process may be further on than it has said: in one call it runs hooks and more, and it batches calls. */
  #genesOf(job: ActiveJob, located: Map<Realm, RunningGenes | undefined>): readonly Gene[] {
    const [first] = job.genes;
    const where = first && located.get(first.realm);
    if (!where) return job.genes;
    const strand = this.#strands.find(({ context }) => context.signal === job.signal)?.strand;
    const others = strand?.genes.filter(({ realm }) => realm === first.realm) ?? [];
    const hooks = first.shape.kind === 'sender' ? others.filter(({ shape }) => shape.kind === 'hook') : [];
    const candidates = [[...job.genes, ...hooks].filter(where.isRunning), others.filter(where.isBlocking)];
    return candidates.find((genes) => genes.length > 0) ?? job.genes;
  }
}
