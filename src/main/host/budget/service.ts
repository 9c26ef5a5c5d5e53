import { implement } from '@orpc/server';
import { budgetContract } from '../../../api/budget.ts';
import { Listeners, watch } from '../../../base/node/feed.ts';
import { readBudget } from '../../../deployment/budget/report.ts';
import type { BudgetStatus } from '../../../model/budget/status.ts';
import type { BudgetContext } from './context.ts';
import { LoopWatch } from './loop-watch.ts';

/** Other processes spend too, and midnight comes with no event. */
const REREAD_MS = 2000;

/** Serves the caps, the day's spend and the warnings about loops. The deployment's meter enforces the caps. */
export function startBudget(context: BudgetContext) {
  const { budgets, agents, probes } = context;
  const { meter } = context.deployment;
  const loops = new LoopWatch(context);
  const changed = new Listeners();
  for (const subscribe of [meter.changed.add, loops.changed.add]) subscribe(() => changed.emit());
  budgets.onChange(() => changed.emit());
  const timer = setInterval(() => changed.emit(), REREAD_MS).unref();

  function status(): BudgetStatus {
    const report = readBudget(context);
    const uncounted = agents
      .list()
      .filter(({ name, agent, run }) => run && meter.bypassing.has(name) && budgets.covers(agent));
    return {
      ...report,
      fault: report.fault ?? meter.fault,
      loops: loops
        .loops()
        .map((loop) => ({ ...loop, paused: loop.agents.every((name) => probes.get(name)?.pause) })),
      unwatched: loops.unwatched(),
      uncounted: uncounted.map(({ name }) => name),
    };
  }

  const api = implement(budgetContract);
  const router = api.router({
    status: api.status.handler(status),
    watch: api.watch.handler(({ signal }) => watch(changed.add, status, { signal, everyMs: 250 })),
    setCap: api.setCap.handler(({ input }) => void budgets.setCap(input.agent, input.cap)),
    raise: api.raise.handler(({ input }) => {
      for (const { agent, cap } of input.caps) budgets.raiseCap(agent, cap);
    }),
    setWarnings: api.setWarnings.handler(({ input }) => budgets.setWarnings(input)),
    pauseLoop: api.pauseLoop.handler(async ({ input }) => {
      await Promise.all(input.agents.map((name) => probes.get(name)?.command('pause')));
    }),
    dismissLoop: api.dismissLoop.handler(({ input }) => loops.dismiss(input.agents)),
  });
  return {
    router,
    close() {
      clearInterval(timer);
      loops.close();
    },
  };
}
