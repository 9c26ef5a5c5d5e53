import { Coins } from 'lucide-react';
import { formatCount, plural } from '../../../base/format.ts';
import { type Amount, noSpend } from '../../../model/budget/caps.ts';
import { formatCost, formatDollars, formatTokens } from '../../../model/loom/figures.ts';
import { addTotals, noTotals, type Totals } from '../../../model/loom/threads.ts';
import { runCommand } from '../../app/commands.ts';
import { useBudget } from '../../shared/budget.tsx';
import { WorkStatus } from '../../shared/work-status.tsx';
import { attempt } from '../../ui/feedback/toast.tsx';
import { follow, useLoom } from './store.ts';

/** Today's spend and, from every view, the way to stop a model that is at work. */
export function LoomStatus() {
  const all = useLoom((state) => state.runs);
  // A child is part of its parent's run.
  const shallowest = Math.min(...all.map(({ depth }) => depth));
  const runs = all.filter(({ depth }) => depth === shallowest);
  const today = useLoom((state) => state.spend).reduce((sum, { today }) => addTotals(sum, today), noTotals);
  const metered = useBudget(({ status }) => status?.workspace.spent);
  const latest = runs.at(-1);
  return (
    <>
      {latest && (
        <WorkStatus
          onShow={() => attempt(() => follow(latest.entityId, latest.threadId))}
          cancelLabel="Cancel all LLM runs"
          onCancel={() => runCommand('loom.cancel')}
        >
          {plural(runs.length, 'LLM run')}
        </WorkStatus>
      )}
      <button
        type="button"
        className="status-item"
        title="Estimated spend on models"
        onClick={() => runCommand('loom.spend')}
      >
        <Coins />
        {describeSpend(today, metered)} today
      </button>
    </>
  );
}

/**
 * Shows the larger of two sums.
 * The loom lacks the calls of evaluations and trials, and the meter lacks those known only from spans.
 */
function describeSpend(totals: Totals, { dollars, tokens }: Amount = noSpend): string {
  if (dollars > totals.cost + 1e-9) return `${formatDollars(dollars)}${tokens > 0 ? '+' : ''}`;
  if (totals.priced === 0 && totals.unpriced === 0 && tokens > 0) return `${formatCount(tokens)} tokens`;
  if (totals.priced > 0) return formatCost(totals);
  return totals.unpriced > 0 ? `${formatTokens(totals)} tokens` : 'No spend';
}
