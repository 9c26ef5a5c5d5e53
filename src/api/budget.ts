import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import { Cap, Dollars, LoopAfter } from '../model/budget/caps.ts';
import type { BudgetStatus } from '../model/budget/status.ts';

/** Left out, it is the workspace's cap. */
const agent = z.string().min(1).optional();
const loop = z.object({ agents: z.array(z.string()) });

export const budgetContract = {
  status: oc.output(type<BudgetStatus>()),
  watch: oc.output(eventIterator(type<BudgetStatus>())),
  /** With no `cap`, removes it. It holds from the next model call, in running agents too. */
  setCap: oc.input(z.object({ agent, cap: Cap.optional() })),
  /** Leaves alone a cap that is higher by now, or gone. */
  raise: oc.input(z.object({ caps: z.array(z.object({ agent, cap: Cap })) })),
  /** Null switches a warning off, and one that is left out stays as it is. */
  setWarnings: oc.input(z.object({ warnAt: Dollars.nullish(), loopAfter: LoopAfter.nullish() })),
  /** Pauses those of the agents that run, as the debugger does. */
  pauseLoop: oc.input(loop),
  /** Gives no further warning about these agents until one of them has ended. */
  dismissLoop: oc.input(loop),
};
