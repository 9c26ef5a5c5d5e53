// The parts of a thread that only a fork of a recorded turn has.

import { Play } from 'lucide-react';
import { plural } from '../../../../base/format.ts';
import { printable } from '../../../../base/printable.ts';
import { describeChange } from '../../../../model/loom/briefs.ts';
import type { ForkChange } from '../../../../model/loom/entries.ts';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import { ResultField } from '../result-field.tsx';
import { showForks } from '../store.ts';
import type { TreeNode } from '../tree/tree.ts';
import { Prose, ValueView } from './value.tsx';

/** What the user changed. Another message is shown as the fork's intent. */
export function ForkChangeView({ change }: { change: ForkChange }) {
  const { system, results = [] } = change;
  return (
    <>
      <p className="muted small">{describeChange(change)}.</p>
      {system && (
        <details open>
          <summary className="muted small">System prompt</summary>
          <Prose text={system.to || '(none)'} />
        </details>
      )}
      {results.map(({ id, gate, to }, index) => (
        <details key={`${id} ${index}`} open>
          <summary className="muted small">Result of {printable(gate)}</summary>
          <ValueView value={to} />
        </details>
      ))}
    </>
  );
}

export function RerunDifferences({ differences }: { differences: string[] }) {
  return (
    <Notice tone="warning">
      <p>Up to this turn, {plural(differences.length, 'request')} differed from the recording.</p>
      <details>
        <summary className="small">Show how</summary>
        {differences.map((diff, index) => (
          <ValueView key={index} value={diff} language="diff" lines={30} />
        ))}
      </details>
    </Notice>
  );
}

/** Takes the results that a fork's last turn waits for. */
export function AwaitedResults({ node }: { node: TreeNode }) {
  const { data: offer, error } = useQuery(() => api.loom.forkOffer({ id: node.id }), [node.id]);
  const form = useForm<{ results: Record<string, string> }>(`results:${node.id}`, { results: {} });
  const { results } = form.values;
  // The calls that have recorded results are shown only when there is no other, as after a host that was killed.
  const calls = offer?.unanswered.length ? offer.unanswered : (offer?.results ?? []);
  const textFor = (id: string) => results[id] ?? offer?.results.find((each) => each.id === id)?.text ?? '';
  const send = useAction(() =>
    form.submit(async () => {
      const given = Object.fromEntries(calls.map(({ id }) => [id, textFor(id)]));
      await showForks(await api.loom.fork({ from: node.id, results: given }), node);
    }),
  );
  if (!offer?.isWaiting) return <ErrorNotice error={error} />;
  return (
    <div className="loom-composer stack">
      <ErrorNotice error={send.error} />
      {calls.map(({ id, ...call }) => (
        <ResultField
          key={id}
          call={call}
          rows={1}
          value={textFor(id)}
          onChange={(text) => form.set({ results: { ...results, [id]: text } })}
        />
      ))}
      <div className="row">
        <span className="grow muted small">
          {offer.unanswered.length > 0 && 'No result was recorded for this, and no tool runs here. Type one.'}
        </span>
        <Button variant="primary" icon={Play} busy={send.busy} onClick={() => send.run()}>
          Go on
        </Button>
      </div>
    </div>
  );
}
