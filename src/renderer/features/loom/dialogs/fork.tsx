import { plural } from '../../../../base/format.ts';
import { parseJson } from '../../../../base/text.ts';
import type { ModelChoice } from '../../../../model/llm/providers.ts';
import { textOf } from '../../../../model/loom/context.ts';
import type { GateRecord, IdentityEntry } from '../../../../model/loom/entries.ts';
import { whyNotForkable } from '../../../../model/loom/forkable.ts';
import { MAX_FORKS } from '../../../../model/loom/forks.ts';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Dialog, FormDialog } from '../../../ui/dialog.tsx';
import { ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { Field, Input, TextArea } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { describeReach } from '../reach.ts';
import { ResultField } from '../result-field.tsx';
import { closeLoomDialog, showForks } from '../store.ts';
import { parsed } from '../transcript/value.tsx';
import { pathTo, type TreeNode, titleOf } from '../tree/tree.ts';
import { useParts } from '../use-entries.ts';
import { RecordedForkDialog } from './fork-recorded.tsx';
import { ModelFields } from './model-fields.tsx';

/** The gates that are known to change nothing outside the thread. */
const harmless =
  /^(done|echo|read|read_text|repo_files|repo_read|list_dir|search_text|call_entity|call_entity_batch)$/;
const EDITABLE_RESULTS = 10;
const EDITABLE_LENGTH = 100_000;

/** A field that is undefined is as the thread has it. */
interface ForkFields {
  intent?: string;
  system?: string;
  chosen?: ModelChoice;
  results: Record<string, string>;
  times: string;
}

export function ForkDialog({ node }: { node: TreeNode }) {
  const { identity, error } = useParts([node.branch.identityId]);
  if (!identity && !error) return null;
  return identity?.recorded ? <RecordedForkDialog node={node} /> : <EngineForkDialog node={node} />;
}

function EngineForkDialog({ node }: { node: TreeNode }) {
  // The entries are read whole, since an edit to a text that was cut short would drop its end.
  const { data, error } = useQuery(
    () => api.loom.entries({ ids: [node.branch.identityId, ...node.entryIds], whole: true }),
    [node],
  );
  const entries = data?.map(({ value }) => value) ?? [];
  const identity = entries.find((entry) => entry.kind === 'identity');
  const records =
    entries.find((entry) => entry.kind === 'observation')?.gates.slice(0, EDITABLE_RESULTS) ?? [];
  const asked = entries.find((entry) => entry.kind === 'intent')?.text ?? '';

  const root = useParts([(pathTo(node)[0] ?? node).branch.identityId]).identity;
  const { data: codeChanged } = useQuery(() => api.loom.codeChanged({ id: node.id }), [node]);

  const form = useForm<ForkFields>(`fork:${node.id}`, { results: {}, times: '1' });
  const { intent, system, chosen, results, times } = form.values;
  const inherited = identity?.spec?.model ?? {};
  const model = chosen ?? inherited;

  async function fork(): Promise<void> {
    const changed = records.flatMap((record) => {
      const text = results[record.id];
      return text === undefined ? [] : [[record.id, resultIn(record, text)] as const];
    });
    const forks = await api.loom.fork({
      from: node.id,
      intent: (intent ?? asked).trim() || undefined,
      system,
      model: model.provider === inherited.provider && model.model === inherited.model ? undefined : model,
      results: changed.length > 0 ? Object.fromEntries(changed) : undefined,
      times: Number(times),
    });
    await showForks(forks, node);
  }

  const obstacle = identity && whyNotForkable(identity);
  if (obstacle) {
    return (
      <Dialog title="This thread cannot be forked" onClose={closeLoomDialog}>
        <ErrorNotice error={obstacle} />
      </Dialog>
    );
  }

  return (
    <FormDialog
      title={`Fork from ${titleOf(node).toLowerCase()}`}
      verb={Number(times) > 1 ? `Run ${times} forks` : 'Fork'}
      disabled={!identity}
      form={form}
      action={fork}
      onClose={closeLoomDialog}
    >
      <div className="loom-form stack">
        <ErrorNotice error={error} />
        {identity && <Preview node={node} identity={identity} />}
        {codeChanged && (
          <Notice tone="warning">
            {identity?.agent}'s code has changed since this thread ran. The fork runs today's.
          </Notice>
        )}
        <Field
          label={node.kind === 'intent' ? 'Input' : 'Next input'}
          hint={
            node.kind === 'turn' &&
            'What the agent is asked next. Left empty, it goes on with what it was asked.'
          }
        >
          <TextArea rows={2} value={intent ?? asked} onChange={form.bind('intent').onChange} />
        </Field>
        <ModelFields
          value={model}
          agent={identity?.spec ? undefined : identity?.agent}
          unsetLabel={identity?.spec && root?.recorded ? 'Where the call went' : undefined}
          onChange={form.bind('chosen').onChange}
        >
          <Field label="Runs" hint="Repeat it to compare.">
            <Input type="number" required min={1} max={MAX_FORKS} {...form.bind('times')} />
          </Field>
        </ModelFields>
        <details>
          <summary>Change the system prompt</summary>
          <Field label="System prompt">
            <TextArea
              rows={5}
              value={system ?? identity?.identity.system ?? ''}
              onChange={form.bind('system').onChange}
            />
          </Field>
        </details>
        {records.length > 0 && (
          <details>
            <summary>Change a tool's result</summary>
            <div className="stack">
              {records.map((record) => (
                <ResultField
                  key={record.id}
                  call={record}
                  value={results[record.id] ?? editable(record)}
                  onChange={(text) => form.set({ results: { ...results, [record.id]: text } })}
                />
              ))}
            </div>
          </details>
        )}
      </div>
    </FormDialog>
  );
}

function editable({ value, error }: GateRecord): string {
  const text = error ? '' : typeof value === 'object' ? JSON.stringify(value, null, 2) : textOf(value);
  return text.length > EDITABLE_LENGTH ? '' : text;
}

/** A result keeps its type: a text stays a text, and anything else must be JSON. */
function resultIn({ gate, value, error }: GateRecord, text: string) {
  if (error) return parsed(text);
  return typeof value === 'string' ? text : parseJson(text, `Result of ${gate}`);
}

function Preview({ node, identity: { gates, medium, spec } }: { node: TreeNode; identity: IdentityEntry }) {
  const kept = pathTo(node).filter(({ kind }) => kind === 'turn').length;
  const risky = [
    ...gates.filter((gate) => !harmless.test(gate)),
    ...(medium === 'browser' ? ['the browser'] : []),
  ];
  return (
    <Notice tone={risky.length > 0 ? 'warning' : 'neutral'}>
      <p>
        {kept > 0 && `It keeps ${plural(kept, 'turn')}, and runs none of the tools called so far again. `}
        {kept > 0 && medium !== 'conversation' && 'Variables come along. '}
        {medium === 'browser' && 'The page does not. '}
        The original stays as it is.
      </p>
      {risky.length > 0 && (
        <p>From here on it may call {new Intl.ListFormat('en-GB').format(risky)}, with real effects.</p>
      )}
      {spec && <p>{describeReach(spec)}</p>}
    </Notice>
  );
}
