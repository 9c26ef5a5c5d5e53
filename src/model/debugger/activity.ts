import { z } from 'zod';
import { Breakpoint, type GeneCount, type PauseState, type TraceStep } from './trace.ts';
import type { TrailStep } from './trail.ts';

export interface GeneRef {
  strand: string;
  gene: string;
}

export interface StateRef {
  strand: string;
  state: string;
}

/** What one key is in. An agent with a single state has the null key. */
export interface KeyState {
  strand: string;
  key: string | null;
  nodes: string[];
}

/** What a flow graph shows of one run of an agent, now or at a past moment. */
export interface FlowActivity {
  /** Set when this comes from a recorded run, whose genes may differ from today's. */
  run?: number;
  running: boolean;
  /** `count` is how many keys are in the state. */
  occupied: (StateRef & { count: number })[];
  /** Proposed by the latest message that proposed anything, and not committed. */
  proposed: StateRef[];
  /** Every state that the run has been in. */
  seen: StateRef[];
  /** The keys that changed last, newest first, and how many there are in all. */
  keys: KeyState[];
  keyCount: number;
  counts: GeneCount[];
  /** The genes that acted last. */
  taken: GeneRef[];
  /** Messages that were handled with no trace, because too many came at once. */
  untraced: number;
  /** Too much is happening for an animation to show. */
  busy: boolean;
}

const mostKeys = 200;

/** `states` are oldest first. With `only`, the occupied states are those of that key. */
export function summarizeStates(
  states: Iterable<KeyState>,
  only?: string,
): Pick<FlowActivity, 'occupied' | 'keys' | 'keyCount'> {
  const occupied = new Map<string, FlowActivity['occupied'][number]>();
  const keyed: KeyState[] = [];
  for (const entry of states) {
    const { strand, key, nodes } = entry;
    if (key !== null) keyed.push(entry);
    if (only !== undefined && key !== null && key !== only) continue;
    for (const state of new Set(nodes)) {
      const id = `${strand}\n${state}`;
      occupied.set(id, { strand, state, count: (occupied.get(id)?.count ?? 0) + 1 });
    }
  }
  return { occupied: [...occupied.values()], keys: keyed.slice(-mostKeys).reverse(), keyCount: keyed.length };
}

/** The genes of a trace that returned an event, took an ask or sent something. */
export function actors(steps: readonly TrailStep[]): string[] {
  const acting = steps.flatMap((step) =>
    step.type === 'sent' ||
    (step.type === 'answer' && step.result === 'called') ||
    (step.type === 'receiver' && ['move', 'stay', 'test'].includes(step.result))
      ? step.gene
      : [],
  );
  return [...new Set(acting)];
}

/** What a trace proposed and the agent is not in at its end. */
export function uncommitted(steps: readonly TraceStep[]): string[] {
  const nodesOf = (step?: TraceStep) =>
    step && 'states' in step ? step.states.flatMap(({ nodes }) => nodes) : [];
  const held = nodesOf(steps.findLast(({ type }) => type === 'state' || type === 'committed'));
  const proposed = steps.filter(({ type }) => type === 'proposed').flatMap(nodesOf);
  return [...new Set(proposed)].filter((state) => !held.includes(state));
}

export const noActivity: FlowActivity = {
  running: false,
  ...summarizeStates([]),
  proposed: [],
  seen: [],
  counts: [],
  taken: [],
  untraced: 0,
  busy: false,
};

export const AgentBreakpoint = z.intersection(
  Breakpoint,
  z.object({ agent: z.string(), enabled: z.boolean().default(true) }),
);
export type AgentBreakpoint = z.infer<typeof AgentBreakpoint>;

export function describeBreakpoint(breakpoint: Breakpoint): string {
  if (breakpoint.type === 'gene') return `before ${breakpoint.gene}`;
  if (breakpoint.type === 'state') return `in state ${breakpoint.state}`;
  return breakpoint.filter.trim() ? `on messages like ${breakpoint.filter}` : 'on every message';
}

export interface PausedAgent extends Pick<PauseState, 'breakpoint' | 'held' | 'waiting'> {
  agent: string;
  /** The first few of the waiting messages. */
  next: { sender: string; preview: string }[];
}

export interface DebuggerStatus {
  tracing: boolean;
  breakpoints: AgentBreakpoint[];
  paused: PausedAgent[];
  /** The agents whose traces are being sampled right now. */
  sampled: string[];
}

/** One call of a gene. */
export interface GeneCall {
  messageId: number;
  at: number;
  sender: string;
  /** The start of the message that the gene was called for or, for a sender, of what it sent. */
  preview: string;
  result: string;
}

/** Who talked to whom, over the latest messages. */
export interface PeerNetwork {
  /** How many messages this covers. */
  messages: number;
  peers: { name: string; sent: number }[];
  /** A message counts when its `to` names the target, or the target acted on it. */
  links: { source: string; target: string; count: number; lastId: number }[];
}

/** A range of messages, and who sent some that are spread evenly over it. */
export interface MessageTimeline {
  firstId: number;
  lastId: number;
  senders: string[];
}
