export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

const cornerRadius = 12;
const arrowLength = 7;

export function shift<P extends Point>(point: P, by: Point): P {
  return { ...point, x: point.x + by.x, y: point.y + by.y };
}

export function centre(box: Box): Point {
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

export function bounds(boxes: readonly Box[]): Box {
  if (boxes.length === 0) return { x: 0, y: 0, width: 0, height: 0 };
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y, width, height } of boxes) {
    left = Math.min(left, x);
    top = Math.min(top, y);
    right = Math.max(right, x + width);
    bottom = Math.max(bottom, y + height);
  }
  return { x: left, y: top, width: right - left, height: bottom - top };
}

const distance = (a: Point, b: Point) => Math.hypot(b.x - a.x, b.y - a.y);
const pair = ({ x, y }: Point) => `${Math.round(x * 10) / 10} ${Math.round(y * 10) / 10}`;

function towards(from: Point, to: Point, length: number): Point {
  const share = length / (distance(from, to) || 1);
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

/** SVG path data through `points`, with the corners rounded. */
export function roundedPath(points: readonly Point[]): string {
  return points
    .map((point, index) => {
      const [before, after] = [points[index - 1], points[index + 1]];
      if (!before) return `M${pair(point)}`;
      if (!after) return `L${pair(point)}`;
      const radius = Math.min(cornerRadius, distance(before, point) / 2, distance(point, after) / 2);
      return `L${pair(towards(point, before, radius))}Q${pair(point)} ${pair(towards(point, after, radius))}`;
    })
    .join('');
}

/** SVG path data through `points`, upright at each of them, and at its end for as long as a head. */
export function flowingPath(points: readonly Point[]): string {
  return points
    .map((point, index) => {
      const before = points[index - 1];
      if (!before) return `M${pair(point)}`;
      const neck = index === points.length - 1 ? Math.sign(point.y - before.y) * arrowLength : 0;
      const end = { x: point.x, y: point.y - neck };
      const y = (before.y + end.y) / 2;
      return `C${pair({ x: before.x, y })} ${pair({ x: end.x, y })} ${pair(end)}L${pair(point)}`;
    })
    .join('');
}

/** SVG path data through `points`, level and heading right at each of them. */
export function levelCurve(points: readonly Point[]): string {
  return points
    .map((point, index) => {
      const before = points[index - 1];
      if (!before) return `M${pair(point)}`;
      const reach = Math.abs(point.x - before.x) / 2;
      return `C${pair(shift(before, { x: reach, y: 0 }))} ${pair(shift(point, { x: -reach, y: 0 }))} ${pair(point)}`;
    })
    .join('');
}

/** SVG path data for a head on the last of `points`. A path, unlike a marker, takes its line's colour. */
export function arrowHead(points: readonly Point[]): string {
  const [before, tip] = points.slice(-2);
  if (!before || !tip) return '';
  const base = towards(tip, before, arrowLength);
  const wing = { x: (tip.y - base.y) / 2, y: (base.x - tip.x) / 2 };
  return `M${pair(tip)}L${pair(shift(base, wing))}L${pair(shift(base, { x: -wing.x, y: -wing.y }))}Z`;
}

/**
 * A right-angled route between the facing sides of two boxes, for lines that no layout placed.
 * Lines that run the other way keep to another `lane`, so that a pair never coincides.
 */
export function routeBetween(from: Box, to: Box, lane = 6): Point[] {
  const [a, b] = [centre(from), centre(to)];
  const gapX = Math.abs(b.x - a.x) - (from.width + to.width) / 2;
  const gapY = Math.abs(b.y - a.y) - (from.height + to.height) / 2;
  if (gapY >= Math.min(gapX, 2 * cornerRadius)) {
    const sign = Math.sign(b.y - a.y) || 1;
    const start = { x: a.x - sign * lane, y: a.y + (sign * from.height) / 2 };
    const end = { x: b.x - sign * lane, y: b.y - (sign * to.height) / 2 };
    const y = (start.y + end.y) / 2 + 4 * Math.sign(b.x - a.x);
    return [start, { x: start.x, y }, { x: end.x, y }, end];
  }
  const sign = Math.sign(b.x - a.x) || 1;
  const start = { x: a.x + (sign * from.width) / 2, y: a.y + sign * lane };
  const end = { x: b.x - (sign * to.width) / 2, y: b.y + sign * lane };
  const x = (start.x + end.x) / 2 - 4 * Math.sign(b.y - a.y);
  return [start, { x, y: start.y }, { x, y: end.y }, end];
}
