import type { FlowActivity } from '../../../model/debugger/activity.ts';
import { type FlowModel, geneId, stateId } from './model.ts';
import { unreachableStates } from './reach.ts';

/** What is true of one node now. It changes the node's style, and never its place or size. */
export interface NodeMark {
  /** How many keys are in this state. */
  occupied?: number;
  proposed?: boolean;
  unreachable?: boolean;
  /** A receiver's events, or any other gene's calls. */
  count?: number;
  errors?: number;
  /** A receiver that has had messages to act on, and never has. */
  unused?: boolean;
  /** It acted on the latest message, or on the selected one. */
  taken?: boolean;
  breakpoint?: boolean;
  /** The agent is paused just before it. */
  held?: boolean;
}

export function marksOf(model: FlowModel, activity?: FlowActivity): Map<string, NodeMark> {
  const marks = new Map([...model.nodes.keys()].map((id): [string, NodeMark] => [id, {}]));
  const mark = (id: string, change: NodeMark) => Object.assign(marks.get(id) ?? {}, change);
  const seen = new Set(activity?.seen.map(({ strand, state }) => stateId(strand, state)));
  for (const id of unreachableStates(model, seen)) mark(id, { unreachable: true });
  if (!activity) return marks;

  for (const { strand, state, count } of activity.occupied) mark(stateId(strand, state), { occupied: count });
  for (const { strand, state } of activity.proposed) mark(stateId(strand, state), { proposed: true });
  for (const { strand, gene } of activity.taken) mark(geneId(strand, gene), { taken: true });
  for (const { strand, gene, calls, move, stay, test, errors } of activity.counts) {
    const id = geneId(strand, gene);
    // In a flow, a receiver is called for every message in its state, and takes its route only with an event.
    const node = model.nodes.get(id);
    mark(id, { count: node?.kind === 'receiver' && node.route ? move + stay + test : calls, errors });
  }
  const receivers = [...model.nodes.values()].filter(({ kind }) => kind === 'receiver');
  if (receivers.some(({ id }) => marks.get(id)?.count)) {
    for (const { id } of receivers) mark(id, { unused: !marks.get(id)?.count });
  }
  return marks;
}
