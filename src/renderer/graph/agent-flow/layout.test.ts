import Elk from 'elkjs/lib/elk.bundled.js';
import { expect, test } from 'vitest';
import { bounds } from '../geometry.ts';
import { ring, ringOrder } from '../layout/ring.ts';
import { agentShape, strandShape, tangledRoutes } from '../test-support/shapes.ts';
import { toMermaid, toSvg } from './export.ts';
import { layOutFlow, linkPath } from './layout.ts';
import { marksOf } from './marks.ts';
import { flowModel, geneId, stateId } from './model.ts';

const elk = new Elk();
const genes = [
  { kind: 'hook', id: 'a_receive_hook_with_a_very_long_name', direction: 'receive', priority: [] },
  { kind: 'hook', id: 'another_long_receive_hook', direction: 'receive', priority: [1] },
  { kind: 'sender', id: 'tell', route: '/all', onActions: ['move'] },
];

const spanned = (...points) => bounds(points.map((point) => ({ ...point, width: 0, height: 0 })));

function overlaps(boxes) {
  const all = [...boxes];
  const apart = (a, b) =>
    a.x + a.width <= b.x || b.x + b.width <= a.x || a.y + a.height <= b.y || b.y + b.height <= a.y;
  return all.flatMap(([id, a], at) =>
    all.slice(at + 1).flatMap(([other, b]) => (apart(a, b) ? [] : `${id} ${other}`)),
  );
}

test('150 states with cycles, loops and parallel routes: no boxes overlap, and no two lines coincide', async () => {
  const model = flowModel(agentShape(strandShape(tangledRoutes(), { genes })));
  const layout = await layOutFlow(elk, model);
  expect(layout.boxes.size).toBe(model.nodes.size);
  expect(overlaps(layout.boxes)).toEqual([]);
  const paths = model.links.map((link) =>
    linkPath(link, layout, layout.boxes)
      .points.map(({ x, y }) => [x, y])
      .sort()
      .join(),
  );
  expect(new Set(paths).size).toBe(model.links.length);
});

test('a line to a sender goes round the genes beside its receiver', async () => {
  const model = flowModel(agentShape(strandShape(['a --> b', 'a --[x]--> b', 'b --> a'], { genes })));
  const layout = await layOutFlow(elk, model);
  const levelRuns = model.links
    .filter(({ kind }) => kind === 'wakes')
    .map((link) => linkPath(link, layout, layout.boxes).points)
    .map((points) => points.slice(1).map((to, at) => spanned(points[at], to)));
  expect(levelRuns).toHaveLength(3);
  for (const run of levelRuns.flat()) expect(overlaps([['line', run], ...layout.boxes])).toEqual([]);
});

test('a route that goes back sits between its states, beside the one that leads down', async () => {
  const { boxes } = await layOutFlow(elk, flowModel(agentShape(strandShape(['a --> b', 'b --> a']))));
  const [a, down, back, b] = [stateId('S', 'a'), geneId('S', 'r0'), geneId('S', 'r1'), stateId('S', 'b')].map(
    (id) => boxes.get(id).y,
  );
  expect([a < down, down === back, back < b]).toEqual([true, true, true]);
});

test('strands go in a row in a wide pane and a column in a tall one, and one can be collapsed', async () => {
  const model = flowModel(agentShape(...['A', 'B'].map((name) => strandShape(['a --> b'], { name, genes }))));
  const [wide, tall, folded] = await Promise.all(
    [{ aspect: 3 }, { aspect: 0.5 }, { collapsed: ['A'] }].map((options) => layOutFlow(elk, model, options)),
  );
  expect([wide.frames.get('B').y, tall.frames.get('B').x]).toEqual([0, 0]);
  for (const layout of [wide, tall])
    expect([...overlaps(layout.frames), ...overlaps(layout.boxes)]).toEqual([]);
  expect(folded.boxes.size).toBe(wide.boxes.size / 2);
});

test.each([1, 2, 3, 7, 12, 51])('%i peers on a ring never overlap', (count) => {
  const names = Array.from({ length: count }, (_, at) => `p${at}`);
  expect(overlaps(ring(names, { width: 184, height: 62 }))).toEqual([]);
});

test('peers that talk sit together on the ring, and silent ones last', () => {
  const links = [
    ['a', 'e'],
    ['f', 'c'],
    ['e', 'd'],
    ['d', 'e'],
    ['a', 'gone'],
  ] as const;
  expect(ringOrder([...'abcdef'], links).join('')).toBe('aedcfb');
  expect(ringOrder([...'abcdef'], links, [...'fcdea']).join('')).toBe('fcdeab');
});

test('Mermaid has every state, route and hub', () => {
  expect(
    toMermaid(flowModel(agentShape(strandShape(['end --[coin]--> open'], { genes: genes.slice(2) })))),
  ).toBe(`flowchart TD
  n0(["end"])
  n1["coin<br>r0"]
  n2(["open"])
  n3[/"tell<br>on Move"/]
  n0 --- n1
  n1 --> n2
  n1 -.-> n3
`);
});

test('a name is exported as text, never as markup', async () => {
  const odd = { kind: 'sender', id: '<b a="1">&', route: '' };
  const model = flowModel(agentShape(strandShape(['a --> b'], { genes: [odd] })));
  const layout = await layOutFlow(elk, model);
  expect(toSvg(model, layout, layout.boxes, marksOf(model))).toContain(
    '>&#60;b a=&#34;1&#34;&#62;&#38;</text>',
  );
  expect(toMermaid(model)).toContain('"#60;b a#61;#34;1#34;#62;#38;<br>');
});
