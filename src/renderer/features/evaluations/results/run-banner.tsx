import { LoaderCircle, RefreshCw, Square, StepForward } from 'lucide-react';
import { formatCount } from '../../../../base/format.ts';
import { runStatusWords } from '../../../../model/evaluation/runs.ts';
import type { EvaluationOutline, LiveRun } from '../../../../model/evaluation/views.ts';
import { labelCost } from '../../../../model/loom/figures.ts';
import { api } from '../../../app/api.ts';
import { Button, Unprompted } from '../../../ui/controls/button.tsx';
import { ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { isResumable, resume, runTitle, scoreAgain } from '../run-actions.ts';

const progressOf = ({ finished, planned }: LiveRun) => `${formatCount(finished)} of ${formatCount(planned)}`;

/** Shows the runs under way, and says when the shown run was stopped or its scorers have changed. */
export function RunBanner({
  run,
  running,
  outline,
}: {
  run: LiveRun;
  running: LiveRun[];
  outline?: EvaluationOutline;
}) {
  const hasOtherScorers =
    outline && JSON.stringify(outline.settings.scorers) !== JSON.stringify(run.settings.scorers);
  const again = (
    <Button small icon={RefreshCw} onClick={() => scoreAgain(run)}>
      Score again
    </Button>
  );
  return (
    <>
      {running.toReversed().map((each) => (
        <Progress key={each.id} run={each} />
      ))}
      {isResumable(run) && <Stopped run={run} />}
      {hasOtherScorers && run.status !== 'running' && run.finished > 0 && (
        <Notice banner actions={again}>
          The scorers have changed since run {run.id}. Its answers are kept, so it can be scored again.
        </Notice>
      )}
    </>
  );
}

function Progress({ run }: { run: LiveRun }) {
  return (
    <div className="eval-progress row small">
      <LoaderCircle className="spin muted" />
      <b className="truncate">{runTitle(run)}</b>
      <progress aria-label={`Progress of run ${run.id}`} value={run.finished} max={run.planned} />
      <span className="numeric">{progressOf(run)}</span>
      <span className="grow truncate muted">
        {[labelCost(run.spent), run.finished === 0 && run.doing].filter(Boolean).join(' · ')}
      </span>
      <Unprompted>
        <Button small icon={Square} onClick={() => api.evaluations.runs.cancel({ id: run.id })}>
          Cancel
        </Button>
      </Unprompted>
    </div>
  );
}

function Stopped({ run }: { run: LiveRun }) {
  const { status, error, variant } = run;
  const text = `Run ${run.id}: ${runStatusWords[status].toLowerCase()}, with ${progressOf(run)} results.`;
  // It takes the place of Cancel, where the second half of a double click would land.
  const action = variant.folder !== undefined && (
    <Unprompted>
      <Button small icon={StepForward} onClick={() => resume(run)}>
        Resume
      </Button>
    </Unprompted>
  );
  if (error)
    return <ErrorNotice banner error={{ ...error, message: `${text} ${error.message}` }} actions={action} />;
  return (
    <Notice banner tone="warning" actions={action}>
      {text}
      {!action && ' A draft cannot be resumed, so evaluate it again in the DNA editor.'}
    </Notice>
  );
}
