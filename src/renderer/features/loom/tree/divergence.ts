import type { TreeNode } from './tree.ts';

/**
 * What each branch did after they part. A fork's opening row has no counterpart unless the other has one too. `running` says which of
 * the two may still add turns: a reply that has yet to come is no difference.
 */
export function divergenceOf(a: TreeNode[], b: TreeNode[], running: readonly boolean[] = []) {
  let shared = 0;
  while (shared < a.length && a[shared] === b[shared]) shared++;
  const sides = [a.slice(shared), b.slice(shared)] as const;
  const opens = sides.some(([first]) => first?.kind === 'intent');
  const [left = [], right = []] = sides.map((side) =>
    opens && side[0]?.kind !== 'intent' ? [undefined, ...side] : side,
  );
  const rows = Array.from({ length: Math.max(left.length, right.length) }, (_, index) => [
    left[index],
    right[index],
  ]);
  const gist = (node?: TreeNode) => JSON.stringify([node?.digest, node?.ending, node?.totals.errors]);
  const awaitsReply = (row: (TreeNode | undefined)[]) => row.some((node, side) => running[side] && !node);
  const firstDifference = rows.findIndex(
    (row) => row.some((node) => node?.kind === 'turn') && !awaitsReply(row) && gist(row[0]) !== gist(row[1]),
  );
  return { start: a.slice(0, shared), sides, rows, firstDifference };
}
