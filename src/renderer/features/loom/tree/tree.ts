import type { Brief, GateBrief } from '../../../../model/loom/briefs.ts';
import type { Ending } from '../../../../model/loom/entries.ts';
import type { TurnNotes } from '../../../../model/loom/spans.ts';
import { addTotals, noTotals, SCRIPTED, type Totals, turnTotals } from '../../../../model/loom/threads.ts';

/** An intent, a turn or a fold. An entity's first node is its head, which also stands for its identity. */
export interface TreeNode {
  /** Its first entry that is no identity or amendment. */
  id: string;
  kind: 'intent' | 'turn' | 'fold';
  branch: EntityBranch;
  parent?: TreeNode;
  /** The same entity's next node. */
  next?: TreeNode;
  /** The heads of the forks and children that begin here. */
  offshoots: TreeNode[];
  entryIds: string[];
  line: string;
  /** Of a turn's whole reply. */
  digest?: number;
  at: number;
  sequence?: number;
  model?: string;
  scripted?: boolean;
  traceId?: string;
  /** Which of its program's agents took a recorded turn, and whether the turn before handed off to it. */
  speaker?: string;
  handoff?: boolean;
  notes?: TurnNotes;
  modelMs: number;
  /** Until the turn's gates were done. */
  durationMs: number;
  calls: string[];
  /** `atMost` marks a time that is only the whole gap between two model calls. */
  gates: (GateBrief & { atMost?: boolean })[];
  /** A turn that has no observation yet. */
  open: boolean;
  ending?: { status: Ending['status']; line: string; digest: number };
  totals: Totals;
  /** Its own totals and those of everything that descends from it. */
  below: Totals;
}

/** One entity's nodes. */
export interface EntityBranch {
  id: string;
  origin: 'root' | 'fork' | 'child';
  /** `Original`, `Fork 2`, `Child 1`, or a sub-agent's own name. */
  name: string;
  recorded?: boolean;
  /** Of a child: the gate call that it answers. */
  callId?: string;
  /** Of a fork of a recorded turn: what was changed. */
  change?: string;
  identityId: string;
  nodes: TreeNode[];
}

export interface Tree {
  /** There are several when a fork replaced the first intent. */
  roots: TreeNode[];
  branches: Map<string, EntityBranch>;
  /** By the id of each entry. */
  nodes: Map<string, TreeNode>;
}

/** Takes a thread's entries in the order stored. With `until`, it is the tree as it stood at that time. */
export function buildTree(
  briefs: readonly Brief[],
  until = Number.POSITIVE_INFINITY,
  noted: Record<string, TurnNotes> = {},
): Tree {
  const tree: Tree = { roots: [], branches: new Map(), nodes: new Map() };
  const ordered: TreeNode[] = [];
  const openings = new Map<string, { parent?: TreeNode; entryIds: string[] }>();
  const counts = { fork: 0, child: 0 };

  function addBranch({
    id,
    entityId,
    parentId,
    origin,
    change,
    recorded,
  }: Brief & { kind: 'identity' }): void {
    const { type } = origin;
    const name = type === 'root' ? 'Original' : `${type === 'fork' ? 'Fork' : 'Child'} ${++counts[type]}`;
    const callId = type === 'child' ? origin.callId : undefined;
    tree.branches.set(entityId, {
      id: entityId,
      origin: type,
      name,
      callId,
      change,
      recorded,
      identityId: id,
      nodes: [],
    });
    const from = tree.nodes.get(parentId ?? '');
    // A fork that parts before a head's intent stands beside that head, not below it.
    const replaces =
      from?.kind === 'intent' && from.entryIds.indexOf(parentId ?? '') < from.entryIds.indexOf(from.id);
    openings.set(entityId, { parent: replaces ? from.parent : from, entryIds: [id] });
  }

  function addNode(
    branch: EntityBranch,
    { id, at }: Brief,
    fields: Pick<TreeNode, 'kind' | 'line'> & Partial<TreeNode>,
  ) {
    const last = branch.nodes.at(-1);
    const opening = last ? undefined : openings.get(branch.id);
    const node: TreeNode = {
      id,
      at,
      branch,
      parent: last ?? opening?.parent,
      offshoots: [],
      entryIds: [...(opening?.entryIds ?? []), id],
      modelMs: 0,
      durationMs: 0,
      calls: [],
      gates: [],
      open: false,
      totals: noTotals,
      below: noTotals,
      ...fields,
    };
    if (last) last.next = node;
    else (node.parent?.offshoots ?? tree.roots).push(node);
    for (const entryId of node.entryIds) tree.nodes.set(entryId, node);
    branch.nodes.push(node);
    ordered.push(node);
  }

  function attach(node: TreeNode, id: string, errors: number): void {
    node.entryIds.push(id);
    if (errors > 0) node.totals = { ...node.totals, errors: node.totals.errors + errors };
    tree.nodes.set(id, node);
  }

  for (const brief of briefs) {
    if (brief.at > until) continue;
    if (brief.kind === 'identity') addBranch(brief);
    const branch = tree.branches.get(brief.entityId);
    if (!branch) continue;
    const last = branch.nodes.at(-1);
    if (brief.kind === 'amendment') openings.get(branch.id)?.entryIds.push(brief.id);
    else if (brief.kind === 'fold') addNode(branch, brief, { kind: 'fold', line: brief.line });
    else if (brief.kind === 'intent')
      addNode(branch, brief, {
        kind: 'intent',
        line: brief.line ?? (last ? '' : (branch.change ?? '')),
        traceId: brief.traceId,
      });
    else if (brief.kind === 'utterance') {
      const { line, digest, sequence, model, calls, durationMs, usage, provider } = brief;
      const said = { line, digest, sequence, model, calls, scripted: provider === SCRIPTED };
      const spent = { durationMs, modelMs: durationMs, totals: turnTotals(brief, usage, brief.estimated) };
      const notes = noted[brief.id];
      const speaker = notes?.speaker ?? brief.speaker;
      const handoff =
        brief.handoff || Object.values(last?.notes?.tools ?? {}).some(({ isHandoff }) => isHandoff);
      if (branch.origin === 'child' && sequence === 1) branch.name = speaker ?? branch.name;
      addNode(branch, brief, { kind: 'turn', open: true, ...said, ...spent, speaker, handoff, notes });
    } else if (brief.kind === 'observation' && last) {
      attach(last, brief.id, brief.errors);
      const gates = brief.gates.map((gate) => {
        const { at, durationMs, error } = last.notes?.tools[gate.id] ?? {};
        if (at === undefined || durationMs === undefined) return { ...gate, atMost: branch.recorded };
        return { ...gate, at, durationMs, failed: gate.failed || error !== undefined };
      });
      Object.assign(last, { open: false, gates, durationMs: last.modelMs + brief.durationMs });
    } else if (brief.kind === 'end' && last) {
      attach(last, brief.id, brief.status === 'failed' ? 1 : 0);
      last.ending = { status: brief.status, line: brief.line, digest: brief.digest };
    }
  }

  for (const node of ordered.reverse()) {
    node.below = node.offshoots.reduce((sum, head) => addTotals(sum, head.below), node.totals);
    if (node.next) node.below = addTotals(node.below, node.next.below);
  }
  return tree;
}

export const isHead = (node: TreeNode): boolean => node.branch.nodes[0] === node;

/** From the root down to `node`. */
export function pathTo(node: TreeNode | undefined): TreeNode[] {
  const path: TreeNode[] = [];
  for (let step = node; step; step = step.parent) path.push(step);
  return path.reverse();
}

/** What these nodes came to, with the children that they called but not the forks that part from them. */
export function totalsOf(nodes: readonly TreeNode[]): Totals {
  return nodes.reduce((sum, { totals, offshoots }) => {
    const children = offshoots.filter((head) => head.branch.origin === 'child');
    return children.reduce(
      (all, head) => addTotals(all, totalsOf(head.branch.nodes)),
      addTotals(sum, totals),
    );
  }, noTotals);
}

/** How long these nodes took. A child's time is within that of the turn that called it. */
export function timeOf(nodes: readonly TreeNode[]): number {
  return nodes.reduce((sum, { durationMs }) => sum + durationMs, 0);
}

/** The nodes that can follow `from`: the entity's own next, then each fork. With no `from`, the thread's roots. */
export function continuationsOf(tree: Tree, from: TreeNode | undefined): TreeNode[] {
  if (!from) return tree.roots;
  const forks = from.offshoots.filter((head) => head.branch.origin === 'fork');
  return from.next ? [from.next, ...forks] : forks;
}

/** An id is a node's, or an entity's, which stands for its latest node. */
export function nodeOf(tree: Tree, id: string | undefined): TreeNode | undefined {
  return id === undefined ? undefined : (tree.nodes.get(id) ?? tree.branches.get(id)?.nodes.at(-1));
}

export function titleOf(node: TreeNode): string {
  if (node.kind === 'turn') return `Turn ${node.sequence}`;
  if (node.kind === 'fold') return 'Fold';
  return isHead(node) && node.branch.origin !== 'root' ? node.branch.name : 'Input';
}

export function summaryOf({ line, ending, kind }: TreeNode): string {
  return line || ending?.line || (kind === 'intent' ? 'Goes on from here' : '');
}
