import { ClipboardCheck, Plus } from 'lucide-react';
import { useState } from 'react';
import { ConclaveError, errorInfo } from '../../../../base/errors.ts';
import { formatCount, plural } from '../../../../base/format.ts';
import { MOST_CASES, MOST_CONCURRENCY, MOST_REPEATS } from '../../../../model/evaluation/definition.ts';
import type { RunOverrides } from '../../../../model/evaluation/runs.ts';
import type { EvaluationOutline, ListedEvaluation } from '../../../../model/evaluation/views.ts';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { Dialog, FormDialog } from '../../../ui/dialog.tsx';
import { EmptyState, ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { Checkbox, Field, Input, Select } from '../../../ui/forms/form.tsx';
import { numberOf } from '../../../ui/forms/numbers.ts';
import { useUnsentEdits } from '../../../ui/forms/unsent.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import {
  closeEvaluationDialog,
  type EvaluationDialog,
  evaluationOf,
  openEvaluationDialog,
  showEvaluation,
  useEvaluations,
} from '../store.ts';
import { AgentField } from './fields.tsx';

type Draft = Extract<EvaluationDialog, { type: 'run' }>['draft'];

const numbers = {
  first: { label: 'Cases', most: MOST_CASES, whole: true },
  repeat: { label: 'Repeats', most: MOST_REPEATS, whole: true },
  cap: { label: 'The cap', most: Number.POSITIVE_INFINITY, whole: false },
  concurrency: { label: 'Cases at once', most: MOST_CONCURRENCY, whole: true },
  timeout: { label: 'The timeout', most: 86_400, whole: false },
};

function optionsOf(typed: Record<keyof typeof numbers, string> & { fresh: boolean }): {
  first?: number;
  overrides: RunOverrides;
} {
  const read = Object.entries(numbers).flatMap(([key, { label, most, whole }]) => {
    const value = numberOf(typed[key as keyof typeof numbers], label);
    if (value === undefined) return [];
    if (value > 0 && value <= most && (!whole || Number.isInteger(value))) return [[key, value]];
    const range = whole
      ? `a whole number from 1 to ${most}`
      : `above 0${Number.isFinite(most) ? `, and at most ${most}` : ''}`;
    throw new ConclaveError('bad_option', `${label} must be ${range}.`);
  });
  const { first, ...overrides } = Object.fromEntries(read);
  return { first, overrides: { ...overrides, fresh: typed.fresh } };
}

export function RunDialog({ listed, draft }: { listed: ListedEvaluation[]; draft?: Draft }) {
  const runnable = listed.filter(({ outline }) => outline?.cases);
  const last = runnable.find(({ name }) => name === useEvaluations.getState().name);
  const [picked, pick] = useState(((draft && evaluationOf(runnable, draft.parents)) ?? last)?.name);
  const { name, outline } = runnable.find((each) => each.name === picked) ?? runnable[0] ?? {};
  const title = draft ? 'Evaluate the draft' : 'Run an evaluation';
  if (name && outline)
    return <RunForm key={name} {...{ title, name, outline, draft, runnable }} onPick={pick} />;
  const create = (
    <Button
      variant="primary"
      icon={Plus}
      onClick={() => openEvaluationDialog({ type: 'new', agent: draft?.parents[0] })}
    >
      New evaluation
    </Button>
  );
  return (
    <Dialog title={title} onClose={closeEvaluationDialog}>
      <EmptyState icon={ClipboardCheck} title="No evaluation has cases yet" actions={create}>
        An evaluation gives an agent a list of cases, and scores its answers.
      </EmptyState>
    </Dialog>
  );
}

interface RunFormProps {
  title: string;
  name: string;
  outline: EvaluationOutline;
  draft?: Draft;
  runnable: ListedEvaluation[];
  onPick(name: string): void;
}

function RunForm({ title, name, outline: { settings, cases }, draft, runnable, onPick }: RunFormProps) {
  const form = useForm(`run:${name}`, {
    agent: settings.agent,
    first: '',
    repeat: String(settings.repeat ?? 1),
    cap: String(settings.cap ?? ''),
    concurrency: String(settings.concurrency ?? ''),
    timeout: String(settings.timeout ?? ''),
    fresh: settings.fresh ?? false,
  });
  const { agent, fresh } = form.values;
  const request = () => ({
    name,
    subject: draft ? { plan: draft.plan } : { agent },
    ...optionsOf(form.values),
  });
  const estimate = useQuery(
    async (options) => api.evaluations.runs.estimate(request(), options),
    [JSON.stringify(form.values)],
  );
  const hasUnsavedScorers = Object.keys(useUnsentEdits(`evaluation:${name}`)).length > 0;
  const [untrusted, setUntrusted] = useState(false);

  async function start(): Promise<void> {
    const ids = await api.evaluations.runs
      .start({ ...request(), trust: untrusted })
      .catch((error: unknown) => {
        setUntrusted(draft !== undefined && errorInfo(error).code === 'untrusted');
        throw error;
      });
    showEvaluation(name, 'results', draft ? { run: ids.at(-1), baseline: ids[0] } : {});
  }

  const options = runnable.map((each) => ({
    value: each.name,
    label: `${each.name}, ${plural(each.outline?.cases ?? 0, 'case')}`,
  }));
  const each = draft ? ' for each' : '';
  return (
    <FormDialog
      title={title}
      verb={untrusted ? 'Trust and run' : 'Run'}
      form={form}
      action={start}
      onClose={closeEvaluationDialog}
    >
      <div className="row">
        <Field label="Evaluation">
          <Select value={name} options={options} onChange={onPick} />
        </Field>
        {!draft && <AgentField {...form.bind('agent')} />}
      </div>
      <div className="row">
        <Field label="Cases" hint="Fewer takes the first ones.">
          <Input inputMode="numeric" placeholder={`All ${formatCount(cases)}`} {...form.bind('first')} />
        </Field>
        <Field label="Repeats" hint="More finds flaky cases.">
          <Input inputMode="numeric" {...form.bind('repeat')} />
        </Field>
        <Field label={`Cap${each}, $`} hint="The run stops there.">
          <Input inputMode="decimal" placeholder={String(settings.cap ?? 'None')} {...form.bind('cap')} />
        </Field>
      </div>
      <Checkbox
        label="Fresh state for each case"
        hint="Slower, for an agent that remembers earlier cases."
        checked={fresh}
        onChange={(next) => form.set({ fresh: next })}
      />
      <details>
        <summary className="small muted">More</summary>
        <div className="row eval-more">
          <Field label="Cases at once">
            <Input inputMode="numeric" placeholder="Default" {...form.bind('concurrency')} />
          </Field>
          <Field label="Timeout for each answer, s">
            <Input inputMode="decimal" placeholder="Default" {...form.bind('timeout')} />
          </Field>
        </div>
      </details>
      {hasUnsavedScorers && (
        <Notice tone="warning">
          Your changes under Scorers are not saved, so this run goes without them.
        </Notice>
      )}
      <ErrorNotice error={estimate.error} />
      {estimate.data && (
        <Notice>
          {estimate.data.map(({ variant, text }) => (
            <p key={variant}>
              {draft && <b>{variant}: </b>}
              {text}
            </p>
          ))}
          <p className="small muted">
            It runs copies of your agents. They call their models, and their tools really run.
          </p>
        </Notice>
      )}
    </FormDialog>
  );
}
