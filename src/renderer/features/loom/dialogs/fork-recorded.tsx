import { plural } from '../../../../base/format.ts';
import { printable } from '../../../../base/printable.ts';
import type { ModelChoice } from '../../../../model/llm/providers.ts';
import { type ForkOffer, MAX_FORKS } from '../../../../model/loom/forks.ts';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Segmented } from '../../../ui/controls/segmented.tsx';
import { Dialog, FormDialog } from '../../../ui/dialog.tsx';
import { ErrorNotice, Notice, Pending } from '../../../ui/feedback/notice.tsx';
import { Field, Input, TextArea } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { ResultField } from '../result-field.tsx';
import { closeLoomDialog, showForks } from '../store.ts';
import { type TreeNode, titleOf } from '../tree/tree.ts';
import { ModelFields } from './model-fields.tsx';

const ways = [
  { value: 'again', label: 'Ask again' },
  { value: 'rerun', label: 'Rerun' },
] as const;

interface ForkFields {
  way: 'again' | 'rerun';
  system: string;
  message: string;
  /** What the user says after the turn. */
  intent: string;
  model: ModelChoice;
  results: Record<string, string>;
  times: string;
}

/** Forks a turn that a program made itself. */
export function RecordedForkDialog({ node }: { node: TreeNode }) {
  const { data: offer, error } = useQuery(() => api.loom.forkOffer({ id: node.id }), [node]);
  const title = `Fork from ${titleOf(node).toLowerCase()}`;
  if (offer) return <ForkForm title={title} node={node} offer={offer} />;
  return (
    <Dialog title={title} onClose={closeLoomDialog}>
      <Pending error={error} />
    </Dialog>
  );
}

function ForkForm({ title, node, offer }: { title: string; node: TreeNode; offer: ForkOffer }) {
  const form = useForm<ForkFields>(`fork-recorded:${node.id}`, {
    way: 'again',
    system: offer.system,
    message: offer.message ?? '',
    intent: '',
    model: {},
    results: {},
    times: '1',
  });
  const { way, model, results, times } = form.values;
  const isRerun = way === 'rerun';
  const mayFollow = !isRerun && node.kind === 'turn' && node.calls.length === 0;
  const intent = (mayFollow && form.values.intent.trim()) || undefined;
  const changed = offer.results.filter(({ id, text }) => (results[id] ?? text) !== text);
  const goesOn = intent !== undefined || changed.some(({ isOwn }) => isOwn);

  async function fork(): Promise<void> {
    const { system, message } = form.changes;
    const forks = await api.loom.fork({
      from: offer.turnId,
      rerun: isRerun,
      system,
      message,
      intent,
      model: model.provider || model.model ? model : undefined,
      results: Object.fromEntries(changed.map(({ id }) => [id, results[id] ?? ''])),
      times: Number(times),
    });
    await showForks(forks, goesOn || node.kind === 'intent' ? node : node.parent);
  }

  return (
    <FormDialog
      title={title}
      verb={Number(times) > 1 ? `Run ${times} forks` : 'Fork'}
      disabled={isRerun && 'refusal' in offer.rerun}
      form={form}
      action={fork}
      onClose={closeLoomDialog}
    >
      <div className="loom-form stack">
        <div className="row">
          <Segmented label="How to fork" options={ways} {...form.bind('way')} />
          <span className="grow" />
          {offer.host && <span className="small muted truncate">Recorded from {printable(offer.host)}</span>}
        </div>
        {isRerun ? <RerunPreview offer={offer} /> : <AgainPreview goesOn={goesOn} />}
        <Field label="System prompt">
          <TextArea rows={3} {...form.bind('system')} />
        </Field>
        {offer.message !== undefined && (
          <Field label="Message">
            <TextArea rows={2} {...form.bind('message')} />
          </Field>
        )}
        {offer.results.map(({ id, text, ...call }) => (
          <ResultField
            key={id}
            call={call}
            value={results[id] ?? text}
            onChange={(value) => form.set({ results: { ...results, [id]: value } })}
          />
        ))}
        <ModelFields
          value={model}
          unsetLabel={offer.needsProvider ? 'Choose one' : 'As recorded'}
          unsetModel={offer.model}
          onChange={form.bind('model').onChange}
        >
          <Field label="Runs">
            <Input type="number" required min={1} max={MAX_FORKS} {...form.bind('times')} />
          </Field>
        </ModelFields>
        {mayFollow && (
          <details open={form.restored && intent !== undefined}>
            <summary>Keep this reply, and say something more</summary>
            <Field label="Next input">
              <TextArea rows={2} {...form.bind('intent')} />
            </Field>
          </details>
        )}
      </div>
    </FormDialog>
  );
}

function AgainPreview({ goesOn }: { goesOn: boolean }) {
  return (
    <Notice>
      {goesOn
        ? "It keeps this turn's reply, and goes on from there."
        : "It sends this turn's request with your changes."}{' '}
      No tool runs: a call gets its recorded result, or one that you type.
    </Notice>
  );
}

function RerunPreview({ offer: { agent, rerun } }: { offer: ForkOffer }) {
  if ('refusal' in rerun) return <ErrorNotice error={rerun.refusal} />;
  const { args, typedLines, messages, asked } = rerun;
  const given = [
    args.length > 0 && 'its arguments',
    typedLines > 0 && `${plural(typedLines, 'typed line')}`,
    messages > 0 && plural(messages, 'message'),
  ].filter((each) => each !== false);
  return (
    <Notice tone="warning">
      <b>Its tools run again, with real effects,</b> also those before this turn. A copy of {agent} is started
      {given.length > 0 && ` with ${new Intl.ListFormat('en').format(given)}`}
      {asked.length > 0 && `, beside ${asked.length > 1 ? 'copies' : 'a copy'} of ${asked.join(', ')}`}. It
      runs today's code, and the recording answers the earlier model calls.
    </Notice>
  );
}
