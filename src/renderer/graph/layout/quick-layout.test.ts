import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { layOutQuickly } from './quick-layout.ts';

const meet = (a, b) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
const span = (a, b) => ({
  x: Math.min(a.x, b.x),
  y: Math.min(a.y, b.y),
  width: Math.abs(a.x - b.x),
  height: Math.abs(a.y - b.y),
});
const touches = ({ x, y }, box) =>
  x > box.x && x < box.x + box.width && [box.y, box.y + box.height].includes(y);

test('in any graph no boxes overlap, and each line joins its two boxes and passes through none', async () => {
  const side = fc.integer({ min: 20, max: 200 });
  const sizes = fc.array(fc.record({ width: side, height: side }), {
    minLength: 1,
    maxLength: 25,
    size: 'max',
  });
  const pairs = fc.array(fc.tuple(fc.nat(), fc.nat(), fc.boolean()), { maxLength: 40, size: 'max' });
  const holds = fc.property(sizes, pairs, (sizes, pairs) => {
    const nodes = sizes.map((size, at) => ({ id: `${at}`, ...size }));
    const edges = pairs
      .map(([from, to, back], at) => ({
        id: `e${at}`,
        source: `${from % nodes.length}`,
        target: `${to % nodes.length}`,
        back,
      }))
      .filter(({ source, target }) => source !== target);
    const { boxes, routes } = layOutQuickly({ nodes, edges, gap: { node: 16, layer: 26 } });

    const all = [...boxes.values()];
    expect(all.filter((box, at) => all.slice(at + 1).some((other) => meet(box, other)))).toEqual([]);
    const astray = edges.filter(({ id, source, target }) => {
      const points = routes.get(id);
      const crosses = points
        .slice(1)
        .some((point, at) => all.some((box) => meet(span(points[at], point), box)));
      return crosses || !touches(points[0], boxes.get(source)) || !touches(points.at(-1), boxes.get(target));
    });
    expect(astray).toEqual([]);
  });
  await fc.assert(holds, { seed: 1, numRuns: 200 });
});
