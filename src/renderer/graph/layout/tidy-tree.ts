export interface TidyNode {
  width: number;
  children: TidyNode[];
  /** The position of the node's centre, which `placeTree` sets. */
  x: number;
}

/** The left and right edge of a subtree on each of its levels, deepest first, measured from its root. */
type Outline = [left: number, right: number][];

/**
 * Packs subtrees side by side, as close as their outlines allow, with each parent over its deepest children so
 * that a long line runs straight. `levels` lists the branches from the one root down.
 */
export function placeTree(levels: readonly (readonly TidyNode[])[], gap: number): void {
  const outlines = new Map<TidyNode, Outline>();
  for (const branch of levels.flat().reverse()) {
    const outline = pack(branch.children, outlines, gap);
    outline.push([-branch.width / 2, branch.width / 2]);
    outlines.set(branch, outline);
  }
  for (const parent of levels.flat()) for (const child of parent.children) child.x += parent.x;
}

/** Sets each child's offset from its parent, and returns their joint outline. */
function pack(children: TidyNode[], outlines: Map<TidyNode, Outline>, gap: number): Outline {
  const outlineOf = (child: TidyNode) => outlines.get(child) ?? [];
  if (children.length < 2) return children[0] ? outlineOf(children[0]) : [];

  const joint: Outline = [];
  for (const child of children) {
    const own = outlineOf(child).toReversed();
    child.x = own.reduce((x, [left], level) => Math.max(x, (joint[level]?.[1] ?? -Infinity) + gap - left), 0);
    for (const [level, [left, right]] of own.entries())
      joint[level] = [joint[level]?.[0] ?? child.x + left, child.x + right];
  }
  const deepest = children.filter((child) => outlineOf(child).length === joint.length);
  const middle = ((deepest[0]?.x ?? 0) + (deepest.at(-1)?.x ?? 0)) / 2;
  for (const child of children) child.x -= middle;
  return joint.reverse().map(([left, right]) => [left - middle, right - middle]);
}
