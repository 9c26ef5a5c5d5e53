import { formatDuration } from '../../../../base/format.ts';
import type { Ending as EndingInfo, Retry } from '../../../../model/loom/entries.ts';
import { reviewApprovals, useApprovals } from '../../../shared/approvals.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { StatusBadge } from '../badges.tsx';
import type { TreeNode } from '../tree/tree.ts';
import { type Parts, useParts } from '../use-entries.ts';
import { CallCard } from './calls.tsx';
import { ForkChangeView, RerunDifferences } from './fork-change.tsx';
import { Images } from './images.tsx';
import { KeepChange } from './keep-change.tsx';
import { RecordedExtras, RecordedLead, RecordedText } from './recorded.tsx';
import { BeforeTurn } from './speakers.tsx';
import { Prose, ValueView } from './value.tsx';

interface BodyProps {
  parts: Parts;
  node: TreeNode;
}

export function IntentBody({ parts: { identity, amendment, intent }, node }: BodyProps) {
  const before = useParts(
    node.parent && identity?.origin.type === 'fork' && !identity.change
      ? node.parent.entryIds.concat(node.parent.branch.identityId)
      : [],
  );
  const system = identity?.change ? undefined : identity?.identity.system;
  const differs = before.identity !== undefined && before.identity.identity.system !== system;
  const changed = (identity?.change ? undefined : amendment)?.gates.filter(({ id, value }) => {
    const original = before.observation?.gates.find((record) => record.id === id);
    return JSON.stringify(original?.value) !== JSON.stringify(value);
  });
  return (
    <>
      {identity?.codeChanged && (
        <Notice tone="warning">
          {identity.agent}'s code had changed since the original ran. This fork ran the newer code.
        </Notice>
      )}
      {identity?.change && <ForkChangeView change={identity.change} />}
      {(differs || (system && !before.identity)) && (
        <details open={differs}>
          <summary className="muted small">
            {differs ? 'With another system prompt' : 'System prompt'}
          </summary>
          <Prose text={system || '(none)'} />
        </details>
      )}
      {identity && <KeepChange node={node} identity={identity} newPrompt={differs} />}
      {identity?.context !== undefined && (
        <details>
          <summary className="muted small">Context from its parent</summary>
          <ValueView value={identity.context} />
        </details>
      )}
      {changed && changed.length > 0 && <p className="muted small">With another result:</p>}
      {changed?.map((record) => (
        <CallCard key={record.id} call={record} observed={amendment} />
      ))}
      {intent?.text !== undefined ? (
        <div className="loom-intent">
          <Prose text={intent.text} lines={20} />
          <Images urls={intent.images ?? []} label="An image sent with the input" />
        </div>
      ) : (
        intent && !identity?.change && <p className="muted small">Goes on with what it was asked.</p>
      )}
    </>
  );
}

export function TurnBody({ parts: { utterance, observation, end }, node }: BodyProps) {
  if (!utterance) return <p className="muted truncate">{node.line}</p>;
  const { reply, retries = [], details } = utterance;
  // A `done` that worked is shown as the answer.
  const calls = reply.calls.filter(
    ({ id, gate }) =>
      gate !== 'done' ||
      end?.ending.status !== 'completed' ||
      !observation?.gates.some((record) => record.id === id && !record.error),
  );
  return (
    <>
      {retries.map((retry) => (
        <RetryNotice key={retry.at} retry={retry} />
      ))}
      {details?.differences && <RerunDifferences differences={details.differences} />}
      <BeforeTurn node={node} />
      {details && <RecordedLead turnId={utterance.id} details={details} />}
      {reply.thinking && (
        <details>
          <summary className="muted small">Thinking</summary>
          <Prose text={reply.thinking} />
        </details>
      )}
      {reply.text &&
        (node.branch.recorded ? <RecordedText text={reply.text} /> : <Prose text={reply.text} />)}
      {reply.stop === 'length' && <Notice tone="warning">The reply was cut off at its token limit.</Notice>}
      {reply.stop === 'refusal' && <Notice tone="warning">The model refused.</Notice>}
      {calls.map((call) => (
        <CallCard key={call.id} call={call} observed={observation} offspring={node.offshoots} turn={node} />
      ))}
      {details && <RecordedExtras details={details} />}
      {node.open && <AwaitedApproval turnId={node.id} />}
      {observation?.nudge && <Notice>The model was told: {observation.nudge}</Notice>}
    </>
  );
}

function AwaitedApproval({ turnId }: { turnId: string }) {
  const approval = useApprovals(({ waiting }) => waiting.find((each) => each.turnId === turnId));
  const review = (
    <Button small onClick={() => reviewApprovals(approval?.id)}>
      Review
    </Button>
  );
  return (
    approval && (
      <Notice tone="warning" actions={review}>
        The run is waiting for you to allow or deny <code>{approval.call.gate}</code>.
      </Notice>
    )
  );
}

export function RetryNotice({ retry: { error, waitMs } }: { retry: Retry }) {
  return (
    <Notice tone="warning">
      Retry after {formatDuration(waitMs)}: {error.message}
    </Notice>
  );
}

/** `said` is the turn's own text, which an answer need not repeat. */
export function EndingBody({ ending, said }: { ending: EndingInfo; said?: string }) {
  if (ending.status === 'failed') return <ErrorNotice error={ending.error} />;
  if (ending.status === 'cancelled') return <Notice>Cancelled.</Notice>;
  if (ending.status === 'truncated') {
    return (
      <Notice tone="warning">
        <p>
          Stopped by the limit <code>{ending.ward}</code>.
        </p>
        <details>
          <summary className="small">What it had done last</summary>
          <ValueView value={ending.summary} />
        </details>
      </Notice>
    );
  }
  const { value } = ending;
  if (value === said) return null;
  return (
    <div className="loom-answer">
      <StatusBadge status="completed" />
      {typeof value === 'string' ? <Prose text={value} /> : <ValueView value={value} lines={30} />}
    </div>
  );
}
