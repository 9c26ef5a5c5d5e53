import { FolderPlus, Play, SendHorizontal } from 'lucide-react';
import { api } from '../../../app/api.ts';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { TextArea } from '../../../ui/forms/form.tsx';
import { onEnter } from '../../../ui/forms/submit.ts';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import { statusOf } from '../badges.tsx';
import { describeReach } from '../reach.ts';
import { follow, openLoomDialog, useLoom } from '../store.ts';
import type { TreeNode } from '../tree/tree.ts';
import { useParts } from '../use-entries.ts';
import { AwaitedResults } from './fork-change.tsx';

/** Continues a cast with another intent, and resumes an agent's run that was cut off. */
export function Composer({ node }: { node: TreeNode }) {
  const { branch } = node;
  const { identity } = useParts([branch.identityId]);
  const status = useLoom(({ running }) => statusOf(branch, running));
  const form = useForm(`intent:${branch.id}`, { text: '' });
  const { text } = form.values;
  const send = useAction((intent?: string) => {
    const run = async () => follow(await api.loom.resume({ entityId: branch.id, intent }));
    return intent ? form.submit(run) : run();
  });
  if (identity?.change?.way === 'again' && status === 'unfinished' && node.open)
    return <AwaitedResults key={node.id} node={node} />;
  if (!identity || identity.depth > 0) return null;

  // Only a cast takes another intent here. To add to an agent's thread, the user forks it.
  const spec = identity.agent ? undefined : identity.spec;
  const cutOff = status === 'unfinished' && (spec || identity.cantrip);
  const ready = text.trim() !== '' && status !== 'running' && !send.busy;
  const resume = (
    <Button small icon={Play} busy={send.busy} onClick={() => send.run()}>
      Resume
    </Button>
  );
  const stoppedShort = spec && (status === 'failed' || status === 'truncated' || status === 'cancelled');
  const reach = spec && describeReach(spec);
  if (!spec && !cutOff) return null;
  return (
    <div className="loom-composer stack">
      <ErrorNotice error={send.error} />
      {cutOff && <Notice actions={resume}>Its process ended before this run did.</Notice>}
      {reach && <p className="muted small">{reach}</p>}
      {spec && (
        <div className="row">
          <TextArea
            className="grow"
            rows={1}
            aria-label="Next input"
            placeholder="Say something more…"
            {...form.bind('text')}
            onKeyDown={onEnter(() => ready && send.run(text))}
          />
          {stoppedShort && !text && (
            <Button icon={Play} busy={send.busy} onClick={() => send.run()}>
              {status === 'failed' ? 'Try again' : 'Go on'}
            </Button>
          )}
          <IconButton
            icon={SendHorizontal}
            label="Send"
            shortcut="Enter"
            disabled={!ready}
            onClick={() => send.run(text)}
          />
          <IconButton
            icon={FolderPlus}
            label="Save as an agent"
            onClick={() => openLoomDialog({ type: 'save', spec: { ...spec, identity: identity.identity } })}
          />
        </div>
      )}
    </div>
  );
}
