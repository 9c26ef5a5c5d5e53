import '../evaluations.css';
import { plural } from '../../../../base/format.ts';
import type { EvaluationRun } from '../../../../model/evaluation/runs.ts';
import { describeCost, formatDollars } from '../../../../model/loom/figures.ts';
import { api } from '../../../app/api.ts';
import { select, useNavigation } from '../../../app/navigation.ts';
import { useAgentNames } from '../../../shared/agents.ts';
import { Dialog, FormDialog } from '../../../ui/dialog.tsx';
import { ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { Field, Input } from '../../../ui/forms/form.tsx';
import { numberOf } from '../../../ui/forms/numbers.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import {
  closeEvaluationDialog,
  rereadEvaluations,
  showEvaluation,
  useEvaluationList,
  useEvaluations,
} from '../store.ts';
import { AddCaseDialog, EditCaseDialog } from './case.tsx';
import { freeName, NewEvaluationFields, newEvaluationOf, settingsOf } from './fields.tsx';
import { RunDialog } from './run.tsx';

export default function Dialogs() {
  const dialog = useEvaluations((state) => state.dialog);
  const { data: listed, error } = useEvaluationList();
  if (!listed) {
    return (
      error && (
        <Dialog title="Evaluations" onClose={closeEvaluationDialog}>
          <ErrorNotice error={error} />
        </Dialog>
      )
    );
  }
  switch (dialog?.type) {
    case 'new':
      return <NewDialog taken={listed} agent={dialog.agent} />;
    case 'run':
      return <RunDialog listed={listed} draft={dialog.draft} />;
    case 'add':
      return <AddCaseDialog listed={listed} origin={dialog.origin} />;
    case 'case':
      return <EditCaseDialog listed={listed} name={dialog.name} row={dialog.row} />;
    case 'resume':
      return <ResumeDialog run={dialog.run} />;
    case 'judge':
      return <JudgeDialog run={dialog.run} />;
    case 'remove':
      return <RemoveDialog run={dialog.run} />;
    default:
      return null;
  }
}

function NewDialog({ taken, agent: given }: { taken: { name: string }[]; agent?: string }) {
  const names = useAgentNames();
  const last = useNavigation((place) => place.agent);
  const blank = { ...newEvaluationOf(given ?? names.find((name) => name === last) ?? names[0]), name: '' };
  const form = useForm('evaluation:', blank);
  const { agent } = form.values;
  const suggested = freeName(agent, taken);
  const name = form.values.name.trim() || suggested;
  async function create(): Promise<void> {
    const made = await api.evaluations.create({
      name,
      settings: settingsOf(form.values),
    });
    rereadEvaluations();
    showEvaluation(made.name, 'cases');
  }
  return (
    <FormDialog
      title="New evaluation"
      verb="Create"
      form={form}
      disabled={!agent}
      action={create}
      onClose={closeEvaluationDialog}
    >
      <NewEvaluationFields values={form.values} set={form.set} />
      <Field label="Name" hint="Its files go in evals/, for git.">
        <Input placeholder={suggested} {...form.bind('name')} />
      </Field>
      {names.length === 0 && <p className="muted">This workspace has no agent yet. Add one on Home first.</p>}
    </FormDialog>
  );
}

function ResumeDialog({ run: { id, settings, spent, finished, planned } }: { run: EvaluationRun }) {
  const form = useForm(`resume:${id}`, { cap: String(2 * (settings.cap ?? 0)) });
  return (
    <FormDialog
      title={`Resume run ${id}`}
      verb="Resume"
      form={form}
      action={() => api.evaluations.runs.resume({ id, cap: numberOf(form.values.cap, 'The cap') })}
      onClose={closeEvaluationDialog}
    >
      <p>
        Spent so far: {describeCost(spent)}, under a cap of {formatDollars(settings.cap ?? 0)}. It has{' '}
        {plural(planned - finished, 'case')} left.
      </p>
      <Field label="Cap, $" hint="For the whole run, with what it has spent.">
        <Input inputMode="decimal" {...form.bind('cap')} />
      </Field>
    </FormDialog>
  );
}

function JudgeDialog({ run: { id, finished } }: { run: EvaluationRun }) {
  return (
    <FormDialog
      title={`Score run ${id} again`}
      verb="Ask the judge"
      action={() => api.evaluations.runs.scoreAgain({ id, askJudge: true })}
      onClose={closeEvaluationDialog}
    >
      <p>
        The agent is not run again. But a rubric or what it is given has changed, so a model must judge up to{' '}
        {plural(finished, 'answer')}, and that costs money.
      </p>
    </FormDialog>
  );
}

function RemoveDialog({ run: { id, finished } }: { run: EvaluationRun }) {
  async function remove(): Promise<void> {
    const { selection } = useNavigation.getState();
    if (selection?.kind === 'result' && selection.run === id) select(undefined);
    await api.evaluations.runs.remove({ id });
  }
  return (
    <FormDialog
      title={`Delete run ${id}?`}
      verb="Delete"
      danger
      action={remove}
      onClose={closeEvaluationDialog}
    >
      <p>Its {plural(finished, 'result')} and your marks on them are deleted for good. The cases stay.</p>
    </FormDialog>
  );
}
