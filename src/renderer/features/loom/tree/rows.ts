import { addTotals, type Totals } from '../../../../model/threads.ts';
import { isHead, type TreeNode } from './tree.ts';

/** A node as the outline lists it. */
export interface Row {
  node: TreeNode;
  /** The row that folds it away. */
  owner?: Row;
  /** The kind of each branch that it is inside, outermost first. A straight run adds none. */
  rails: ('fork' | 'child')[];
  level: number;
  /** Undefined when it has nothing to fold. */
  expanded?: boolean;
  /** With those of what it has folded away. */
  totals: Totals;
}

/** A branch's first row folds the whole branch; any other row folds what begins at it. */
export function rowsOf(tops: readonly TreeNode[], collapsed: ReadonlySet<string>): Row[] {
  const rows: Row[] = [];

  function addRun(first: TreeNode, owner: Row | undefined, rails: Row['rails']): void {
    const head = addRow(first, owner, rails, true);
    for (let node = first.next; node && head.expanded; node = node.next) addRow(node, head, rails, false);
  }

  function addRow(node: TreeNode, owner: Row | undefined, rails: Row['rails'], leads: boolean): Row {
    const folds = node.offshoots.length > 0 || (leads && node.next !== undefined);
    const expanded = folds ? !collapsed.has(node.id) : undefined;
    let { totals } = node;
    if (expanded === false)
      totals = leads ? node.below : node.offshoots.reduce((sum, head) => addTotals(sum, head.below), totals);
    const row = { node, owner, rails, level: (owner?.level ?? 0) + 1, expanded, totals };
    rows.push(row);
    if (expanded) for (const head of node.offshoots) addRun(head, row, [...rails, railOf(head)]);
    return row;
  }

  for (const [index, top] of tops.entries()) addRun(top, undefined, index > 0 ? [railOf(top)] : []);
  return rows;
}

const railOf = ({ branch }: TreeNode) => (branch.origin === 'child' ? 'child' : 'fork');

/** The nodes that must be unfolded for `node` to have a row. */
export function foldersOf(node: TreeNode): string[] {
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
