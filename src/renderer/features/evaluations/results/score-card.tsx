import { Check, X } from 'lucide-react';
import { formatCount, formatDuration, plural } from '../../../../base/format.ts';
import { type EvaluationRun, meetsThreshold } from '../../../../model/evaluation/runs.ts';
import { formatInterval, formatScore } from '../../../../model/evaluation/wording.ts';
import { describeCost } from '../../../../model/loom/figures.ts';
import { Badge } from '../../../ui/controls/badge.tsx';
import { runTitle } from '../run-actions.ts';

/** A run's score, with how its cases went and what it took. */
export function ScoreCard({ run }: { run: EvaluationRun }) {
  const { summary, settings, status } = run;
  const { cases, passed, failed, errors, k } = summary;
  const meets = meetsThreshold(run);
  const parts = [
    { tone: 'success', count: passed, text: `${formatCount(passed)} passed` },
    { tone: 'danger', count: failed, text: `${formatCount(failed)} failed` },
    { tone: 'warning', count: errors, text: plural(errors, 'error') },
  ].filter(({ count }) => count > 0);
  return (
    <section className="card eval-card" aria-label="Score">
      <header className="row">
        <h3 className="grow truncate">{runTitle(run)}</h3>
        {meets !== undefined && (
          <Badge tone={meets ? 'success' : 'danger'} icon={meets ? Check : X}>
            {meets ? 'Meets' : 'Under'} {formatScore(settings.threshold ?? 0)}
          </Badge>
        )}
      </header>
      {cases === 0 ? (
        <p className="eval-card-empty">No case has a result{status === 'running' && ' yet'}.</p>
      ) : (
        <>
          <p className="eval-score">
            <b>{formatScore(summary.score)}</b>
            <span
              className="small muted truncate"
              title="The 95% interval: where the score of many more such cases would probably lie."
            >
              {status === 'done' ? `likely ${formatInterval(summary)}` : 'so far'}
            </span>
          </p>
          <div className="eval-shares">
            {parts.map(({ tone, count }) => (
              <span key={tone} data-tone={tone} style={{ flexGrow: count }} />
            ))}
          </div>
          <p className="small numeric">{parts.map(({ text }) => text).join(' · ')}</p>
          {k > 1 && (
            <p className="small numeric">
              <span title={`The chance that at least one of ${k} tries of a case passes.`}>
                pass@{k} {formatScore(summary.passAtK)}
              </span>
              {' · '}
              <span title={`The chance that all of ${k} tries of a case pass.`}>
                pass^{k} {formatScore(summary.passAllK)}
              </span>
            </p>
          )}
          <p className="small muted truncate">
            {run.spent.turns === 0 ? 'No model call was seen' : describeCost(run.spent)} ·{' '}
            {formatDuration(summary.meanMs)} a case
          </p>
        </>
      )}
    </section>
  );
}
