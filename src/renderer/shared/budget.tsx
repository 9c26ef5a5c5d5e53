import { create } from 'zustand';
import { formatCount } from '../../base/format.ts';
import type { AgentInfo } from '../../model/agents/agent.ts';
import {
  describeRefusals,
  formatMoney,
  type ReachedCap,
  raisedCap,
  tokenCap,
} from '../../model/budget/caps.ts';
import { type BudgetStatus, capsStopping, UNCOUNTED } from '../../model/budget/status.ts';
import { api, subscribe } from '../app/api.ts';
import { keepIfSame } from '../app/keep-if-same.ts';
import { Button, Unprompted } from '../ui/controls/button.tsx';
import { toast } from '../ui/feedback/toast.tsx';
import { AgentNote } from './agent-note.tsx';

/** The caps, today's spend and the loops, live. */
export const useBudget = create<{ status?: BudgetStatus }>(() => ({}));

export function followBudget(): void {
  subscribe(
    (options) => api.budget.watch(undefined, options),
    (status) => useBudget.setState((before) => ({ status: keepIfSame(before.status, status) })),
  );
}

/** Raises each cap far enough for calls to pass again, to the amount that it names. */
export function RaiseButton({ reached }: { reached: ReachedCap[] }) {
  const caps = reached.map((each) => ({ agent: each.agent, cap: raisedCap(each) }));
  const amounts = caps.map(({ cap }, at) =>
    reached[at]?.unit === 'tokens' ? `${formatCount(tokenCap(cap))} tokens` : formatMoney(cap.dollars),
  );
  async function raise(): Promise<void> {
    await api.budget.raise({ caps });
    toast(caps.length > 1 ? 'The daily caps are raised.' : `The daily cap is now ${amounts[0]}.`, {
      label: 'Undo',
      run: () => Promise.all(reached.map(({ agent, cap }) => api.budget.setCap({ agent, cap }))),
    });
  }
  return (
    <Unprompted>
      <Button small onClick={raise}>
        Raise to {amounts.join(' and ')}
      </Button>
    </Unprompted>
  );
}

/** In an agent's row: why its model calls are refused, or why they are not capped. */
export function BudgetProblem({ agent }: { agent: AgentInfo }) {
  const { name } = agent;
  const status = useBudget((state) => state.status);
  if (!status) return null;
  if (status.uncounted.includes(name)) {
    return (
      <AgentNote>
        <p>{UNCOUNTED}</p>
        <div className="row">
          <Button small onClick={() => api.agents.restart({ names: [name] })}>
            Restart
          </Button>
        </div>
      </AgentNote>
    );
  }
  const reached = capsStopping(agent, status);
  if (reached.length === 0) return null;
  return (
    <AgentNote tone="danger" role="status">
      <p>{describeRefusals(reached)}</p>
      <div className="row">
        <RaiseButton reached={reached} />
      </div>
    </AgentNote>
  );
}
