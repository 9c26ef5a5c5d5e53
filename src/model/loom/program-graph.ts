// The graph of a program that has no flow of ours to draw: what its spans, or else its model calls, show it doing.

import type { Brief } from './briefs.ts';
import { ancestry, isHandoffTool, isResultTool, type Span, type SpanLink } from './spans.ts';

export interface ProgramPart {
  id: string;
  kind: 'agent' | 'node' | 'tool';
  /** Empty for an agent that has none. */
  name: string;
  runs: number;
  errors: number;
  /** The time of the runs that have ended. Only spans give it. */
  ms?: number;
  running: boolean;
  /** When its latest run began. */
  lastAt: number;
  /** The latest turn that was taken in it or that called it. */
  turnId?: string;
}

export interface ProgramEdge {
  id: string;
  source: string;
  target: string;
  /** `next` says only that the target ran after the source. */
  kind: 'calls' | 'handoff' | 'next';
  count: number;
  lastAt: number;
}

export const edgeWords: Record<ProgramEdge['kind'], string> = {
  calls: 'calls',
  handoff: 'hands off to',
  next: 'is followed by',
};

export interface ProgramGraph {
  source: 'spans' | 'calls';
  parts: ProgramPart[];
  edges: ProgramEdge[];
}

type Drawn = Span & { kind: ProgramPart['kind'] };

export const isDrawn = (span: Span): span is Drawn => ['agent', 'node', 'tool'].includes(span.kind);

const idOf = ({ kind, name }: Pick<Span, 'kind' | 'name'>) => `${kind}:${name}`;

/** `spans` are in the order in which they began, and `links` in that of their turns. */
export function programGraph(source: ProgramGraph['source'], spans: Span[], links: SpanLink[]): ProgramGraph {
  const lineOf = ancestry(spans);
  const ownerOf = (span: Span) => lineOf(span).slice(1).find(isDrawn);
  const parts = new Map<string, ProgramPart>();
  const edges = new Map<string, ProgramEdge>();

  function partOf({ kind, name, at }: Pick<Drawn, 'kind' | 'name' | 'at'>): ProgramPart {
    const id = idOf({ kind, name });
    const part = parts.get(id) ?? { id, kind, name, runs: 0, errors: 0, running: false, lastAt: at };
    parts.set(id, part);
    return part;
  }

  function connect(
    { id: source }: ProgramPart,
    { id: target }: ProgramPart,
    kind: ProgramEdge['kind'],
    at: number,
  ) {
    const id = JSON.stringify([source, target, kind]);
    edges.set(id, { id, source, target, kind, count: 1 + (edges.get(id)?.count ?? 0), lastAt: at });
  }

  /** The hand-offs whose agent has yet to begin, and the agents and nodes that have run within each owner. */
  const handedTo = new Set<string>();
  const earlier = new Map<Span | string, Drawn[]>();
  for (const span of spans) {
    const owner = ownerOf(span);
    if (span.kind === 'handoff') {
      const from = owner ?? { kind: 'agent', name: span.speaker ?? '', at: span.at };
      connect(partOf(from), partOf({ ...span, kind: 'agent' }), 'handoff', span.at);
      handedTo.add(span.trace + span.name);
    }
    if (!isDrawn(span)) continue;
    const part = partOf(span);
    part.runs++;
    part.errors += Number(span.error !== undefined);
    part.running ||= Boolean(span.running);
    part.lastAt = span.at;
    if (source === 'spans' && span.endedAt) part.ms = (part.ms ?? 0) + span.endedAt - span.at;

    const siblings = span.kind === 'tool' ? [] : (earlier.get(owner ?? span.trace) ?? []);
    const before = predecessorsOf(span, siblings);
    if (span.kind !== 'tool') earlier.set(owner ?? span.trace, [...siblings.slice(-MOST_PARALLEL), span]);
    if (span.kind === 'agent' && handedTo.delete(span.trace + span.name)) continue;
    for (const each of before) connect(partOf(each), part, 'next', span.at);
    if (owner && before.length === 0) connect(partOf(owner), part, 'calls', span.at);
  }

  const byId = new Map(spans.map((span) => [span.trace + span.id, span]));
  for (const { trace, span, turnId } of links) {
    const within = lineOf(byId.get(trace + span)).find(isDrawn);
    if (within) partOf(within).turnId = turnId;
  }
  for (const { source, target } of edges.values()) {
    const part = parts.get(target);
    if (part?.kind === 'tool') part.turnId ??= parts.get(source)?.turnId;
  }
  return { source, parts: [...parts.values()], edges: [...edges.values()] };
}

/** How many earlier siblings are searched for those that a span follows. */
const MOST_PARALLEL = 64;

/** The nodes of the round before, where a graph counts its rounds; otherwise the last sibling to have ended. */
function predecessorsOf({ step, at }: Span, siblings: Drawn[]): Drawn[] {
  if (step !== undefined) return siblings.filter((each) => each.step === step - 1);
  return siblings.filter(({ endedAt }) => endedAt !== undefined && endedAt <= at).slice(-1);
}

/**
 * Recorded threads as the spans that their calls imply: an agent for each stretch of turns by one speaker, with its
 * tools and hand-offs. `calling` has the entities with a call in flight, and `since` is when the program's process began.
 */
export function spansOfCalls(threads: Brief[][], calling: string[], since = Number.POSITIVE_INFINITY) {
  const spans: Span[] = [];
  const links: SpanLink[] = [];
  for (const briefs of threads) {
    const trace = briefs[0]?.entityId ?? '';
    const entities = new Map<string, { parent?: Span; agent?: Span; tools: Span[] }>();
    const toolsOf = new Map<string, Span[]>();
    for (const brief of briefs) {
      const { id, entityId, at } = brief;
      if (brief.kind === 'identity' && brief.recorded && brief.origin.type !== 'fork') {
        const { turnId, callId } = brief.origin.type === 'child' ? brief.origin : {};
        entities.set(entityId, {
          parent: toolsOf.get(turnId ?? '')?.find((tool) => tool.callId === callId),
          tools: [],
        });
      }
      const entity = entities.get(entityId);
      if (!entity) continue;
      if (brief.kind === 'intent') {
        entity.agent = { trace, id, parent: entity.parent?.id, kind: 'agent', name: '', at };
        spans.push(entity.agent);
      }
      const { agent } = entity;
      if (!agent) continue;
      if (brief.kind === 'utterance') {
        const name = brief.speaker ?? (entity.parent ? `Agent of ${entity.parent.name}` : '');
        if (brief.handoff) {
          spans.push({ trace, id: `${id} handoff`, parent: agent.id, kind: 'handoff', name, at });
          entity.agent = { trace, id, parent: agent.parent, kind: 'agent', name, at };
          spans.push(entity.agent);
          for (const tool of entity.tools) if (isHandoffTool(tool.name)) tool.kind = 'other';
        } else agent.name = name;
        const parent = (entity.agent ?? agent).id;
        entity.tools = brief.calls.map((gate, n) => {
          const kind = isResultTool(gate) ? 'other' : 'tool';
          const began = at + brief.durationMs;
          return {
            trace,
            id: `${id} ${n}`,
            parent,
            kind,
            name: gate,
            callId: brief.callIds[n],
            at: began,
            running: at >= since,
          };
        });
        toolsOf.set(id, entity.tools);
        spans.push(...entity.tools);
        links.push({ trace, span: parent, turnId: id });
      }
      if (brief.kind === 'observation') {
        for (const tool of entity.tools) {
          tool.running = false;
          if (brief.gates.some((gate) => gate.id === tool.callId && gate.failed)) tool.error = '';
        }
      }
      if (brief.kind === 'end' && brief.status === 'failed') agent.error = '';
    }
    for (const [entityId, { agent, tools }] of entities)
      if (agent)
        agent.running =
          calling.includes(entityId) || tools.some(({ kind, running }) => kind === 'tool' && running);
  }
  return { spans: spans.sort((a, b) => a.at - b.at), links };
}
