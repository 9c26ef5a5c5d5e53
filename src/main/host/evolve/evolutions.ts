import type { LiveEvolution } from '../../../api/evolve.ts';
import { ConclaveError } from '../../../base/errors.ts';
import { Listeners, watch } from '../../../base/node/feed.ts';
import type { Deployment } from '../../../deployment/deployment.ts';
import { Evolution, listEvolutions } from '../../../evaluation/evolve/evolution.ts';
import { Journal } from '../../../evaluation/evolve/journal.ts';
import { PreparedEvolution } from '../../../evaluation/evolve/prepare.ts';
import type { MergePlan } from '../../../model/dna/plan.ts';
import type {
  EvolutionEstimate,
  EvolutionRequest,
  ListedEvolution,
} from '../../../model/evolve/evolution.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import type { SourceSnapshots } from '../dna/sources.ts';

export type EvolutionsContext = Core & {
  agents: Agents;
  deployment: Deployment;
  /** What the DNA editor has opened. */
  sources(): Promise<SourceSnapshots>;
};

interface Activity {
  isPausing: boolean;
  doing?: string;
  stop: AbortController;
  ended?: Promise<void>;
}

/** How often a watcher looks for what another process has written. */
const POLL_MS = 1000;

/** The workspace's evolutions, and those of them that this host is running. */
export class Evolutions {
  readonly #context: EvolutionsContext;
  readonly #opened = new Map<number, Evolution>();
  readonly #running = new Map<number, Activity>();
  readonly #changes = new Listeners();

  constructor(context: EvolutionsContext) {
    this.#context = context;
  }

  async estimate(plan: MergePlan, request: EvolutionRequest): Promise<EvolutionEstimate> {
    return (await this.#prepare(plan, request)).estimate();
  }

  async start(plan: MergePlan, request: EvolutionRequest, trust: boolean): Promise<{ id: number }> {
    const sources = await this.#context.sources();
    const outside = plan.sources.filter((id) => sources.get(id).untrusted);
    const origin = [...new Set(outside.map((id) => sources.get(id).untrusted))].join(', ');
    if (origin && !trust) {
      throw new ConclaveError(
        'untrusted',
        `Evolving runs code from ${origin}, which you have not trusted yet.`,
        {
          hint: 'Read its source, and trust it if you know where it came from.',
          context: { origin },
        },
      );
    }
    for (const id of outside) sources.trust(id);
    const { id } = (await this.#prepare(plan, request)).create();
    this.resume(id);
    return { id };
  }

  resume(id: number): void {
    const evolution = this.#get(id);
    if (this.#running.has(id)) return;
    const activity: Activity = { isPausing: false, stop: new AbortController() };
    const running = evolution.run({
      signal: activity.stop.signal,
      isPaused: () => activity.isPausing,
      inherited: () => this.#context.deployment.inherited(),
      onProgress: (doing) => {
        activity.doing = doing;
        this.#changes.emit();
      },
    });
    const unsubscribe = evolution.events.add(() => {
      activity.doing = undefined;
      this.#changes.emit();
    });
    this.#running.set(id, activity);
    // A failure is in the journal, where every watcher finds it.
    activity.ended = Promise.allSettled([running]).then(() => {
      unsubscribe();
      this.#running.delete(id);
      this.#changes.emit();
    });
    this.#changes.emit();
  }

  pause(id: number, now: boolean): void {
    const activity = this.#running.get(id);
    if (!activity && this.#get(id).summary().status === 'running')
      throw new ConclaveError('running_elsewhere', 'A command is running this evolution.', {
        hint: 'Press Ctrl+C there to pause it.',
      });
    if (activity) activity.isPausing = true;
    if (now) activity?.stop.abort();
    this.#changes.emit();
  }

  remove(id: number): void {
    new Journal(this.#context.workspace, id).remove();
    this.#opened.delete(id);
  }

  list(): ListedEvolution[] {
    return listEvolutions(this.#context.workspace, (id) => this.#get(id));
  }

  watch(id: number, signal: AbortSignal | undefined): AsyncGenerator<LiveEvolution> {
    const subscribe = (changed: () => void) => {
      const timer = setInterval(() => this.#opened.get(id)?.isFinished || changed(), POLL_MS);
      const unsubscribe = this.#changes.add(changed);
      return () => {
        clearInterval(timer);
        unsubscribe();
      };
    };
    const read = (): LiveEvolution => {
      const activity = this.#running.get(id);
      return {
        ...this.#get(id).report(),
        activity: activity && { isPausing: activity.isPausing, doing: activity.doing },
      };
    };
    return watch(subscribe, read, { signal, everyMs: 250 });
  }

  async draftOf(id: number, member: number): Promise<MergePlan> {
    const evolution = this.#get(id);
    const { strandNames, ...plan } = evolution.planOf(member);
    const snapshots = await this.#context.sources();
    const sources = evolution
      .family()
      .parents.map(
        ({ genome, kind, name, untrusted }) => snapshots.add(genome, { kind, name, untrusted }).id,
      );
    const renamed = Object.entries(strandNames ?? {}).map(([source, names]) => [
      sources[plan.sources.indexOf(source)],
      names,
    ]);
    return { ...plan, sources, ...(strandNames && { strandNames: Object.fromEntries(renamed) }) };
  }

  /** What is running stops at once, and can be resumed. */
  async close(): Promise<void> {
    const running = [...this.#running.values()];
    for (const { stop } of running) stop.abort();
    await Promise.all(running.map(({ ended }) => ended));
  }

  async #prepare(plan: MergePlan, request: EvolutionRequest): Promise<PreparedEvolution> {
    const sources = await this.#context.sources();
    const agents = this.#context.agents.list();
    const parents = plan.sources.map((id) => {
      const {
        opened: { kind, name },
        genome,
      } = sources.get(id);
      return {
        kind,
        name,
        genome,
        folder: kind === 'agent' ? agents.find((agent) => agent.name === name)?.folder : undefined,
      };
    });
    return new PreparedEvolution(this.#context, parents, plan, request);
  }

  #get(id: number): Evolution {
    const evolution =
      this.#opened.get(id) ?? new Evolution(this.#context, new Journal(this.#context.workspace, id));
    this.#opened.set(id, evolution);
    return evolution;
  }
}
