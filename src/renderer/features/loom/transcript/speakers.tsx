// What a recorded turn shows of its program's own agents and nodes.

import { ArrowRight, ArrowRightLeft, Bot, Box, CornerDownRight, type LucideIcon } from 'lucide-react';
import { formatDuration } from '../../../../base/format.ts';
import type { TimedStep, TurnReference } from '../../../../model/loom/spans.ts';
import { Badge } from '../../../ui/controls/badge.tsx';
import { pick } from '../store.ts';
import type { TreeNode } from '../tree/tree.ts';

export function Speaker({ node: { speaker, notes } }: { node: TreeNode }) {
  return (
    <>
      {speaker && (
        <Badge tone="accent" icon={Bot} title={`Taken by the agent ${speaker}`}>
          {speaker}
        </Badge>
      )}
      {notes?.node && (
        <Badge icon={Box} title={`Taken in the node ${notes.node}`}>
          {notes.node}
        </Badge>
      )}
    </>
  );
}

/** What led to a turn: another thread of its run, nodes that asked no model, or a hand-off. */
export function BeforeTurn({ node: { notes, speaker, handoff, parent } }: { node: TreeNode }) {
  const from = parent?.speaker ? `${parent.speaker} handed off` : 'Handed off';
  return (
    <>
      {notes?.from && <TurnLink icon={CornerDownRight} words="Follows" to={notes.from} />}
      <Nodes steps={notes?.nodesBefore} />
      {handoff && (
        <p className="row small muted">
          <ArrowRightLeft />
          {from} to {speaker ?? 'another agent'}
        </p>
      )}
    </>
  );
}

export function AfterTurn({ node: { notes } }: { node: TreeNode }) {
  return (
    <>
      <Nodes steps={notes?.nodesAfter} />
      {notes?.to && <TurnLink icon={ArrowRight} words="The run goes on with" to={notes.to} />}
    </>
  );
}

/** A graph may loop through thousands of nodes between two model calls. */
const MOST_NODES = 20;

function Nodes({ steps = [] }: { steps?: TimedStep[] }) {
  if (steps.length === 0) return null;
  return (
    <p className="row wrap small muted">
      {steps.length > 1 ? 'Nodes' : 'Node'}
      {steps.slice(0, MOST_NODES).map(({ name, durationMs, error }, index) => (
        <Badge key={index} icon={Box} tone={error ? 'danger' : 'neutral'} title={error}>
          {[name, durationMs !== undefined && formatDuration(durationMs), error && 'failed']
            .filter(Boolean)
            .join(' · ')}
        </Badge>
      ))}
      {steps.length > MOST_NODES && `and ${steps.length - MOST_NODES} more`}
    </p>
  );
}

export function TurnLink({ icon: Icon, words, to }: { icon: LucideIcon; words: string; to: TurnReference }) {
  return (
    <button type="button" className="link row small" onClick={() => pick({ id: to.turnId }, to.threadId)}>
      <Icon />
      {words} {to.name ? `${to.name}, in another thread` : 'another thread'}
    </button>
  );
}
