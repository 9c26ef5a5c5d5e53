import { CircleAlert, Equal, EqualNot, Minus } from 'lucide-react';
import type { TrialAnswer, TrialReport, TrialStep, TrialThread } from '../../../../model/evaluation/trial.ts';
import type { Totals } from '../../../../model/loom/threads.ts';
import { describeTotals, ThreadEvents } from '../../../shared/thread-events.tsx';
import { VerdictNotice } from '../../../shared/verdict.tsx';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Badge } from '../../../ui/controls/badge.tsx';

/** The verdict, and for each message what both sides answered and how they came to it. */
export function Report({ report }: { report: TrialReport }) {
  const shown = report.steps.filter(
    ({ input, parents, result, threads }) =>
      input !== null || [parents, result, ...Object.values(threads ?? {})].flat().length > 0,
  );
  const cost = (totals?: Totals) => totals && <span className="dna-side-cost">{describeTotals(totals)}</span>;
  return (
    <>
      <VerdictNotice banner verdict={report} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div className="scroll" tabIndex={0}>
        <table className="table dna-steps">
          <thead>
            <tr>
              <th>Message</th>
              <th>The parents sent {cost(report.totals?.parents)}</th>
              <th>The result sent {cost(report.totals?.result)}</th>
            </tr>
          </thead>
          <tbody>
            {shown.map((step, at) => (
              <Step key={at} step={step} />
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}

const stepBadges = {
  same: { tone: 'success', icon: Equal, children: 'same' },
  differs: { tone: 'warning', icon: EqualNot, children: 'differs' },
  failed: { tone: 'danger', icon: CircleAlert, children: 'failed' },
  nothing_compared: { tone: 'neutral', icon: Minus, children: 'nothing compared' },
} as const;

function Step({ step: { input, verdict, parents, result, threads } }: { step: TrialStep }) {
  const answers = (sent: TrialAnswer[], ownThreads: TrialThread[] = [], named = false) => (
    <td>
      {sent.length === 0 && <span className="muted">Nothing</span>}
      {sent.map(({ name, payload, matched }, at) => (
        <p key={at} data-matched={matched}>
          {!matched && <EqualNot role="img" aria-hidden={false} aria-label="Only on this side" />}
          {named && name && <AgentName name={name} />} <code>{payload}</code>
        </p>
      ))}
      {ownThreads.map((thread, at) => (
        <ThreadEvents key={at} thread={thread} open={verdict !== 'same'} />
      ))}
    </td>
  );
  return (
    <tr>
      <td>
        <p>{input === null ? <span className="muted">On starting</span> : <code>{input}</code>}</p>
        <Badge {...stepBadges[verdict]} />
      </td>
      {answers(parents, threads?.parents, true)}
      {answers(result, threads?.result)}
    </tr>
  );
}
