import { errorInfo } from '../../../base/errors.ts';
import {
  type AgentShape,
  describeAnswer,
  type GeneShape,
  type StrandShape,
} from '../../../model/agents/shape.ts';
import { comparePriorities } from '../../../protocol/flow.ts';
import type { FlowNode as RouteNode } from '../../../protocol/node.ts';
import { parseRoute, type Route, routeAccepts } from '../../../protocol/route.ts';
import { listTriggers } from '../../../protocol/triggers.ts';

export interface FlowGraphNode {
  id: string;
  strand: string;
  /** A `gate` accepts several states. `start` is where routes that need no state begin. */
  kind: 'state' | 'gate' | 'start' | 'receiver' | 'answer' | 'sender' | 'hook' | 'triggers';
  part: 'receive hooks' | 'flow' | 'answers' | 'senders' | 'send hooks' | 'triggers';
  title: string;
  details: string[];
  gene?: GeneShape;
  /** Of a receiver or sender in a flow, when its route can be read. */
  route?: Route;
  /** Why it can never run. */
  problem?: string;
}

/** A receiver is a node of its own, between its states. So loops and parallel routes never share a line. */
export interface FlowLink {
  id: string;
  source: string;
  target: string;
  /** `attach` joins a state to a receiver that leads nowhere. `wakes` leads from a receiver to a sender. */
  kind: 'enter' | 'leave' | 'attach' | 'wakes' | 'chain';
  /** The node of the gene that it belongs to. */
  owner: string;
  /** It closes a cycle, so it is laid out against the direction. */
  back?: boolean;
  /** The link is one of several into a receiver, so it needs an arrowhead of its own. */
  joins?: boolean;
}

export interface StrandGraph {
  name: string;
  nodes: FlowGraphNode[];
  links: FlowLink[];
}

export interface FlowModel {
  strands: StrandGraph[];
  nodes: Map<string, FlowGraphNode>;
  links: FlowLink[];
}

// React Flow puts ids into selectors unescaped, so they may hold no quote or backslash.
const nodeId = (...parts: string[]) => parts.map((part) => encodeURIComponent(part.toWellFormed())).join('/');
export const geneId = (strand: string, gene: string): string => nodeId(strand, 'gene', gene);
export const stateId = (strand: string, state: string): string => nodeId(strand, 'state', state);

const mostTriggers = 12;
const capital = (word: string) => word.replace(/^./, (first) => first.toUpperCase());

export function flowModel({ strands }: AgentShape): FlowModel {
  const graphs = strands.map((strand) => new StrandBuilder(strand).build());
  return {
    strands: graphs,
    nodes: new Map(graphs.flatMap(({ nodes }) => nodes.map((node) => [node.id, node]))),
    links: graphs.flatMap(({ links }) => links),
  };
}

/** When a sender runs, in a few words a line. */
export function describeSender(gene: GeneShape & { kind: 'sender' }): string[] {
  const { onActions = [], onTriggers = [], every } = gene;
  const events = [onActions.map(capital).join('/'), onTriggers.join('/')].filter(Boolean);
  const lines = [events.length > 0 && `on ${events.join(' · ')}`, every !== undefined && `every ${every} s`];
  return lines.some(Boolean) ? lines.filter((line) => line !== false) : ['always running'];
}

class StrandBuilder {
  readonly #strand: StrandShape;
  readonly #nodes = new Map<string, FlowGraphNode>();
  readonly #links = new Map<string, FlowLink>();

  constructor(strand: StrandShape) {
    this.#strand = strand;
  }

  build(): StrandGraph {
    const { name, genes, triggers, flow } = this.#strand;
    this.#addHooks('receive');
    for (const gene of genes) if (gene.kind === 'receiver') this.#addReceiver(gene);
    for (const gene of genes) {
      if (gene.kind !== 'answer') continue;
      this.#addGene(gene, { kind: 'answer', part: 'answers', title: gene.id, details: describeAnswer(gene) });
    }
    for (const gene of genes) if (gene.kind === 'sender') this.#addSender(gene);
    this.#addHooks('send');
    const names = flow
      ? listTriggers(triggers).map(({ name, path }) => '  '.repeat(path.length - 1) + name)
      : [];
    if (names.length > 0) {
      const rest = names.length > mostTriggers ? [`${names.length - mostTriggers} more`] : [];
      const details = [...names.slice(0, mostTriggers), ...rest];
      this.#add({
        id: nodeId(name, 'triggers'),
        kind: 'triggers',
        part: 'triggers',
        title: '',
        details,
      });
    }
    const graph = { name, nodes: [...this.#nodes.values()], links: [...this.#links.values()] };
    markCycles(graph);
    return graph;
  }

  #addHooks(direction: 'receive' | 'send'): void {
    const hooks = this.#strand.genes
      .flatMap((gene) => (gene.kind === 'hook' && gene.direction === direction ? gene : []))
      .sort((a, b) => comparePriorities(a.priority, b.priority));
    let before: string | undefined;
    for (const gene of hooks) {
      const id = this.#addGene(gene, {
        kind: 'hook',
        part: `${direction} hooks`,
        title: gene.id,
        details: [],
      });
      if (before) this.#link('chain', before, id, id);
      before = id;
    }
  }

  #addReceiver(gene: GeneShape & { kind: 'receiver' }): void {
    const { route, problem } = this.#read(gene.route);
    const label = route?.label.map(({ text }) => text).join(', ');
    const needsState = route && !route.isInitial;
    const empty = needsState && route.source.length === 0 && 'Its route is empty, so no state opens it.';
    const sources = needsState ? route.source.flatMap((node) => this.#addStates(node)) : [];
    if (!needsState && !problem) sources.push(this.#addStart());
    const id = this.#addGene(gene, {
      kind: 'receiver',
      part: 'flow',
      title: label || gene.id,
      details: label ? [gene.id] : [],
      route,
      problem: problem ?? (empty || undefined),
    });
    for (const source of sources) this.#link(route && !route.isArrow ? 'attach' : 'enter', source, id, id);
    for (const target of route?.target.flatMap((node) => this.#addStates(node)) ?? [])
      this.#link('leave', id, target, id);
  }

  #addSender(gene: GeneShape & { kind: 'sender' }): void {
    const reactive = Boolean(gene.onActions?.length || gene.onTriggers?.length);
    const { route, problem } = reactive ? this.#read(gene.route) : {};
    const heard = [...this.#nodes.values()].filter(
      (node) => route && node.kind === 'receiver' && node.route && routeAccepts(route, node.route),
    );
    const deaf =
      reactive && heard.length === 0 && "No receiver's route fits its own, so no event reaches it.";
    const id = this.#addGene(gene, {
      kind: 'sender',
      part: 'senders',
      title: gene.id,
      details: describeSender(gene),
      route,
      problem: problem ?? (deaf || undefined),
    });
    for (const receiver of heard) this.#link('wakes', receiver.id, id, id);
  }

  /** Parses a route. In a strand with no flow, a route is only a name and is not parsed. */
  #read(text: string): { route?: Route; problem?: string } {
    try {
      return this.#strand.flow ? { route: parseRoute(text, this.#strand.styles) } : {};
    } catch (error) {
      return { problem: errorInfo(error).message };
    }
  }

  #addStates({ kind, values, text }: RouteNode): string[] {
    const isGate = kind === 'all' || kind === 'not';
    return (isGate ? [text] : values).map((title) =>
      this.#add({
        id: stateId(this.#strand.name, title),
        kind: isGate ? 'gate' : 'state',
        part: 'flow',
        title,
        details: [],
      }),
    );
  }

  #addStart(): string {
    const id = nodeId(this.#strand.name, 'start');
    return this.#add({ id, kind: 'start', part: 'flow', title: 'every message', details: [] });
  }

  #addGene(gene: GeneShape, node: Omit<FlowGraphNode, 'id' | 'strand' | 'gene'>): string {
    return this.#add({ ...node, id: geneId(this.#strand.name, gene.id), gene });
  }

  #add(node: Omit<FlowGraphNode, 'strand'>): string {
    if (!this.#nodes.has(node.id)) this.#nodes.set(node.id, { ...node, strand: this.#strand.name });
    return node.id;
  }

  #link(kind: FlowLink['kind'], source: string, target: string, owner: string): void {
    const id = `${source}>${target}`;
    this.#links.set(id, { id, kind, source, target, owner });
  }
}

/**
 * Ranks states in the order that a walk from the first one leaves them behind, and marks each route that goes
 * back up. Its receiver then sits between the two states, beside the one that leads down.
 */
function markCycles({ nodes, links }: StrandGraph): void {
  const onward = Map.groupBy(
    links.filter(({ kind }) => kind === 'enter' || kind === 'leave'),
    ({ source }) => source,
  );
  const finished = new Map<string, number>();
  const entered = new Set<string>();
  const targetsOf = (id: string) => onward.get(id)?.map(({ target }) => target) ?? [];
  const walk = (state: string) => {
    if (entered.has(state)) return;
    entered.add(state);
    for (const next of targetsOf(state).flatMap(targetsOf)) walk(next);
    finished.set(state, finished.size);
  };
  for (const { id, kind } of nodes) if (kind === 'start' || kind === 'state' || kind === 'gate') walk(id);

  const rank = (state: string) => -(finished.get(state) ?? 0);
  for (const own of Map.groupBy(links, ({ owner }) => owner).values()) {
    const enters = own.filter(({ kind }) => kind === 'enter');
    const leaves = own.filter(({ kind }) => kind === 'leave');
    // A receiver of several states sits between them, which keeps its lines short.
    const attached = own.filter(({ kind }) => kind === 'attach');
    const highest = Math.min(...attached.map(({ source }) => rank(source)));
    for (const link of attached) link.back = rank(link.source) > highest;
    for (const link of enters) link.joins = enters.length > 1;
    if (enters.length === 0 || leaves.length === 0) continue;
    // The receiver goes just below the highest of its states.
    const top = Math.min(
      ...enters.map(({ source }) => rank(source)),
      ...leaves.map(({ target }) => rank(target)),
    );
    const lowestSource = Math.max(...enters.map(({ source }) => rank(source)));
    const forward = leaves.every(({ target }) => rank(target) > lowestSource);
    for (const link of enters) link.back = !forward && rank(link.source) > top;
    for (const link of leaves) link.back = rank(link.target) === top;
  }
}
