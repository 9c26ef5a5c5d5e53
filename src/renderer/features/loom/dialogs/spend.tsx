import { formatCount, formatDuration } from '../../../../base/format.ts';
import { describeCost, describeTokens, formatCost, formatTokens } from '../../../../model/loom/figures.ts';
import { type AgentSpend, addTotals, noTotals } from '../../../../model/loom/threads.ts';
import { Dialog } from '../../../ui/dialog.tsx';
import { Author } from '../badges.tsx';
import { closeLoomDialog, useLoom } from '../store.ts';

export function SpendDialog() {
  const spend = useLoom((state) => state.spend);
  const sum = (period: 'today' | 'all') =>
    spend.reduce((total, each) => addTotals(total, each[period]), noTotals);
  return (
    <Dialog title="Spend on models" onClose={closeLoomDialog}>
      <table className="table loom-spend">
        <thead>
          <tr>
            {['Agent', 'Turns', 'Tokens', 'Model time', 'Today', 'All time'].map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {spend
            .toSorted((a, b) => b.all.cost - a.all.cost)
            .map((each) => (
              <tr key={each.agent}>
                <td>
                  <Author agent={each.agent} />
                </td>
                <Cells {...each} />
              </tr>
            ))}
          <tr>
            <th scope="row">Total</th>
            <Cells today={sum('today')} all={sum('all')} />
          </tr>
        </tbody>
      </table>
      <p className="muted small">
        An estimate, from list prices or those in the settings. A + marks a sum that leaves out turns of
        unknown price. Evaluations and trials are not in this table. Settings → Budgets has the day's spend
        with them.
      </p>
    </Dialog>
  );
}

function Cells({ today, all }: Omit<AgentSpend, 'agent'>) {
  return (
    <>
      <td>{formatCount(all.turns)}</td>
      <td title={describeTokens(all)}>{formatTokens(all)}</td>
      <td>{formatDuration(all.ms)}</td>
      <td title={describeCost(today)}>{formatCost(today) || '–'}</td>
      <td title={describeCost(all)}>{formatCost(all) || '–'}</td>
    </>
  );
}
