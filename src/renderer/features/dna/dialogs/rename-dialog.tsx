import { useState } from 'react';
import { ConclaveError } from '../../../../base/errors.ts';
import { plural } from '../../../../base/format.ts';
import type { MergePlan } from '../../../../model/dna/plan.ts';
import type { MergePreview, OccurrenceRole, StateOccurrence } from '../../../../model/dna/views.ts';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { FormDialog } from '../../../ui/dialog.tsx';
import { ErrorNotice, Loading, Notice } from '../../../ui/feedback/notice.tsx';
import { Checkbox, Field, Input } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { isNameInUse, stateNameFault } from '../answers.ts';
import { change, closeDnaDialog, useEditor } from '../store.ts';

const roleNames: Record<OccurrenceRole, string> = {
  route: 'a route',
  state: 'the state',
  trigger: 'a trigger',
  incoming: 'in a message that it gets',
  outgoing: 'in what it sends or logs',
  field: "a field's name",
  other: 'maybe not the state',
};

interface RenameDialogProps {
  plan: MergePlan;
  preview: MergePreview;
  strands: string[];
  state: string;
  initial?: string;
}

/** A tick belongs to the line that was shown, so it lapses if another window changes that line. */
const keyOf = ({ strand, id, before, after }: StateOccurrence) => JSON.stringify([strand, id, before, after]);

/** Shows each place that spells a state's name, and renames those that are ticked. */
export function RenameDialog({ plan, preview, strands, state, initial = state }: RenameDialogProps) {
  const draftId = useEditor((editor) => editor.draft.id);
  const form = useForm(`rename-state:${draftId}:${strands}:${state}:${initial}`, {
    typed: initial,
    choices: {} as Record<string, boolean>,
  });
  const { typed, choices } = form.values;
  const [joinedWith, setJoinedWith] = useState<string>();
  const { data, error, loading } = useQuery(
    () => api.dna.stateOccurrences({ plan, strands, state }),
    [plan, state],
  );
  const occurrences = data ?? [];
  const isTicked = (each: StateOccurrence) => choices[keyOf(each)] ?? each.ticked;
  const name = typed.trim();
  const inUse = name !== state && strands.some((strand) => isNameInUse(preview, strand, name));

  function rename(): void {
    const fault = stateNameFault(name);
    if (fault) throw new ConclaveError('bad_node', fault);
    if (name === state) return;
    change(
      ...strands.map((strand) => {
        const differing = occurrences.filter(
          (each) => each.strand === strand && isTicked(each) !== each.ticked,
        );
        const ticks = Object.fromEntries(differing.map((each) => [each.id, isTicked(each)]));
        return { type: 'renameState', strand, state, value: name, ticks, join: inUse || undefined } as const;
      }),
    );
  }

  return (
    <FormDialog
      title={`Rename the state ${state}`}
      size="large"
      verb="Rename"
      disabled={loading || !data || (inUse && joinedWith !== name)}
      form={form}
      action={rename}
      onClose={closeDnaDialog}
    >
      <Field label="New name">
        <Input className="mono" {...form.bind('typed')} onFocus={({ target }) => target.select()} />
      </Field>
      {inUse && (
        <Notice tone="warning">
          <Checkbox
            label={`The flow already has ${name}. Make ${state} and ${name} one state.`}
            checked={joinedWith === name}
            onChange={(on) => setJoinedWith(on ? name : undefined)}
          />
        </Notice>
      )}
      <ErrorNotice error={error} />
      {!data && !error && <Loading />}
      {data && (
        <p className="muted">
          {occurrences.filter(isTicked).length} of {plural(occurrences.length, 'place')} will change. Routes
          always do. The other ticks are suggestions, since one word can be a state and something else.
        </p>
      )}
      {[...Map.groupBy(occurrences, ({ where }) => where.file)].map(([file, inFile]) => (
        <section key={file} aria-label={file}>
          <h3 className="field-label">{file}</h3>
          <ul className="dna-occurrences card">
            {inFile.map((each) => (
              <li key={each.id} className="row">
                <Checkbox
                  checked={isTicked(each)}
                  disabled={each.role === 'route'}
                  onChange={(on) => form.set({ choices: { ...choices, [keyOf(each)]: on } })}
                  label={
                    <>
                      <span className="dna-line-number muted numeric">{each.where.line}</span>{' '}
                      <span className="mono">
                        {each.before}
                        <mark data-ticked={isTicked(each)}>{(isTicked(each) && name) || state}</mark>
                        {each.after}
                      </span>
                    </>
                  }
                />
                <span className="small muted">{roleNames[each.role]}</span>
              </li>
            ))}
          </ul>
        </section>
      ))}
    </FormDialog>
  );
}
