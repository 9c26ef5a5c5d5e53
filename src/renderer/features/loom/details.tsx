import './loom.css';
import { Bookmark, Copy, Eye, GitBranch, Mail, Waypoints } from 'lucide-react';
import { useMemo } from 'react';
import { formatDate, formatDuration, plural } from '../../../base/format.ts';
import { describeCost, describeTokens, tokensIn } from '../../../model/loom/figures.ts';
import { requestOfTrace } from '../../../model/requests/ids.ts';
import { api } from '../../app/api.ts';
import { showView, useNavigation } from '../../app/navigation.ts';
import { services } from '../../app/services.ts';
import { Badge } from '../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { attempt } from '../../ui/feedback/toast.tsx';
import { Input } from '../../ui/forms/form.tsx';
import { Facts, Section } from '../../ui/section.tsx';
import { copyText } from '../../ui/transfer.ts';
import { showCause, toggleBookmark } from './actions.ts';
import { Author, Scripted, StatusBadge, statusOf } from './badges.tsx';
import { mediums } from './mediums.ts';
import { openLoomDialog, useLoom } from './store.ts';
import { nodeOf, pathTo, summaryOf, type TreeNode, timeOf, titleOf, totalsOf } from './tree/tree.ts';
import { useParts } from './use-entries.ts';

export default function TurnDetails({ id }: { id: string }) {
  const node = useLoom(({ tree }) => nodeOf(tree, id));
  return (
    node && (
      <>
        <NodeFacts node={node} />
        <BranchFacts node={node} />
      </>
    )
  );
}

function NodeFacts({ node }: { node: TreeNode }) {
  const { utterance } = useParts(node.entryIds);
  const mark = useLoom(({ marks }) => marks[node.id]);
  const elsewhere = useNavigation(({ view }) => view !== 'loom');
  const traceId = useMemo(() => pathTo(node).findLast((step) => step.traceId)?.traceId, [node]);
  const isTurn = node.kind === 'turn';
  const actions = (
    <>
      {isTurn && (
        <IconButton
          small
          icon={Bookmark}
          label="Bookmark"
          shortcut="B"
          pressed={!!mark?.bookmarked}
          onClick={() => toggleBookmark(node)}
        />
      )}
      <IconButton small icon={Copy} label="Copy id" onClick={() => copyText(node.id)} />
    </>
  );
  const counted = tokensIn(node.totals) > 0;
  const turnFacts = utterance && {
    Model: node.scripted ? <Scripted /> : `${utterance.model} (${utterance.provider})`,
    Tokens: counted ? describeTokens(node.totals) : 'Not reported',
    Cost: counted && describeCost(node.totals),
    'Model time': formatDuration(node.modelMs),
    'First token': utterance.firstTokenMs !== undefined && formatDuration(utterance.firstTokenMs),
    'Tool time': node.calls.length > 0 && !node.open && formatDuration(node.durationMs - node.modelMs),
    Retries: utterance.retries?.length || undefined,
    Reward: <Reward key={`${node.id} ${mark?.reward}`} id={node.id} reward={mark?.reward} />,
  };
  return (
    <Section title={titleOf(node)} actions={actions}>
      {elsewhere && <p>{summaryOf(node)}</p>}
      <Facts facts={{ Began: formatDate(node.at), ...turnFacts }} />
      <div className="row wrap">
        {elsewhere && (
          <Button small onClick={() => showView('loom')}>
            Open in the loom
          </Button>
        )}
        {node.kind !== 'fold' && (
          <Button small icon={GitBranch} onClick={() => openLoomDialog({ type: 'fork', node })}>
            Fork from here
          </Button>
        )}
        {isTurn && (
          <Button small icon={Eye} onClick={() => openLoomDialog({ type: 'sent', node })}>
            What was sent
          </Button>
        )}
        {traceId && (
          <Button small icon={Mail} onClick={() => showCause(traceId)}>
            The message that caused it
          </Button>
        )}
        {requestOfTrace(traceId) && (
          <Button small icon={Waypoints} onClick={() => services.showRequest(requestOfTrace(traceId))}>
            The whole request
          </Button>
        )}
      </div>
    </Section>
  );
}

function Reward({ id, reward }: { id: string; reward?: number }) {
  function save(field: HTMLInputElement): void {
    const given = field.value === '' ? null : field.valueAsNumber;
    if (field.reportValidity() && given !== (reward ?? null))
      void attempt(() => api.loom.mark({ id, reward: given }));
  }
  return (
    <span className="row">
      <Input
        type="number"
        step="any"
        aria-label="Reward"
        placeholder="None"
        style={{ width: 72 }}
        defaultValue={reward}
        onBlur={(event) => save(event.currentTarget)}
        onKeyDown={(event) => event.key === 'Enter' && save(event.currentTarget)}
      />
      <span className="small muted">Your score, for exports</span>
    </span>
  );
}

function BranchFacts({ node: { branch } }: { node: TreeNode }) {
  const { identity } = useParts([branch.identityId]);
  const status = useLoom(({ running }) => statusOf(branch, running));
  const agent = useLoom(({ thread }) => thread?.agent ?? '');
  const totals = useMemo(() => totalsOf(branch.nodes), [branch]);
  const badges = (names: string[] = []) =>
    names.length > 0 && (
      <span className="loom-badges">
        {names.map((name) => (
          <Badge key={name}>{name}</Badge>
        ))}
      </span>
    );
  const facts = {
    Agent: agent !== '' && <Author agent={agent} />,
    'Name in code': identity?.cantrip,
    'Acts by': identity && identity.medium !== 'conversation' && mediums[identity.medium].label,
    Tools: badges(identity?.gates),
    Limits: badges(Object.entries(identity?.wards ?? {}).map(([ward, limit]) => `${ward} ${limit}`)),
    Size: `${plural(totals.turns, 'turn')}, ${formatDuration(timeOf(branch.nodes))}`,
    Tokens: tokensIn(totals) > 0 && describeTokens(totals),
    Cost: tokensIn(totals) > 0 && describeCost(totals),
  };
  return (
    <Section
      title={branch.origin === 'root' ? 'Branch' : branch.name}
      actions={<StatusBadge status={status} />}
    >
      <Facts facts={facts} />
    </Section>
  );
}
