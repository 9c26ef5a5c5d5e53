import { Listeners } from '../../../base/node/feed.ts';
import { isPlainProgram } from '../../../model/agents/agent.ts';
import type { AgentShape } from '../../../model/agents/shape.ts';
import type { Loop, UnwatchedAgent } from '../../../model/budget/status.ts';
import type { Trace } from '../../../model/debugger/trace.ts';
import type { BudgetContext } from './context.ts';
import { LoopFinder } from './loop-finder.ts';

const FIND_MS = 250;
/** A warning is taken down when its loop has given no answer for this long, unless it is paused. */
const SHOWN_MS = 5 * 60_000;

const isWithin = (agents: string[], others: string[]) => agents.every((name) => others.includes(name));

/** A timer that a message has armed goes on ticking in that message's trace. Only one that takes its data answers it. */
function withoutTicks(trace: Trace, shape: AgentShape | undefined): Trace {
  const genes = shape?.strands.find(({ name }) => name === trace.strand)?.genes ?? [];
  const isTimer = (id: string) =>
    genes.some(
      (gene) => gene.id === id && gene.kind === 'sender' && gene.every !== undefined && !gene.useData,
    );
  return { ...trace, steps: trace.steps.filter((step) => step.type !== 'sent' || !isTimer(step.gene)) };
}

/** Keeps the warnings about loops among the host's agents. */
export class LoopWatch {
  readonly changed = new Listeners();
  readonly #context: BudgetContext;
  readonly #finder = new LoopFinder();
  /** The running instances that have called a model. */
  readonly #callers = new Set<string>();
  #loops: Loop[] = [];
  /** The sets of agents whose warning the user dismissed. A set is forgotten when one of its agents ends. */
  #dismissed: string[][] = [];
  #timer?: NodeJS.Timeout;

  constructor(context: BudgetContext) {
    this.#context = context;
    const { deployment, probes, agents, traffic, budgets } = context;
    deployment.meter.admitted.add(({ name }, traceId) => {
      this.#callers.add(name);
      this.#finder.addCall(name, Date.now(), traceId);
    });
    probes.traced.add((name, traces) => {
      if (budgets.get().loopAfter === null) return;
      for (const trace of traces) {
        const sender = trace.from ? traffic.nameOf(trace.from) : undefined;
        this.#finder.addTrace(name, withoutTicks(trace, probes.get(name)?.shape), sender, Date.now());
      }
      this.#schedule();
    });
    agents.onRun(({ name, ended }) => void ended.then(() => this.#forget(name)));
  }

  loops(): Loop[] {
    const { probes, budgets } = this.#context;
    if (budgets.get().loopAfter === null) return [];
    const isCurrent = ({ agents, lastAt }: Loop) =>
      lastAt > Date.now() - SHOWN_MS || agents.some((name) => probes.get(name)?.pause);
    return this.#loops.filter(isCurrent);
  }

  unwatched(): UnwatchedAgent[] {
    const { agents, probes } = this.#context;
    return agents.list().flatMap(({ name, kind, run }): UnwatchedAgent[] => {
      if (!run || !this.#callers.has(name)) return [];
      if (isPlainProgram(kind)) return [{ name, reason: 'command' }];
      if (!probes.settings.get().tracing) return [{ name, reason: 'untraced' }];
      const genes = probes.get(name)?.shape?.strands.flatMap((strand) => strand.genes) ?? [];
      const hasPlainSender = genes.some(
        (gene) => gene.kind === 'sender' && !gene.onActions && !gene.onTriggers && gene.every === undefined,
      );
      return hasPlainSender ? [{ name, reason: 'plain_sender' }] : [];
    });
  }

  dismiss(agents: string[]): void {
    this.#dismissed.push(agents);
    this.#loops = this.#loops.filter((loop) => !isWithin(loop.agents, agents));
    this.changed.emit();
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  #schedule(): void {
    if (this.#timer || !this.#finder.isBehind) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      const loopAfter = this.#context.budgets.get().loopAfter ?? Number.POSITIVE_INFINITY;
      for (const loop of this.#finder.find(loopAfter, Date.now())) this.#show(loop);
      this.#schedule();
    }, FIND_MS).unref();
  }

  /** Loops that share an agent are one warning, since pausing only some of them would not end it. */
  #show(found: Loop): void {
    if (found.agents.some((name) => !this.#context.probes.get(name))) return;
    if (this.#dismissed.some((agents) => isWithin(found.agents, agents))) return;
    const overlaps = ({ agents }: Loop) => agents.some((name) => found.agents.includes(name));
    const current = this.loops();
    const joined = [found, ...current.filter(overlaps)];
    const agents = [...new Set(joined.flatMap((loop) => loop.agents))].sort();
    const loop = { ...found, agents, answers: Math.max(...joined.map(({ answers }) => answers)) };
    this.#loops = [...current.filter((other) => !overlaps(other)), loop].sort((a, b) =>
      String(a.agents).localeCompare(String(b.agents)),
    );
    this.changed.emit();
  }

  #forget(name: string): void {
    this.#callers.delete(name);
    this.#loops = this.#loops.filter(({ agents }) => !agents.includes(name));
    this.#dismissed = this.#dismissed.filter((agents) => !agents.includes(name));
    this.changed.emit();
  }
}
