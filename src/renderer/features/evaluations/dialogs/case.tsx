import { Plus, X } from 'lucide-react';
import { useState } from 'react';
import { plural } from '../../../../base/format.ts';
import type {
  CaseOrigin,
  CaseProposal,
  CaseRow,
  ListedEvaluation,
} from '../../../../model/evaluation/views.ts';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { useAgentNames } from '../../../shared/agents.ts';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { Dialog, FormDialog } from '../../../ui/dialog.tsx';
import { ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { toast } from '../../../ui/feedback/toast.tsx';
import { Checkbox, Field, Input, Select, TextArea } from '../../../ui/forms/form.tsx';
import { type Form, useForm } from '../../../ui/forms/use-form.ts';
import { blankCase, type CaseFields, caseOfFields, fieldsOfCase } from '../editing/case-fields.ts';
import {
  closeEvaluationDialog,
  evaluationOf,
  rereadEvaluations,
  showEvaluation,
  useEvaluations,
} from '../store.ts';
import { freeName, NewEvaluationFields, newEvaluationOf, settingsOf } from './fields.tsx';

/** Stands in the list of evaluations for one that is yet to be made. No file can have this name. */
const NEW = '';

/** A case in full. It shares its unsent edits with its row in the table. */
export function EditCaseDialog({
  listed,
  name,
  row,
}: {
  listed: ListedEvaluation[];
  name: string;
  row?: CaseRow;
}) {
  const columns = listed.find((each) => each.name === name)?.outline?.fields ?? [];
  const { inputs, target, fields } = row ?? blankCase;
  const before = { inputs, target, fields };
  const form = useForm(`case:${name}:${row?.id ?? ''}`, fieldsOfCase(before, columns));
  async function save(): Promise<void> {
    const after = caseOfFields(form.values, before, columns);
    await (row
      ? api.evaluations.cases.replace({ name, id: row.id, before, after })
      : api.evaluations.cases.add({ name, case: after }));
    rereadEvaluations();
  }
  return (
    <FormDialog
      title={row ? `Case ${row.number}` : 'New case'}
      verb={row ? 'Save' : 'Add'}
      form={form}
      action={save}
      onClose={closeEvaluationDialog}
    >
      <CaseForm form={form} columns={columns} />
    </FormDialog>
  );
}

export function AddCaseDialog({ listed, origin }: { listed: ListedEvaluation[]; origin: CaseOrigin }) {
  const { data, error } = useQuery((options) => api.evaluations.cases.propose(origin, options), [origin]);
  if (data) return <ProposedCase listed={listed} origin={origin} proposal={data} />;
  return (
    error && (
      <Dialog title="Add as a case" onClose={closeEvaluationDialog}>
        <ErrorNotice error={error} />
      </Dialog>
    )
  );
}

function ProposedCase({
  listed,
  origin,
  proposal,
}: {
  listed: ListedEvaluation[];
  origin: CaseOrigin;
  proposal: CaseProposal;
}) {
  const names = useAgentNames();
  const readable = listed.filter(({ outline }) => outline);
  const asked = names.find((name) => name.toLowerCase() === proposal.agent?.toLowerCase());
  const last = readable.find(({ name }) => name === useEvaluations.getState().name) ?? readable[0];
  const [name, setName] = useState((asked ? evaluationOf(readable, [asked]) : last)?.name ?? NEW);
  const [fresh, setFresh] = useState(newEvaluationOf(asked ?? names[0]));
  const [whole, setWhole] = useState(true);

  const outline = readable.find((each) => each.name === name)?.outline;
  const columns = outline?.fields ?? [];
  const before = {
    inputs: whole ? proposal.inputs : proposal.inputs.slice(-1),
    target: proposal.targets?.[name] ?? proposal.answer,
    fields: {},
  };
  const form = useForm(`add-case:${JSON.stringify([origin, name, whole])}`, fieldsOfCase(before, columns));

  async function add(): Promise<void> {
    const added = caseOfFields(form.values, before, columns);
    const into = outline ? name : freeName(fresh.agent, listed);
    if (outline) await api.evaluations.cases.add({ name, case: added });
    else
      await api.evaluations.create({
        name: into,
        settings: settingsOf(fresh),
        cases: [added],
      });
    rereadEvaluations();
    toast(`Added to ${into}.`, { label: 'Show', run: () => showEvaluation(into, 'cases') });
  }

  const options = readable.map((each) => ({
    value: each.name,
    label: `${each.name}, of ${each.outline?.settings.agent}`,
  }));
  return (
    <FormDialog
      title="Add as a case"
      verb="Add"
      form={form}
      disabled={!outline && !fresh.agent}
      action={add}
      onClose={closeEvaluationDialog}
    >
      <Field label="Evaluation">
        <Select
          value={name}
          options={[...options, { value: NEW, label: 'A new evaluation' }]}
          onChange={setName}
        />
      </Field>
      {!outline && (
        <NewEvaluationFields values={fresh} set={(changes) => setFresh({ ...fresh, ...changes })} />
      )}
      {proposal.inputs.length > 1 && (
        <Checkbox
          label={`With the ${plural(proposal.inputs.length - 1, 'earlier turn')} of its conversation`}
          checked={whole}
          onChange={setWhole}
        />
      )}
      <CaseForm
        form={form}
        columns={columns}
        hint={proposal.answer && 'It begins as what was answered. Correct it if that was wrong.'}
      />
    </FormDialog>
  );
}

function CaseForm({ form, columns, hint }: { form: Form<CaseFields>; columns: string[]; hint?: string }) {
  const { followUps } = form.values;
  return (
    <>
      <Field label={followUps.length > 0 ? 'Turn 1' : 'Input'}>
        <TextArea rows={2} {...form.bind('input')} />
      </Field>
      {followUps.map((text, at) => (
        <div key={at} className="row">
          <Field label={`Turn ${at + 2}`}>
            <TextArea
              rows={2}
              value={text}
              onChange={(next) => form.set({ followUps: followUps.with(at, next) })}
            />
          </Field>
          <IconButton
            icon={X}
            label={`Remove turn ${at + 2}`}
            onClick={() => form.set({ followUps: followUps.toSpliced(at, 1) })}
          />
        </div>
      ))}
      <div className="row">
        <Button small icon={Plus} onClick={() => form.set({ followUps: [...followUps, ''] })}>
          Add a turn
        </Button>
        {followUps.length > 0 && <span className="small muted">The answer to the last turn is scored.</span>}
      </div>
      <Field label="Expected answer" hint={hint}>
        <TextArea rows={3} {...form.bind('target')} />
      </Field>
      {columns.map((column) => (
        <Field key={column} label={column}>
          <Input {...form.bind(`field ${column}`)} />
        </Field>
      ))}
    </>
  );
}
