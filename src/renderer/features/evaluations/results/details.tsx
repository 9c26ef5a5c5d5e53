import '../evaluations.css';
import { GitBranch, PencilLine, ScrollText, ThumbsDown, ThumbsUp } from 'lucide-react';
import { Fragment } from 'react';
import { formatDuration } from '../../../../base/format.ts';
import { printable } from '../../../../base/printable.ts';
import { showPayload } from '../../../../model/chat.ts';
import type { Grade, HandMark } from '../../../../model/evaluation/runs.ts';
import type { ResultDetails, ResultKey } from '../../../../model/evaluation/views.ts';
import { formatScore } from '../../../../model/evaluation/wording.ts';
import { labelCost } from '../../../../model/loom/figures.ts';
import { api } from '../../../app/api.ts';
import { select } from '../../../app/navigation.ts';
import { services } from '../../../app/services.ts';
import { useStream } from '../../../app/use-query.ts';
import { describeTotals, ThreadEvents } from '../../../shared/thread-events.tsx';
import { StrandSteps } from '../../../shared/trail-steps.tsx';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Code } from '../../../ui/code.tsx';
import { Badge } from '../../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { attempt } from '../../../ui/feedback/toast.tsx';
import { Input } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { Section } from '../../../ui/section.tsx';
import { runTitle } from '../run-actions.ts';
import { OutcomeIcon, outcomes } from './outcome.tsx';

/** A longer value is cut here, so that the trail stays in reach. */
const LONGEST_SHOWN = 20_000;

/** One case in one run: what was asked and answered, how that was scored, and how the agents came to it. */
export default function ResultSections({ resultKey }: { resultKey: ResultKey }) {
  const { data, error } = useStream<ResultDetails>(
    (options) => api.evaluations.results.watch(resultKey, options),
    [JSON.stringify(resultKey)],
  );
  if (!data) return <ErrorNotice banner error={error} />;
  const { result, trails, threads } = data;

  const inLoom = (show: () => unknown) => async () => {
    await api.evaluations.results.addToLoom(resultKey);
    await show();
  };
  const showTurn = (id: string) => inLoom(() => select({ kind: 'turn', id }, 'loom'));
  return (
    <>
      <Answer details={data} resultKey={resultKey} />
      <Section title="Scores">
        {result.grades.map((grade, at) => (
          <GradeLine key={at} grade={grade} />
        ))}
        {result.grades.length === 0 && <p className="muted">With no answer, it scores 0.</p>}
        <Marking resultKey={resultKey} mark={result.mark} />
      </Section>
      <Section title={threads.length > 1 ? 'Threads' : 'Thread'}>
        {threads.length === 0 && <p className="muted">No model call is recorded for it.</p>}
        {threads.map((thread) => (
          <div key={thread.startId} className="eval-thread">
            <div className="row">
              <AgentName name={thread.agent} />
              <span className="grow" />
              <IconButton
                small
                icon={ScrollText}
                label="Open in the loom"
                onClick={showTurn(thread.lastTurnId)}
              />
            </div>
            <div className="row wrap">
              <Button small icon={GitBranch} onClick={inLoom(() => services.forkFrom(thread.startId))}>
                Fork from here
              </Button>
              <Button small icon={PencilLine} onClick={inLoom(() => services.showPrompt(thread.lastTurnId))}>
                Edit its prompt
              </Button>
            </div>
            <ThreadEvents thread={thread} open />
          </div>
        ))}
        {result.gaps?.map((gap) => (
          <Notice key={gap} tone="warning">
            {gap}
          </Notice>
        ))}
      </Section>
      {trails.length > 0 && (
        <Section title="Trail">
          {trails.map((strand, at) => (
            <StrandSteps
              key={at}
              trail={strand}
              actionOf={(step) => (step.type === 'turn' ? showTurn(step.id) : undefined)}
            />
          ))}
        </Section>
      )}
    </>
  );
}

function Answer({ details, resultKey }: { details: ResultDetails; resultKey: ResultKey }) {
  const { run, result, repeats, case: asked } = details;
  const { word, tone, icon } = outcomes[result.outcome];
  const answers = [...(result.earlierAnswers ?? []), result.answer].map((answer) => JSON.stringify(answer));
  const badge = (
    <Badge tone={tone} icon={icon}>
      {word}
    </Badge>
  );
  return (
    <Section title={<span className="truncate">{runTitle(run)}</span>} actions={badge}>
      {repeats.length > 1 && (
        <div className="row wrap">
          {repeats.map(({ repeat, outcome }) => (
            <Button
              key={repeat}
              small
              pressed={repeat === result.repeat}
              onClick={() => select({ kind: 'result', ...resultKey, repeat })}
            >
              <OutcomeIcon outcome={outcome} />
              Try {repeat}
            </Button>
          ))}
        </div>
      )}
      {asked.inputs.map((input, at) => (
        <Fragment key={at}>
          <Value label="Input" json={input} />
          <Value label="Answer" json={answers[at]} />
        </Fragment>
      ))}
      <ErrorNotice error={result.error} />
      <Value label="Expected" json={asked.target} />
      {Object.entries(asked.fields).map(([name, json]) => (
        <Value key={name} label={name} json={json} />
      ))}
      <p className="small muted">
        {formatDuration(result.durationMs)}
        {result.totals.turns > 0 && ` · ${describeTotals(result.totals)}`}
      </p>
    </Section>
  );
}

function Value({ label, json }: { label: string; json?: string }) {
  if (json === undefined) return null;
  const { text, isJson } = showPayload(json);
  const shown = printable(text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text);
  return (
    <div className="eval-value">
      <span className="small muted">{label}</span>
      {isJson ? <Code text={shown} language="json" /> : <p>{shown || <i className="muted">Empty</i>}</p>}
    </div>
  );
}

function GradeLine({ grade: { scorer, outcome, score, reason, judge } }: { grade: Grade }) {
  return (
    <div className="eval-grade">
      <OutcomeIcon outcome={outcome} />
      <div className="grow">
        <p>
          <b>{scorer}</b> {score > 0 && score < 1 && formatScore(score)}
        </p>
        {reason && <p>{printable(reason)}</p>}
        {judge && (
          <p className="small muted">
            {[`Judged by ${judge.model}`, labelCost(judge.totals)].filter(Boolean).join(' · ')}
          </p>
        )}
      </div>
    </div>
  );
}

function Marking({ resultKey, mark }: { resultKey: ResultKey; mark?: HandMark }) {
  const form = useForm(`mark:${JSON.stringify(resultKey)}`, { note: mark?.note ?? '' });
  const save = (passed: boolean | undefined) =>
    api.evaluations.results.mark({
      ...resultKey,
      mark: passed === undefined ? null : { passed, note: form.values.note || undefined },
    });
  const saveNote = () => form.dirty && attempt(() => save(mark?.passed));
  const thumb = (passed: boolean) => (
    <IconButton
      icon={passed ? ThumbsUp : ThumbsDown}
      label={passed ? 'Mark as right' : 'Mark as wrong'}
      pressed={mark?.passed === passed}
      onClick={() => save(mark?.passed === passed ? undefined : passed)}
    />
  );
  return (
    <>
      <div className="row eval-marking">
        <span className="grow small muted">Your own mark changes no score.</span>
        {thumb(true)}
        {thumb(false)}
      </div>
      {mark && (
        <Input
          aria-label="Note on your mark"
          placeholder="Why? (optional)"
          {...form.bind('note')}
          onBlur={saveNote}
          onKeyDown={(event) => event.key === 'Enter' && saveNote()}
        />
      )}
    </>
  );
}
