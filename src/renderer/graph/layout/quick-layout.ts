import { type Box, bounds, type Point, type Size, shift } from '../geometry.ts';
import { placeTree, type TidyNode } from './tidy-tree.ts';
import type { GraphLayout, LayoutInput } from './types.ts';

/** A node, or the room that a long edge takes in a layer that it passes. */
interface Slot extends TidyNode, Size {
  children: Slot[];
  layer: number;
  /** The last layer that its subtree reaches. */
  reach: number;
}

type Band = { top: number; bottom: number };

/**
 * Places a graph in layers, in milliseconds: each node hangs under one of the nodes that lead to it, and that
 * tree is packed. No line passes through a box, and a tree has no crossings; others are left as they fall.
 */
export function layOutQuickly({ nodes, edges, gap }: LayoutInput): GraphLayout {
  const ids = nodes.map(({ id }) => id);
  const links = edges.filter(({ source, target }) => source !== target);
  const layers = layersOf(
    ids,
    links.map(({ source, target, back }) => (back ? [target, source] : [source, target])),
  );
  const levels: Slot[][] = [];
  function addSlot(layer: number, { width, height }: Size = { width: 0, height: 0 }): Slot {
    const slot = { width, height, layer, reach: layer, children: [], x: 0 };
    levels[layer] ??= [];
    levels[layer].push(slot);
    return slot;
  }
  const root = addSlot(0);
  const slots = new Map(nodes.map((node) => [node.id, addSlot(1 + (layers.get(node.id) ?? 0), node)]));

  // Each edge as the slots that it passes, from the top.
  const chains = links.map(({ id, source, target }) => {
    const [from, to] = [slots.get(source), slots.get(target)] as [Slot, Slot];
    const [top, bottom] = from.layer < to.layer ? [from, to] : [to, from];
    const between = Array.from({ length: bottom.layer - top.layer - 1 }, (_, at) =>
      addSlot(top.layer + at + 1),
    );
    return { id, upwards: top !== from, slots: [top, ...between, bottom] };
  });
  hang(
    root,
    levels,
    chains.map((chain) => chain.slots),
  );
  for (const slot of levels.flat()) slot.children = aroundDeepest(slot.children);
  placeTree(levels, gap.node);

  const bands: Band[] = [];
  for (const level of levels) {
    const top = (bands.at(-1)?.bottom ?? 0) + gap.layer;
    bands.push({ top, bottom: top + level.reduce((most, { height }) => Math.max(most, height), 0) });
  }
  const boxOf = ({ x, layer, width, height }: Slot): Box => ({
    x: x - width / 2,
    y: bands[layer]?.top ?? 0,
    width,
    height,
  });
  const extent = bounds(
    [...slots.values(), ...chains.flatMap((chain) => chain.slots.slice(1, 2))].map(boxOf),
  );
  const origin = { x: -extent.x, y: -extent.y };
  const route = router(
    chains.map((chain) => chain.slots),
    bands,
  );
  return {
    width: extent.width,
    height: extent.height,
    boxes: new Map([...slots].map(([id, slot]) => [id, shift(boxOf(slot), origin)])),
    routes: new Map(
      chains.map(({ id, upwards, slots }) => {
        const points = route(slots).map((point) => shift(point, origin));
        return [id, upwards ? points.reverse() : points];
      }),
    ),
  };
}

/** Gives each slot one parent, by the shortest edge that leads to it. */
function hang(root: Slot, levels: Slot[][], chains: Slot[][]): void {
  const parents = new Map<Slot, Slot>();
  for (const chain of chains.toSorted((a, b) => b.length - a.length)) {
    for (const [at, slot] of chain.slice(1).entries()) parents.set(slot, chain[at] as Slot);
  }
  const below = levels.slice(1).flat();
  for (const slot of below) (parents.get(slot) ?? root).children.push(slot);
  for (const slot of below.reverse()) {
    const parent = parents.get(slot) ?? root;
    parent.reach = Math.max(parent.reach, slot.reach);
  }
}

/** Puts the deepest subtree in the middle and the shallowest next to it, so that their edges rejoin it without crossing. */
function aroundDeepest(children: Slot[]): Slot[] {
  const detours = children.toSorted((a, b) => a.reach - b.reach);
  const main = detours.splice(-1);
  const side = (parity: number) => detours.filter((_, at) => at % 2 === parity);
  return [...side(1).reverse(), ...main, ...side(0)];
}

/** Routes the edges. They turn only between layers, and each meets a box at a point of its own. */
function router(chains: Slot[][], bands: Band[]): (chain: Slot[]) => Point[] {
  const byNext = (at: number) => chains.toSorted((a, b) => (a.at(at)?.x ?? 0) - (b.at(at)?.x ?? 0));
  const leaving = Map.groupBy(byNext(1), (chain) => chain[0]);
  const entering = Map.groupBy(byNext(-2), (chain) => chain.at(-1));
  const portOf = (slot: Slot, chain: Slot[], all: Slot[][] = []) =>
    slot.x + 0.7 * slot.width * ((all.indexOf(chain) + 1) / (all.length + 1) - 0.5);

  return (chain) => {
    const [from, second, to] = [chain[0], chain[1], chain.at(-1)] as [Slot, Slot, Slot];
    const band = (layer: number) => bands[layer] as Band;
    const stops = [
      {
        x: portOf(from, chain, leaving.get(from)),
        top: band(from.layer).top + from.height,
        bottom: band(from.layer).bottom,
      },
      ...(second === to
        ? []
        : [{ x: second.x, top: band(second.layer).top, bottom: band(to.layer - 1).bottom }]),
      { x: portOf(to, chain, entering.get(to)), top: band(to.layer).top, bottom: band(to.layer).top },
    ];
    return stops.flatMap(({ x, top, bottom }) => [
      { x, y: top },
      ...(bottom > top ? [{ x, y: bottom }] : []),
    ]);
  };
}

/**
 * Gives each node a layer, so that no edge joins two in the same one. An edge leads down, unless it had to be
 * cut to break a cycle.
 */
function layersOf(ids: readonly string[], edges: readonly [string, string][]): Map<string, number> {
  const leaving = Map.groupBy(edges, ([source]) => source);
  const entering = Map.groupBy(edges, ([, target]) => target);
  const waits = new Map(ids.map((id) => [id, entering.get(id)?.length ?? 0]));
  const layers = new Map<string, number>();

  for (const first of [...ids.filter((id) => waits.get(id) === 0), ...ids]) {
    const ready = [first];
    for (const id of ready) {
      if (layers.has(id)) continue;
      const neighbours = [...(entering.get(id) ?? []), ...(leaving.get(id) ?? [])].flat();
      layers.set(id, 1 + neighbours.reduce((most, other) => Math.max(most, layers.get(other) ?? -1), -1));
      for (const [, target] of leaving.get(id) ?? []) {
        waits.set(target, (waits.get(target) ?? 0) - 1);
        if (waits.get(target) === 0) ready.push(target);
      }
    }
  }
  return layers;
}
