import {
  Bookmark,
  ChevronLeft,
  ChevronRight,
  Eye,
  GitBranch,
  Info,
  Mail,
  MessageSquareText,
} from 'lucide-react';
import { useEffect, useRef } from 'react';
import { formatDuration } from '../../../../base/format.ts';
import {
  describeCost,
  describeTokens,
  formatTokens,
  labelCost,
  tokensIn,
} from '../../../../model/loom/figures.ts';
import { api } from '../../../app/api.ts';
import { services } from '../../../app/services.ts';
import { Badge } from '../../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { saveFile } from '../../../ui/transfer.ts';
import { showCause, toggleBookmark } from '../actions.ts';
import { NodeIcon, Scripted } from '../badges.tsx';
import { follow, inspect, openLoomDialog, useLoom } from '../store.ts';
import { continuationsOf, type TreeNode, titleOf } from '../tree/tree.ts';
import { useParts } from '../use-entries.ts';
import { EndingBody, IntentBody, TurnBody } from './bodies.tsx';
import { AfterTurn, Speaker } from './speakers.tsx';
import { Prose } from './value.tsx';

interface CardProps {
  node: TreeNode;
  /** As in a comparison: without its tools. */
  bare?: boolean;
  /** The conversation goes on into one of its children, which ran before its ending. */
  unended?: boolean;
}

/** One node of a conversation, in full. */
export function Card({ node, bare, unended }: CardProps) {
  const parts = useParts(node.entryIds);
  const { totals, traceId } = node;
  const figures = [
    formatDuration(node.durationMs),
    tokensIn(totals) > 0 && `${formatTokens(totals)} tokens`,
    labelCost(totals),
  ];

  const head = useRef<HTMLElement>(null);
  const picked = useLoom((state) => !bare && state.picked === node.id);
  const loaded = node.kind in parts || 'utterance' in parts;
  useEffect(() => {
    if (picked && loaded) head.current?.scrollIntoView({ block: 'nearest' });
  }, [picked, loaded]);

  async function saveWhole(): Promise<void> {
    const whole = await api.loom.entries({ ids: node.entryIds, whole: true });
    const entries = whole.map(({ value }) => value);
    saveFile('turn.json', JSON.stringify(entries, null, 2));
  }

  return (
    <article className="loom-card" data-kind={node.kind} aria-label={titleOf(node)}>
      <header ref={head} className="row small">
        <NodeIcon node={node} />
        <button type="button" className="loom-card-title" onClick={() => inspect(node)}>
          {titleOf(node)}
        </button>
        {node.scripted && <Scripted />}
        <Speaker node={node} />
        <span
          className="loom-card-figures grow truncate muted numeric"
          title={node.kind === 'turn' ? `${describeTokens(totals)}. ${describeCost(totals)}.` : undefined}
        >
          {node.kind === 'turn' && [!node.scripted && node.model, ...figures].filter(Boolean).join(' · ')}
        </span>
        {!bare && traceId && (
          <IconButton
            small
            icon={Mail}
            label="Show the message that caused this"
            onClick={() => showCause(traceId)}
          />
        )}
        {!bare && <Tools node={node} />}
      </header>
      <ErrorNotice error={parts.error} />
      {node.kind === 'intent' && <IntentBody parts={parts} node={node} />}
      {node.kind === 'turn' && <TurnBody parts={parts} node={node} />}
      {parts.fold && (
        <details>
          <summary className="muted">
            From here the model sees a summary in place of the earlier turns
          </summary>
          <Prose text={parts.fold.summary} />
        </details>
      )}
      {parts.end && !unended && <EndingBody ending={parts.end.ending} said={parts.utterance?.reply.text} />}
      <AfterTurn node={node} />
      {parts.clipped && (
        <Notice
          actions={
            <Button small onClick={saveWhole}>
              Save it whole
            </Button>
          }
        >
          A very long value is cut short here.
        </Notice>
      )}
    </article>
  );
}

function Tools({ node }: { node: TreeNode }) {
  const mark = useLoom(({ marks }) => marks[node.id]);
  const hasSource = useLoom(({ thread }) => Boolean(thread?.agent));
  return (
    <span className="loom-tools">
      {mark?.reward !== undefined && <Badge tone="accent">Reward {mark.reward}</Badge>}
      <Siblings node={node} />
      {node.kind === 'turn' && (
        <>
          <IconButton
            small
            icon={Eye}
            label="What the model was sent"
            onClick={() => openLoomDialog({ type: 'sent', node })}
          />
          {hasSource && (
            <IconButton
              small
              icon={MessageSquareText}
              label="Open the prompt that made it"
              onClick={() => services.showPrompt(node.id)}
            />
          )}
          <IconButton
            small
            icon={Bookmark}
            label="Bookmark"
            pressed={!!mark?.bookmarked}
            onClick={() => toggleBookmark(node)}
          />
          <IconButton small icon={Info} label="Details and reward" onClick={() => inspect(node)} />
        </>
      )}
      {node.kind !== 'fold' && (
        <IconButton
          small
          icon={GitBranch}
          label="Fork from here"
          onClick={() => openLoomDialog({ type: 'fork', node })}
        />
      )}
    </span>
  );
}

function Siblings({ node }: { node: TreeNode }) {
  const ways = continuationsOf(
    useLoom((state) => state.tree),
    node.parent,
  );
  const threadId = useLoom((state) => state.threadId);
  const index = ways.indexOf(node);
  if (index < 0 || ways.length < 2) return null;
  const step = (by: number) => () => follow(ways.at((index + by) % ways.length)?.branch.id ?? '', threadId);
  return (
    <span className="loom-siblings muted numeric">
      <IconButton small icon={ChevronLeft} label="Previous branch" onClick={step(-1)} />
      {index + 1} of {ways.length}
      <IconButton small icon={ChevronRight} label="Next branch" onClick={step(1)} />
    </span>
  );
}
