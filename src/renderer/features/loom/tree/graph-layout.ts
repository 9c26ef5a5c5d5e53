import type { Box, Point } from '../../../graph/geometry.ts';
import type { Link } from './graph-shape.ts';

export const BOX = { width: 210, height: 48 };
const GAP = { x: 16, y: 24 };
const INDENT = 60;
/** Where each kind of line leaves a box, from its left edge. In this order no two kinds cross. */
const PORTS = { next: 18, fork: 32, child: 46 };

/**
 * Each branch runs straight down, and what begins at a turn is set in below it, in a block about as wide as it is
 * tall. In layers, a few batches of children would make a strip too wide to see whose child is whose.
 */
export function layOutThread(ids: readonly string[], links: readonly Link[]) {
  const leaving = Map.groupBy(links, ({ source }) => source);
  const boxes = new Map<string, Box>();

  /** Returns the far corner of the branch, with all that hangs from it. */
  function placeBranch(head: string, start: Point): Point {
    const end = { ...start };
    for (let id: string | undefined = head; id !== undefined; ) {
      boxes.set(id, { x: start.x, y: end.y, ...BOX });
      end.x = Math.max(end.x, start.x + BOX.width);
      end.y += BOX.height + GAP.y;
      const out: readonly Link[] = leaving.get(id) ?? [];
      const targets = (kind: Link['kind']) => out.flatMap((link) => (link.kind === kind ? link.target : []));
      for (const heads of [targets('child'), targets('fork')]) {
        const corner = placeBlock(heads, { x: start.x + INDENT, y: end.y });
        Object.assign(end, { x: Math.max(end.x, corner.x), y: corner.y });
      }
      [id] = targets('next');
    }
    return end;
  }

  function placeBlock(heads: readonly string[], start: Point): Point {
    const columns = Math.ceil(Math.sqrt(heads.length));
    const end = { ...start };
    let next = start;
    for (const [index, head] of heads.entries()) {
      if (index % columns === 0) next = { x: start.x, y: end.y };
      const corner = placeBranch(head, next);
      next = { x: corner.x + GAP.x, y: next.y };
      Object.assign(end, { x: Math.max(end.x, corner.x), y: Math.max(end.y, corner.y) });
    }
    return end;
  }

  const reached = new Set(links.map(({ target }) => target));
  const corner = placeBlock(
    ids.filter((id) => !reached.has(id)),
    { x: 0, y: 0 },
  );

  function routeOf({ source, target, kind }: Link): Point[] {
    const [from, to] = [boxes.get(source), boxes.get(target)];
    if (!from || !to) return [];
    const start = { x: from.x + PORTS[kind], y: from.y + from.height };
    const end = { x: to.x + PORTS.next, y: to.y };
    const y = to.y - GAP.y * 0.6;
    return kind === 'next' ? [start, end] : [start, { x: start.x, y }, { x: end.x, y }, end];
  }

  return { boxes, routeOf, extent: { x: 0, y: 0, width: corner.x, height: corner.y - GAP.y } };
}
