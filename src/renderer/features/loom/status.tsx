import { CircleStop, Coins, LoaderCircle, ShieldQuestion } from 'lucide-react';
import { plural } from '../../../model/format.ts';
import { addTotals, noTotals } from '../../../model/threads.ts';
import { runCommand } from '../../app/commands.ts';
import { attempt } from '../../ui/toast.tsx';
import { formatCost, formatTokens } from './figures.ts';
import { follow, useLoom } from './store.ts';

/** Today's spend and, from every view, the way to stop a model that is at work. */
export function LoomStatus() {
  const runs = useLoom((state) => state.runs).filter(
    ({ depth }, _, all) => depth <= Math.min(...all.map((run) => run.depth)),
  );
  const waiting = useLoom(({ approvals }) => approvals.length);
  const today = useLoom((state) => state.spend).reduce((sum, { today }) => addTotals(sum, today), noTotals);
  const latest = runs.at(-1);
  return (
    <>
      {waiting > 0 && (
        <button type="button" className="status-item" onClick={() => useLoom.setState({ postponed: [] })}>
          <ShieldQuestion />
          {waiting} to approve
        </button>
      )}
      {latest && (
        <>
          <button
            type="button"
            className="status-item"
            onClick={() => attempt(() => follow(latest.entityId, latest.threadId))}
          >
            <LoaderCircle className="spin" />
            {plural(runs.length, 'LLM run')}
          </button>
          <button
            type="button"
            className="status-item"
            aria-label="Cancel all LLM runs"
            onClick={() => runCommand('loom.cancel')}
          >
            <CircleStop />
            Cancel
          </button>
        </>
      )}
      <button
        type="button"
        className="status-item"
        title="Estimated spend on models"
        onClick={() => runCommand('loom.spend')}
      >
        <Coins />
        {today.priced > 0
          ? formatCost(today)
          : today.unpriced > 0
            ? `${formatTokens(today)} tokens`
            : 'No spend'}{' '}
        today
      </button>
    </>
  );
}
