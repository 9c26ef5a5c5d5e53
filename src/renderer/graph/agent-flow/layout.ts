import {
  arrowHead,
  type Box,
  bounds,
  centre,
  flowingPath,
  levelCurve,
  type Point,
  roundedPath,
  routeBetween,
  type Size,
  shift,
} from '../geometry.ts';
import { type LayoutEngine, layOut } from '../layout/layered.ts';
import type { FlowGraphNode, FlowLink, FlowModel, StrandGraph } from './model.ts';

export interface Caption extends Point {
  text: string;
}

export interface FlowLayout {
  boxes: Map<string, Box>;
  routes: Map<string, Point[]>;
  captions: Caption[];
  /** Around each strand, when there are several. */
  frames: Map<string, Box>;
}

/** Nodes are set in a monospaced font, so their size is known before they are drawn, and never changes. */
const glyph = { title: 7.8, detail: 6.6 };
const longestText = 30;
const captionHeight = 24;
const framePadding = { side: 28, top: 56 };
const collapsedFrame = { width: 240, height: 40 };
const frameGap = 32;
/** The empty strip between the flow and the senders. */
const gutter = 64;

export function shortenLabel(text: string): string {
  return text.length > longestText ? `${text.slice(0, longestText - 1)}…` : text;
}

function nodeSize({ kind, title, details }: FlowGraphNode): Size {
  const text = Math.max(
    shortenLabel(title).length * glyph.title,
    ...details.map((line) => shortenLabel(line).length * glyph.detail),
  );
  if (kind === 'triggers') return { width: Math.ceil(text) + 24, height: 16 + details.length * 17 };
  if (kind === 'start') return { width: Math.ceil(text) + 24, height: 28 };
  if (kind === 'state' || kind === 'gate') return { width: Math.max(112, Math.ceil(text) + 48), height: 42 };
  // The extra width is for the breakpoint's dot and the count.
  return { width: Math.ceil(text) + 64, height: 30 + details.length * 15 };
}

/** A key that changes exactly when the flow must be laid out again. */
export function layoutKey({ strands }: FlowModel, collapsed: readonly string[]): string {
  const parts = strands.map(({ name, nodes, links }) => [
    name,
    nodes.map((node) => [node.id, nodeSize(node)]),
    links.map((link) => link.id),
  ]);
  return JSON.stringify([parts, collapsed]);
}

/** Strands go in rows, of the length that best fills a pane of this `aspect`, which is width over height. */
export async function layOutFlow(
  engine: LayoutEngine,
  { strands }: FlowModel,
  { collapsed = [] as readonly string[], aspect = 1.4 } = {},
): Promise<FlowLayout> {
  if (strands.length === 1 && strands[0]) return layOutStrand(engine, strands[0]);
  const parts = await Promise.all(
    strands.map(async (strand) => {
      const layout = collapsed.includes(strand.name) ? emptyLayout() : await layOutStrand(engine, strand);
      const { x, y, width, height } = bounds([...layout.boxes.values()]);
      const open = {
        width: Math.max(collapsedFrame.width, x + width + 2 * framePadding.side),
        height: y + height + framePadding.top + framePadding.side,
      };
      return { name: strand.name, layout, size: layout.boxes.size > 0 ? open : collapsedFrame };
    }),
  );
  const sizes = parts.map(({ size }) => size);
  const spread = (frames: Box[]) => Math.max(bounds(frames).width, aspect * bounds(frames).height);
  const [frames = []] = sizes
    .map((_, index) => inRows(sizes, index + 1))
    .sort((a, b) => spread(a) - spread(b));

  const whole = emptyLayout();
  for (const [index, { name, layout }] of parts.entries()) {
    const frame = frames[index] as Box;
    whole.frames.set(name, frame);
    place(whole, layout, { x: frame.x + framePadding.side, y: frame.y + framePadding.top });
  }
  return whole;
}

function inRows(sizes: Size[], perRow: number): Box[] {
  const boxes: Box[] = [];
  for (const [index, size] of sizes.entries()) {
    const before = boxes.at(-1);
    const below = before ? bounds(boxes).height + frameGap : 0;
    const corner =
      before && index % perRow > 0
        ? { x: before.x + before.width + frameGap, y: before.y }
        : { x: 0, y: below };
    boxes.push({ ...corner, ...size });
  }
  return boxes;
}

/** Places genes in the order that a message meets them: receive hooks on top, the flow below, answers and senders on the right. */
async function layOutStrand(engine: LayoutEngine, { nodes, links }: StrandGraph): Promise<FlowLayout> {
  const layout = emptyLayout();
  const inPart = (part: FlowGraphNode['part']) => nodes.filter((node) => node.part === part);
  const flow = await layOut(engine, {
    nodes: inPart('flow').map((node) => ({ id: node.id, ...nodeSize(node) })),
    edges: links.filter((link) => link.kind !== 'wakes' && link.kind !== 'chain'),
    gap: { node: 28, layer: 52 },
  });

  let [x, top] = [0, 0];
  for (const hook of inPart('receive hooks')) {
    const size = nodeSize(hook);
    layout.boxes.set(hook.id, { x, y: captionHeight, ...size });
    x += size.width + 28;
    top = Math.max(top, captionHeight + size.height + 36);
  }
  if (top > 0) layout.captions.push({ text: 'Receive hooks', x: 0, y: 0 });
  if (flow.boxes.size > 0) layout.captions.push({ text: 'Receivers', x: 0, y: top });
  place(layout, { ...flow, captions: [] }, { x: 0, y: top + captionHeight });

  const column = ['answers', 'senders', 'send hooks', 'triggers'] as const;
  const width = Math.max(0, ...column.flatMap(inPart).map((node) => nodeSize(node).width));
  const left = flow.boxes.size > 0 ? flow.width + gutter : 0;
  let y = top;
  for (const part of column.filter((name) => inPart(name).length > 0)) {
    layout.captions.push({ text: part.replace(/^./, (first) => first.toUpperCase()), x: left, y });
    y += captionHeight;
    for (const node of inPart(part)) {
      const { height } = nodeSize(node);
      layout.boxes.set(node.id, { x: left, y, width, height });
      y += height + (part === 'send hooks' ? 20 : 10);
    }
    y += 16;
  }
  return layout;
}

/** SVG path data for a link, and the points that it passes. */
export interface LinkPath {
  path: string;
  head?: string;
  points: Point[];
}

/** Where a link runs, once the user's drags are applied to `boxes`. */
export function linkPath(link: FlowLink, layout: FlowLayout, boxes: Map<string, Box>): LinkPath | undefined {
  const { id, kind, source, target } = link;
  const [from, to] = [boxes.get(source), boxes.get(target)];
  if (!from || !to) return undefined;
  if (kind === 'wakes') {
    const points = toSender(from, to, [...boxes.values()]);
    return { points, path: levelCurve(points) };
  }
  const headed = kind === 'leave' || kind === 'chain' || link.joins;
  const stayed = from === layout.boxes.get(source) && to === layout.boxes.get(target);
  const placed = stayed ? layout.routes.get(id) : undefined;
  const [before, tip] = placed?.slice(-2) ?? [];
  if (placed && before && tip) {
    const head = headed ? arrowHead([{ x: tip.x, y: before.y }, tip]) : undefined;
    return { points: placed, path: flowingPath(placed), head };
  }
  const points = routeBetween(from, to, kind === 'chain' ? 0 : 6);
  return { points, path: roundedPath(points), head: headed ? arrowHead(points) : undefined };
}

/** Runs level to the gutter and turns only there, since a line that passed behind a gene would seem to start from it. */
function toSender(from: Box, to: Box, boxes: Box[]): Point[] {
  const start = { x: from.x + from.width, y: centre(from).y };
  const end = { x: to.x, y: centre(to).y };
  const edge = to.x - gutter;
  if (edge <= start.x) return [start, end];
  const inTheWay = boxes.filter(
    ({ x, y, height }) => x >= start.x && x < edge && y < start.y && start.y < y + height,
  );
  if (inTheWay.length === 0) return [start, { x: edge, y: start.y }, end];
  const row = bounds(inTheWay);
  const lane = end.y < start.y ? row.y - 10 : row.y + row.height + 10;
  return [start, { x: row.x, y: lane }, { x: edge, y: lane }, end];
}

function emptyLayout(): FlowLayout {
  return { boxes: new Map(), routes: new Map(), captions: [], frames: new Map() };
}

function place(whole: FlowLayout, part: Omit<FlowLayout, 'frames'>, by: Point): void {
  for (const [id, box] of part.boxes) whole.boxes.set(id, shift(box, by));
  for (const [id, points] of part.routes) {
    whole.routes.set(
      id,
      points.map((point) => shift(point, by)),
    );
  }
  whole.captions.push(...part.captions.map((caption) => shift(caption, by)));
}
