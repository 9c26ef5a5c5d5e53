import { arrowHead, type Box, centre, type Point, type Size } from '../geometry.ts';

/**
 * Orders ids so that those that are linked sit together on a ring. It walks the links depth first, so no two lines
 * cross unless the links form a cycle. Ids that have no link come last. The order of `before` is kept where it can be.
 */
export function ringOrder(
  ids: readonly string[],
  links: readonly (readonly [string, string])[],
  before: readonly string[] = [],
): string[] {
  const neighbours = new Map(ids.map((id) => [id, new Set<string>()]));
  for (const [a, b] of links) {
    if (!neighbours.has(a) || !neighbours.has(b)) continue;
    neighbours.get(a)?.add(b);
    neighbours.get(b)?.add(a);
  }
  const degree = (id: string) => neighbours.get(id)?.size ?? 0;
  const inTurn = (some: Iterable<string>) =>
    [...some].sort().sort((a, b) => before.indexOf(a) - before.indexOf(b) || degree(a) - degree(b));
  const order = new Set<string>();
  function visit(id: string): void {
    if (order.has(id)) return;
    order.add(id);
    for (const next of inTurn(neighbours.get(id) ?? [])) visit(next);
  }
  for (const id of [...before.filter(degree), ...inTurn(ids.filter(degree))]) visit(id);
  return [...new Set([...order, ...ids])];
}

/** Places boxes of one size round an ellipse, clockwise from the left. */
export function ring(ids: readonly string[], size: Size): Map<string, Box> {
  const step = (2 * Math.PI) / ids.length;
  // Neighbours are then a box's diagonal apart, with room for a line between.
  const radius = Math.max(230, (Math.hypot(size.width, size.height) + 50) / (2 * Math.sin(step / 2) || 1));
  const reach = ids.length === 1 ? 0 : radius;
  return new Map(
    ids.map((id, index) => {
      const angle = Math.PI + index * step;
      return [
        id,
        {
          x: Math.round(1.15 * reach * Math.cos(angle)),
          y: Math.round(0.8 * reach * Math.sin(angle)),
          ...size,
        },
      ];
    }),
  );
}

/**
 * A curve between two boxes of a ring. It bows towards the ring's middle, so that it keeps off the boxes that it
 * passes. If there is a way back, it also bows to its left, so that each is a line of its own.
 */
export function arc(from: Box, to: Box, hasWayBack: boolean): { line: string; head: string; middle: Point } {
  const [a, b] = [centre(from), centre(to)];
  const length = Math.hypot(b.x - a.x, b.y - a.y) || 1;
  const bow = hasWayBack ? 28 / length : 0;
  // A short line passes no box, and a deep curve would only cross the lines beside it.
  const depth = Math.min(80, Math.max(0, 0.4 * (length - 200)));
  const outwards = { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 };
  const pull = Math.min(0.5, depth / (Math.hypot(outwards.x, outwards.y) || 1));
  const control = {
    x: (a.x + b.x) / 2 + (b.y - a.y) * bow - outwards.x * pull,
    y: (a.y + b.y) / 2 - (b.x - a.x) * bow - outwards.y * pull,
  };
  const [start, end] = [edgeTowards(from, control), edgeTowards(to, control)];
  return {
    line: `M${start.x} ${start.y}Q${control.x} ${control.y} ${end.x} ${end.y}`,
    head: arrowHead([control, end]),
    middle: { x: (start.x + 2 * control.x + end.x) / 4, y: (start.y + 2 * control.y + end.y) / 4 },
  };
}

function edgeTowards(box: Box, point: Point): Point {
  const { x, y } = centre(box);
  const share = Math.min(
    (box.width / 2 + 6) / Math.abs(point.x - x),
    (box.height / 2 + 6) / Math.abs(point.y - y),
  );
  return { x: x + (point.x - x) * share, y: y + (point.y - y) * share };
}
