import type { ReactNode } from 'react';
import { ActionSchema, type GeneShape } from '../../../../model/agents/shape.ts';
import type { OptionChanges } from '../../../../model/dna/plan.ts';
import type { GeneView, MergePreview, StrandView } from '../../../../model/dna/views.ts';
import { listTriggers } from '../../../../protocol/triggers.ts';
import { ChangedElsewhere } from '../../../ui/forms/changed-elsewhere.tsx';
import { Checkbox, Field, Input, Select } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { receiverRouteFault } from '../answers.ts';
import { setShared } from '../edits.ts';
import { change, useEditor } from '../store.ts';
import { groupOf } from './genes.ts';

type SetOptions = (value: OptionChanges) => void;

export function GeneForm({
  gene,
  strand,
  preview,
}: {
  gene: GeneView;
  strand: StrandView;
  preview: MergePreview;
}) {
  // The form shows a choice at once, so that a second click builds on the first before the preview is back.
  const chosen = useEditor(({ plan }) => plan?.genes[gene.key]?.options);
  const shape = withOptions(gene.shape, chosen);
  const set: SetOptions = (value) => change({ type: 'options', gene: gene.key, value });
  const others = preview.strands.filter(({ name }) => !groupOf(preview, gene.key)?.strands.includes(name));
  const isMoved = shape.kind === 'hook' && groupOf(preview, gene.key)?.reordered.includes(shape.direction);
  if (shape.kind === 'upload' || shape.kind === 'download' || shape.kind === 'answer') return null;
  return (
    <div className="dna-form stack">
      {'route' in shape && (
        <TextOption
          label="Route"
          value={shape.route}
          check={(route) =>
            shape.kind === 'receiver' ? receiverRouteFault(preview, strand.name, route) : undefined
          }
          commit={(route) => set({ route })}
        />
      )}
      {'priority' in shape && (
        <TextOption
          label="Priority"
          hint={
            isMoved
              ? 'This chain was put in order by hand. A new priority moves this hook.'
              : 'Lower runs first.'
          }
          value={shape.priority.join(', ')}
          check={(text) =>
            /^(-?\d+([, ]+-?\d+)*)?$/.test(text) ? undefined : 'Give whole numbers, such as 1, 0.'
          }
          commit={(text) => set({ priority: text ? text.split(/[, ]+/).map(Number) : null })}
        />
      )}
      {shape.kind === 'hook' && others.length > 0 && (
        <Choices label="Also sees the traffic of">
          {others.map(({ name }) => (
            <Checkbox
              key={name}
              label={name}
              checked={gene.sharedWith.includes(name)}
              onChange={(on) => setShared(gene, [name], on)}
            />
          ))}
        </Choices>
      )}
      {shape.kind === 'sender' && <SenderOptions shape={shape} strand={strand} set={set} />}
    </div>
  );
}

function withOptions(shape: GeneShape, options: OptionChanges = {}): GeneShape {
  const given = Object.entries(options).map(([name, value]) => [
    name,
    value ?? (name === 'priority' ? [] : undefined),
  ]);
  return { ...shape, ...Object.fromEntries(given) };
}

function SenderOptions({
  shape,
  strand,
  set,
}: {
  shape: GeneShape & { kind: 'sender' };
  strand: StrandView;
  set: SetOptions;
}) {
  const { onActions = [], onTriggers = [], runWhile } = shape;
  const triggers = [...new Set([...listTriggers(strand.triggers).map(({ name }) => name), ...onTriggers])];
  return (
    <>
      {strand.flow && (
        <Filter
          label="On actions"
          all={ActionSchema.options}
          chosen={onActions}
          commit={(onActions) => set({ onActions })}
        />
      )}
      {triggers.length > 0 && (
        <Filter
          label="On triggers"
          all={triggers}
          chosen={onTriggers}
          commit={(onTriggers) => set({ onTriggers })}
        />
      )}
      <div className="row">
        <TextOption
          label="Every (seconds)"
          value={String(shape.every ?? '')}
          check={(text) =>
            text === '' || (Number(text) > 0 && Number.isFinite(Number(text)))
              ? undefined
              : 'Give a number above 0.'
          }
          commit={(text) => set({ every: text ? Number(text) : null })}
        />
        <TextOption
          label="Run while"
          value={String(runWhile ?? '')}
          commit={(text) => set({ runWhile: parseGuard(text) })}
        />
      </div>
      <Checkbox
        label="Returns a list of messages"
        checked={shape.multi ?? false}
        onChange={(on) => set({ multi: on || null })}
      />
      <Field label="Event data">
        <Select
          value={shape.useData ? (shape.dataMode ?? 'live') : 'none'}
          options={[
            { value: 'none', label: 'Not used' },
            { value: 'live', label: 'Live' },
            { value: 'snapshot', label: 'Snapshot' },
          ]}
          onChange={(mode) =>
            set(
              mode === 'none'
                ? { useData: null, dataMode: null, whenData: null }
                : { useData: true, dataMode: mode },
            )
          }
        />
      </Field>
      {shape.useData && (
        <TextOption
          label="Only when"
          hint="A function of the data."
          value={shape.whenData ?? ''}
          commit={(text) => set({ whenData: text || null })}
        />
      )}
    </>
  );
}

function parseGuard(text: string): OptionChanges['runWhile'] {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  return text || null;
}

interface FilterProps<Name extends string> {
  label: string;
  all: readonly Name[];
  chosen: Name[];
  commit(chosen: Name[] | null): void;
}

function Filter<Name extends string>({ label, all, chosen, commit }: FilterProps<Name>) {
  function toggle(name: Name, on: boolean): void {
    // The names keep the order of `all`, so that the order of the clicks does not change the result.
    const next = all.filter((each) => (each === name ? on : chosen.includes(each)));
    commit(next.length > 0 ? next : null);
  }
  return (
    <Choices label={label}>
      {all.map((name) => (
        <Checkbox
          key={name}
          label={name}
          checked={chosen.includes(name)}
          onChange={(on) => toggle(name, on)}
        />
      ))}
    </Choices>
  );
}

function Choices({ label, children }: { label: string; children: ReactNode }) {
  return (
    <fieldset className="dna-choices">
      <legend className="field-label">{label}</legend>
      <div className="row wrap">{children}</div>
    </fieldset>
  );
}

interface TextOptionProps {
  label: string;
  hint?: string;
  placeholder?: string;
  value: string;
  check?(text: string): string | undefined;
  commit(text: string): void;
}

/** Takes effect on Enter or on leaving, since half a route would redraw the graph with each key. */
export function TextOption({ label, hint, placeholder, value, check, commit }: TextOptionProps) {
  const subject = useEditor(({ draft, picked }) => `${draft.id}:${picked}`);
  const form = useForm(`gene:${subject}:${label}`, { text: value });
  const text = form.values.text.trim();
  const error = form.dirty ? check?.(text) : undefined;
  function finish(): void {
    if (!form.dirty || error || form.conflicts.length > 0) return;
    if (text !== value) commit(text);
    form.reset();
  }
  return (
    <div className="stack">
      <Field label={label} hint={form.restored ? 'Not applied yet. Press Enter.' : hint} error={error}>
        <Input
          className="mono"
          placeholder={placeholder}
          {...form.bind('text')}
          aria-invalid={Boolean(error)}
          onBlur={finish}
          onKeyDown={({ key }) => {
            if (key === 'Enter') finish();
            if (key === 'Escape') form.reset();
          }}
        />
      </Field>
      <ChangedElsewhere form={form} subject={label} />
    </div>
  );
}
