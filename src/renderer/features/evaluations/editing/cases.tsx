import { ListPlus, Maximize2, Plus, Trash2, Upload } from 'lucide-react';
import { type FocusEvent, type KeyboardEvent, useEffect, useRef, useState } from 'react';
import { plural } from '../../../../base/format.ts';
import type { CaseRow, EvaluationOutline } from '../../../../model/evaluation/views.ts';
import { api } from '../../../app/api.ts';
import { useStoredValue } from '../../../app/use-query.ts';
import { Badge } from '../../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { EmptyState, ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { attempt, toast } from '../../../ui/feedback/toast.tsx';
import { Input, SearchInput, TextArea } from '../../../ui/forms/form.tsx';
import { submitWith } from '../../../ui/forms/submit.ts';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import { pickFiles, readUpload } from '../../../ui/transfer.ts';
import { openEvaluationDialog, rereadEvaluations, useEvaluations } from '../store.ts';
import { useRowRange, useVirtualRows, VirtualRows } from '../virtual-rows.tsx';
import { blankCase, caseOfFields, fieldsOfCase } from './case-fields.ts';

const ROW_HEIGHT = 34;
/** More than this cannot cross to the host in one message. */
const LARGEST_UPLOAD = 48 * 1024 * 1024;

async function importCases(name: string): Promise<void> {
  const [file] = await pickFiles('.csv,.tsv,.jsonl,.ndjson,.json,.yaml,.yml');
  if (!file) return;
  const hint = 'Put it beside the evaluation’s file, and name it there under `cases`.';
  const base64 = (await readUpload(file, LARGEST_UPLOAD, hint)).toBase64();
  const { added, known } = await api.evaluations.cases.import({ name, fileName: file.name, base64 });
  rereadEvaluations();
  toast(
    `Added ${plural(added, 'case')}${known > 0 ? `, and passed over ${known} that it had already` : ''}.`,
  );
}

/** The cases as a table that is edited in place. Each edit is written to their file at once. */
export function Cases({ name, outline }: { name: string; outline: EvaluationOutline }) {
  const [search, setSearch] = useState('');
  const { range, onScrolledTo } = useRowRange();
  const edits = useEvaluations((state) => state.edits);
  const {
    data: page,
    error,
    reload,
  } = useStoredValue(
    (options) => api.evaluations.cases.page({ name, search, ...range }, options),
    [name, search, range.offset, edits],
  );
  const total = page?.total ?? 0;
  const rows = useVirtualRows(total, ROW_HEIGHT, ROW_HEIGHT, onScrolledTo);
  const importing = useAction(() => importCases(name));
  const columns = outline.fields;
  const added = useRef(false);
  useEffect(() => {
    if (added.current) rows.virtual.scrollToIndex(total - 1);
    added.current = false;
  }, [total, rows.virtual]);

  return (
    <>
      <div className="toolbar">
        <SearchInput label="Search cases" value={search} onChange={setSearch} />
        <span className="small muted mono truncate">{outline.casesFile}</span>
        <Button icon={Upload} busy={importing.busy} onClick={() => importing.run()}>
          Import…
        </Button>
      </div>
      <ErrorNotice banner error={importing.error ?? error} />
      {outline.notes.length > 0 && <Notice banner>{outline.notes.join(' ')}</Notice>}
      <div className="scroll eval-table eval-cases" ref={rows.scroller}>
        <table aria-label="Cases" aria-rowcount={total + 1} style={{ minWidth: 480 + 140 * columns.length }}>
          <thead>
            <tr style={{ height: ROW_HEIGHT }}>
              <th className="eval-number">#</th>
              <th style={{ width: `${200 / (columns.length + 3.4)}%` }}>Input</th>
              <th>Expected</th>
              {columns.map((column) => (
                <th key={column} className="truncate">
                  {column}
                </th>
              ))}
              <th className="eval-row-actions">
                <span className="visually-hidden">Actions</span>
              </th>
            </tr>
          </thead>
          {page && (
            <VirtualRows rows={rows} page={page}>
              {/* An edit to its input gives a case another id, and the row must keep the focus. */}
              {(row, rowIndex) => <Row key={rowIndex} {...{ name, row, columns, rowIndex, reload }} />}
            </VirtualRows>
          )}
        </table>
        {page?.total === 0 && (
          <EmptyState icon={ListPlus} title={outline.cases > 0 ? 'No case matches' : 'No cases yet'}>
            {outline.cases > 0
              ? `The search hides ${plural(outline.cases, 'case')}.`
              : 'Type one below, import a CSV or JSON Lines file, or choose Add as a case on any message, chat answer or thread.'}
          </EmptyState>
        )}
      </div>
      <NewCase
        name={name}
        onAdded={() => {
          added.current = true;
          setSearch('');
        }}
      />
    </>
  );
}

interface RowProps {
  name: string;
  row: CaseRow;
  columns: string[];
  rowIndex: number;
  reload(): Promise<void>;
}

function Row({ name, row, columns, rowIndex, reload }: RowProps) {
  const { id, number, ...before } = row;
  const form = useForm(`case:${name}:${id}`, fieldsOfCase(before, columns));
  const saving = useAction(async () => {
    if (!form.dirty || form.conflicts.length > 0) return;
    await attempt(() =>
      form.submit(async () => {
        await api.evaluations.cases.replace({
          name,
          id,
          before,
          after: caseOfFields(form.values, before, columns),
        });
        await reload();
      }),
    );
  });
  // A row that is scrolled out of view leaves the page without losing the focus first.
  const latest = useRef({ save: saving.run, hasFocus: false });
  latest.current.save = saving.run;
  useEffect(() => () => void (latest.current.hasFocus && latest.current.save()), []);

  function onBlur({ currentTarget, relatedTarget }: FocusEvent): void {
    if (currentTarget.contains(relatedTarget)) return;
    latest.current.hasFocus = false;
    // The case's dialog goes on with the same edits.
    if (useEvaluations.getState().dialog?.type !== 'case') void saving.run();
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.nativeEvent.isComposing) return;
    if (event.key === 'Escape' && form.dirty) form.reset();
    else if (event.key === 'Enter' && !event.shiftKey) void saving.run();
    else return;
    event.preventDefault();
  }

  async function remove(): Promise<void> {
    const { ownId } = await api.evaluations.cases.replace({ name, id, before });
    form.reset();
    rereadEvaluations();
    const run = () => api.evaluations.cases.add({ name, case: before, id: ownId }).then(rereadEvaluations);
    toast(`Case ${number} was removed.`, { label: 'Undo', run });
  }

  const open = () => openEvaluationDialog({ type: 'case', name, row });
  const cell = (field: 'input' | 'target' | `field ${string}`, label: string) => (
    <TextArea
      rows={1}
      wrap="off"
      aria-label={`${label} of case ${number}`}
      {...form.bind(field)}
      onKeyDown={onKeyDown}
    />
  );
  const lines = form.values.input.split('\n').length;
  const more =
    before.inputs.length > 1 ? plural(before.inputs.length, 'turn') : lines > 1 && plural(lines, 'line');
  return (
    <tr
      aria-rowindex={rowIndex}
      style={{ height: ROW_HEIGHT }}
      data-unsaved={form.dirty}
      onFocus={() => Object.assign(latest.current, { hasFocus: true })}
      onBlur={onBlur}
    >
      <td className="eval-number">{number}</td>
      <td>
        <div className="row">
          {cell('input', 'Input')}
          {more && <Badge>{more}</Badge>}
          {form.conflicts.length > 0 && (
            <Button small variant="danger" onClick={open}>
              Changed elsewhere…
            </Button>
          )}
        </div>
      </td>
      <td>{cell('target', 'Expected answer')}</td>
      {columns.map((column) => (
        <td key={column}>{cell(`field ${column}`, column)}</td>
      ))}
      <td className="eval-row-actions">
        <IconButton small icon={Maximize2} label={`Open case ${number}`} onClick={open} />
        <IconButton small icon={Trash2} label={`Remove case ${number}`} onClick={remove} />
      </td>
    </tr>
  );
}

function NewCase({ name, onAdded }: { name: string; onAdded(): void }) {
  const form = useForm(`case:${name}:`, fieldsOfCase(blankCase, []));
  const first = useRef<HTMLInputElement>(null);
  const adding = useAction(() =>
    form.submit(async () => {
      await api.evaluations.cases.add({ name, case: caseOfFields(form.values, blankCase, []) });
      onAdded();
      rereadEvaluations();
      first.current?.focus();
    }),
  );
  return (
    <>
      <ErrorNotice banner error={adding.error} />
      <form className="eval-new-case row" onSubmit={submitWith(adding.run)}>
        <Input
          ref={first}
          aria-label="Input of a new case"
          placeholder="What to ask, in words or JSON"
          {...form.bind('input')}
        />
        <Input
          aria-label="Expected answer of a new case"
          placeholder="The answer that you expect"
          {...form.bind('target')}
        />
        <Button type="submit" icon={Plus} disabled={form.values.input.trim() === ''}>
          Add
        </Button>
        <IconButton
          icon={Maximize2}
          label="Write a long case or a conversation"
          onClick={() => openEvaluationDialog({ type: 'case', name })}
        />
      </form>
    </>
  );
}
