import { addTotals, type Totals } from '../../../../model/loom/threads.ts';
import { isHead, type TreeNode } from './tree.ts';

/** A node as the outline lists it. */
export interface OutlineRow {
  node: TreeNode;
  /** The row that folds it away. */
  owner?: OutlineRow;
  /** The kind of each branch that it is inside, outermost first. A straight run adds none. */
  rails: ('fork' | 'child')[];
  level: number;
  /** Undefined when it has nothing to fold. */
  expanded?: boolean;
  /** These two take in what it has folded away. */
  totals: Totals;
  durationMs: number;
}

/** A branch's first row folds the whole branch; any other row folds what begins at it. */
export function rowsOf(tops: readonly TreeNode[], collapsed: ReadonlySet<string>): OutlineRow[] {
  const rows: OutlineRow[] = [];

  function addRun(first: TreeNode, owner: OutlineRow | undefined, rails: OutlineRow['rails']): void {
    const head = addRow(first, owner, rails, true);
    for (let node = first.next; node && head.expanded; node = node.next) addRow(node, head, rails, false);
  }

  function addRow(
    node: TreeNode,
    owner: OutlineRow | undefined,
    rails: OutlineRow['rails'],
    leads: boolean,
  ): OutlineRow {
    const folds = node.offshoots.length > 0 || (leads && node.next !== undefined);
    const expanded = folds ? !collapsed.has(node.id) : undefined;
    let { totals, durationMs } = node;
    if (expanded === false) {
      totals = leads ? node.below : node.offshoots.reduce((sum, head) => addTotals(sum, head.below), totals);
      durationMs = leads ? timeFrom(node) : timeWithForks(node);
    }
    const row = { node, owner, rails, level: (owner?.level ?? 0) + 1, expanded, totals, durationMs };
    rows.push(row);
    if (expanded) for (const head of node.offshoots) addRun(head, row, [...rails, railOf(head)]);
    return row;
  }

  // A fork of the first intent starts level with it. Indented, it would seem to part from the row above.
  for (const top of tops) addRun(top, undefined, []);
  return rows;
}

/** A child's time is within that of the turn that called it. */
function timeWithForks({ durationMs, offshoots }: TreeNode): number {
  return offshoots.reduce(
    (sum, head) => sum + (head.branch.origin === 'fork' ? timeFrom(head) : 0),
    durationMs,
  );
}

function timeFrom(first: TreeNode): number {
  let sum = 0;
  for (let node: TreeNode | undefined = first; node; node = node.next) sum += timeWithForks(node);
  return sum;
}

const railOf = ({ branch }: TreeNode) => (branch.origin === 'child' ? 'child' : 'fork');

/** The nodes that must be unfolded for `node` to have a row. */
export function foldingAncestorsOf(node: TreeNode): string[] {
  const ids: string[] = [];
  for (
    let step: TreeNode | undefined = node;
    step;
    step = isHead(step) ? step.parent : step.branch.nodes[0]
  ) {
    if (step !== node) ids.push(step.id);
  }
  return ids;
}
