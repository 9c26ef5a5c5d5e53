// What a program's spans add to its turns. A span ends after its children and may come late, whereas the loom never
// changes an entry, so spans are kept apart and laid over the turns when those are read.

import { argumentLine } from './briefs.ts';
import type { Call } from './entries.ts';

/** A `node` is a step of a graph or a workflow. */
export type SpanKind = 'agent' | 'node' | 'tool' | 'handoff' | 'model' | 'other';

/** As much of a span as is stored. Prompts and replies are in the turns. */
export interface Span {
  trace: string;
  id: string;
  parent?: string;
  kind: SpanKind;
  /** Of a hand-off, the agent that takes over. It is empty for an agent that has no name. */
  name: string;
  at: number;
  endedAt?: number;
  /** Set until it ends, or its process does. */
  running?: boolean;
  error?: string;
  /** The agent that it says it belongs to. */
  speaker?: string;
  /** Of a tool: the model's id for the call, and the start of its arguments' values. */
  callId?: string;
  args?: string;
  /** Of a node: which round of its graph ran it. */
  step?: number;
}

/** Says that a turn is a span's call, or was made within that span. */
export interface SpanLink {
  trace: string;
  span: string;
  turnId: string;
}

export interface LinkedTurn extends SpanLink {
  threadId: string;
  at: number;
  calls: Call[];
}

/** One run of a tool or a node. It has no `durationMs` until it ends. */
export interface TimedStep {
  name: string;
  at: number;
  durationMs?: number;
  error?: string;
}

/** Another turn of the same trace, and the agent or node that took it. */
export interface TurnReference {
  turnId: string;
  threadId: string;
  name?: string;
}

export interface TurnNotes {
  speaker?: string;
  node?: string;
  /** By the id of the call. `agents` has the first turn of each agent that the tool ran. */
  tools: Record<string, TimedStep & { isHandoff?: boolean; agents?: TurnReference[] }>;
  /** The nodes that asked no model: before a trace's first turn, and after the turn that they follow. */
  nodesBefore?: TimedStep[];
  nodesAfter?: TimedStep[];
  /** Set where the trace comes from, or goes on in, another thread. */
  from?: TurnReference;
  to?: TurnReference;
}

/** The tools by which Pydantic AI and Google's ADK take a structured result. No program runs them. */
export const isResultTool = (name: string): boolean => /^(?:final_result|set_model_response$)/.test(name);

/** The frameworks that hand a conversation over all name the tool for it so. */
export const isHandoffTool = (name: string): boolean => /^transfer_(?:back_)?to_./.test(name);

/** Gives a function from a span to that span and its ancestors, the nearest first. */
export function ancestry(spans: readonly Span[]): (span: Span | undefined) => Span[] {
  const byId = new Map(spans.map((span) => [span.trace + span.id, span]));
  return (span) => {
    // A faulty sender could make two spans each other's parent.
    const line = new Set<Span>();
    for (let step = span; step && !line.has(step); step = byId.get(step.trace + step.parent)) line.add(step);
    return [...line];
  };
}

/** The notes of each linked turn, by its id. `spans` are whole traces, in the order in which they began. */
export function notesOf(spans: readonly Span[], links: readonly LinkedTurn[]): Record<string, TurnNotes> {
  const traces = Map.groupBy(spans, ({ trace }) => trace);
  const notes: Record<string, TurnNotes> = {};
  for (const [trace, own] of Map.groupBy(links, ({ trace }) => trace)) {
    // Two instrumentors may each put a turn in a trace of their own, and only one of them knows its agent.
    for (const { turnId, notes: added } of readTrace(traces.get(trace) ?? [], own)) {
      const known = Object.entries(notes[turnId] ?? {}).filter(([, value]) => value !== undefined);
      const tools = { ...added.tools, ...notes[turnId]?.tools };
      notes[turnId] = { ...added, ...Object.fromEntries(known), tools };
    }
  }
  return notes;
}

interface TracedTurn extends LinkedTurn {
  within: Span[];
  notes: TurnNotes;
}

const nearest = (line: Span[], kind: SpanKind) => line.find((span) => span.kind === kind);

function readTrace(spans: Span[], links: LinkedTurn[]): TracedTurn[] {
  const lineOf = ancestry(spans);
  const byId = new Map(spans.map((span) => [span.id, span]));
  const placed = links.map((link) => {
    const within = lineOf(byId.get(link.span));
    const speaker = within
      .map((span) => (span.kind === 'agent' ? span.name : span.speaker))
      .find((name) => name !== undefined);
    const notes = { speaker: speaker || undefined, node: nearest(within, 'node')?.name, tools: {} };
    return { ...link, at: nearest(within, 'model')?.at ?? link.at, within, notes };
  });
  // A turn may be linked to several spans, and the most deeply nested is the most specific.
  const deepest = new Map(
    placed.sort((a, b) => a.within.length - b.within.length).map((turn) => [turn.turnId, turn]),
  );
  const turns: TracedTurn[] = [...deepest.values()].sort((a, b) => a.at - b.at);

  const callers = Map.groupBy(turns, (turn) => nearest(turn.within, 'tool'));
  const withTurns = new Set(turns.flatMap(({ within }) => within));
  const unanswered = new Set(
    turns.flatMap((turn) => turn.calls.map((call) => ({ turn, call, args: argumentLine(call.args) }))),
  );
  for (const span of spans) {
    if (span.kind === 'node' && !withTurns.has(span)) addNode(turns, span);
    if (span.kind !== 'tool' && span.kind !== 'handoff') continue;
    const found = callOf(span, nearest(lineOf(span), 'agent'), unanswered);
    if (!found) continue;
    unanswered.delete(found);
    const threads = Map.groupBy(callers.get(span) ?? [], ({ threadId, notes }) => threadId + notes.speaker);
    const firsts = [...threads.values()].flatMap((each) => each.slice(0, 1));
    for (const first of firsts)
      if (first.threadId !== found.turn.threadId) first.notes.from = referenceTo(found.turn);
    const agents = firsts.length > 0 ? firsts.map(referenceTo) : undefined;
    found.turn.notes.tools[found.call.id] = {
      ...timed(span),
      isHandoff: span.kind === 'handoff' || undefined,
      agents,
    };
  }
  linkThreads(callers.get(undefined) ?? []);
  return turns;
}

const timed = ({ name, at, endedAt, error }: Span): TimedStep => ({
  name,
  at,
  durationMs: endedAt && endedAt - at,
  error,
});

const referenceTo = ({ turnId, threadId, notes }: TracedTurn): TurnReference => ({
  turnId,
  threadId,
  name: notes.speaker ?? notes.node,
});

function addNode(turns: TracedTurn[], node: Span): void {
  const before = turns.findLast(({ at }) => at <= node.at);
  const { notes } = before ?? turns[0] ?? {};
  const field = before ? 'nodesAfter' : 'nodesBefore';
  if (notes) notes[field] = [...(notes[field] ?? []), timed(node)];
}

/** Many instrumentors give no call id, or one of their own. A call is then matched by tool, arguments and agent. */
function callOf<T extends { turn: TracedTurn; call: Call; args: string }>(
  span: Span,
  agent: Span | undefined,
  calls: Set<T>,
) {
  let best: { found: T; score: number } | undefined;
  for (const found of calls) {
    const { turn, call, args } = found;
    const isNamed = span.kind === 'handoff' ? isHandoffTool(call.gate) : call.gate === span.name;
    if (call.id !== span.callId && !isNamed) continue;
    const sameAgent = nearest(turn.within, 'agent') === agent;
    const evidence = [call.id === span.callId, args === span.args, sameAgent, turn.at <= span.at];
    const score = evidence.reduce((sum, bit) => 2 * sum + Number(bit), 0);
    if (!best || score > best.score) best = { found, score };
  }
  return best?.found;
}

/** A crew or a graph begins a new conversation for each of its agents, and the trace shows them to be one run. */
function linkThreads(turns: TracedTurn[]): void {
  const seen = new Set<string>();
  for (const [index, turn] of turns.entries()) {
    const before = turns[index - 1];
    if (before && !seen.has(turn.threadId)) {
      turn.notes.from = referenceTo(before);
      before.notes.to = referenceTo(turn);
    }
    seen.add(turn.threadId);
  }
}
