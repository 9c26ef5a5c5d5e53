import { expect, test } from 'vitest';
import { briefOf } from '../../../../model/loom/briefs.ts';
import { formatCost } from '../../../../model/loom/figures.ts';
import { ThreadBuilder } from '../../../../store/loom/test-support/thread-builder.ts';
import { divergenceOf } from './divergence.ts';
import { layOutThread } from './graph-layout.ts';
import { graphShapeOf } from './graph-shape.ts';
import { foldingAncestorsOf, rowsOf } from './rows.ts';
import { timelineOf } from './timeline.ts';
import { buildTree, continuationsOf, nodeOf, pathTo, totalsOf } from './tree.ts';

const treeOf = ({ entries }, until?) => buildTree(entries.map(briefOf), until);
const outline = (tree, collapsed = []) =>
  rowsOf(tree.roots, new Set(collapsed)).map(({ rails, node }) => [...rails, node.line].join(' > '));

function sample() {
  const root = new ThreadBuilder({ at: 0 }).intent('ask');
  root.turn({ text: 'one', provider: 'openai', cost: 1 }, () =>
    root.child().intent('help').turn({ text: 'helped' }).end(),
  );
  const first = root.turnId;
  const fork = root.fork().intent('again').turn({ text: 'other', provider: 'custom' }).end();
  root.turn({ text: 'two' }).end();
  return { root, fork, first, tree: treeOf(root) };
}

test('a straight run stays flat, and only forks and children are indented', () => {
  const { tree, fork, first } = sample();
  expect(outline(tree)).toEqual([
    'ask',
    'one',
    'child > help',
    'child > helped',
    'fork > again',
    'fork > other',
    'two',
  ]);
  expect(pathTo(nodeOf(tree, fork.id)).map(({ line }) => line)).toEqual(['ask', 'one', 'again', 'other']);
  expect(continuationsOf(tree, nodeOf(tree, first)).map(({ line }) => line)).toEqual(['two', 'again']);
  expect(foldingAncestorsOf(nodeOf(tree, fork.id)).map((id) => nodeOf(tree, id).line)).toEqual([
    'again',
    'one',
    'ask',
  ]);
});

test('a folded row holds the totals of what it hides, and a branch those of its children but not its forks', () => {
  const { tree, root, fork, first } = sample();
  const rows = rowsOf(tree.roots, new Set([first]));
  expect(rows.map(({ totals }) => totals.turns)).toEqual([0, 3, 1]);
  // Each turn takes 2 ms, and the child's is within its parent's.
  expect(rows.map(({ durationMs }) => durationMs)).toEqual([0, 4, 2]);
  expect(rowsOf(tree.roots, new Set([tree.roots[0].id]))).toMatchObject([{ durationMs: 6 }]);
  const costOf = ({ id }) => formatCost(totalsOf(tree.branches.get(id).nodes));
  expect([costOf(root), costOf(fork), formatCost(rows[1].totals), formatCost(rows[2].totals)]).toEqual([
    '$1.00',
    'unknown',
    '$1.00+',
    '',
  ]);
});

test('a fork that replaces the first intent stands beside it', () => {
  const root = new ThreadBuilder();
  const fork = root.fork();
  root.intent('first').turn();
  root.entries.push(...root.entries.splice(1, 1));
  fork.intent('second').turn();
  const tree = treeOf(root);
  expect(continuationsOf(tree, undefined).map(({ line }) => line)).toEqual(['first', 'second']);
  expect(pathTo(nodeOf(tree, fork.id))).toHaveLength(2);
});

test('at a past moment the tree has only what had begun', () => {
  const tree = treeOf(sample().root, 2);
  expect(outline(tree)).toEqual(['ask', 'one']);
  expect(tree.roots[0].next.open).toBe(true);
});

test('the waterfall leaves out the time in which nothing ran', () => {
  const turn = (at) => ({
    at,
    durationMs: 100,
    modelMs: 60,
    calls: ['js'],
    gates: [{ gate: 'read', durationMs: 30 }],
  });
  const { busyMs, place, spent } = timelineOf([turn(9_000_000), turn(0)]);
  expect([busyMs, place(50), place(9_000_000), place(9_000_100)]).toEqual([200, 0.25, 0.5, 1]);
  expect(spent).toMatchObject([
    { name: 'Model', ms: 120 },
    { name: 'read', ms: 60 },
    { name: 'Sandbox', ms: 20 },
  ]);
});

test('a long run is drawn as its ends and the picked turn, in one unbroken line', () => {
  const root = new ThreadBuilder().intent('long');
  for (let n = 0; n < 10_000; n++) root.turn();
  const rows = rowsOf(treeOf(root).roots, new Set());
  const { boxes, links } = graphShapeOf(rows, rows[5000].node.id);
  expect(boxes.length).toBeLessThan(10);
  expect(boxes.reduce((sum, { count = 1 }) => sum + count, 0)).toBe(10_001);
  expect(boxes.filter(({ row, count }) => row === rows[5000] && !count).length).toBe(1);
  expect(links).toHaveLength(boxes.length - 1);
});

test('five parents of twenty children each are laid out with no overlap, each child on its own line', () => {
  const root = new ThreadBuilder().intent('fan out');
  for (let parent = 0; parent < 5; parent++) {
    root.turn({ text: `${parent}` }, () => {
      for (let child = 0; child < 20; child++) root.child().intent(`${parent}`).turn().end();
    });
  }
  const tree = treeOf(root);
  const { boxes, links } = graphShapeOf(rowsOf(tree.roots, new Set()), undefined);
  const children = links.filter(({ kind }) => kind === 'child');
  expect(children).toHaveLength(100);
  expect(
    children.filter(({ source, target }) => nodeOf(tree, source).line !== nodeOf(tree, target).line),
  ).toEqual([]);

  const layout = layOutThread(
    boxes.map(({ row }) => row.node.id),
    links,
  );
  const placed = [...layout.boxes.values()];
  const meet = (a, b) =>
    a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  expect(placed).toHaveLength(206);
  expect(placed.filter((a) => placed.some((b) => a !== b && meet(a, b)))).toEqual([]);
  const segments = links
    .map(layout.routeOf)
    .flatMap((route) =>
      route
        .slice(1)
        .map((to, at) => ({ ...route[at], width: to.x - route[at].x, height: to.y - route[at].y })),
    );
  expect(segments.filter((segment) => placed.some((box) => meet(segment, box)))).toEqual([]);
  expect(new Set(children.map((link) => JSON.stringify(layout.routeOf(link).at(-1)))).size).toBe(100);
  expect(layout.extent.height / layout.extent.width).toBeLessThan(3);
  expect(layout.extent.width).toBeLessThan(1300);
});

test('replies and answers that differ only past their first line are told apart', () => {
  const start = 'The same for a long while. '.repeat(30);
  const root = new ThreadBuilder().intent('ask').turn();
  const [same, other] = [root.fork(), root.fork()];
  for (const [branch, word] of [
    [root, 'yes'],
    [same.intent('again'), 'yes'],
    [other.intent('again'), 'no'],
  ])
    branch
      .turn({ text: 'alike' })
      .turn({ text: start + word })
      .end({ status: 'completed', value: start + word });
  const tree = treeOf(root);
  const against = (fork) => divergenceOf(pathTo(nodeOf(tree, root.id)), pathTo(nodeOf(tree, fork.id)));
  expect([against(same).firstDifference, against(other).firstDifference]).toEqual([-1, 2]);
  expect(new Set([root, same, other].map(({ id }) => nodeOf(tree, id).ending.digest)).size).toBe(2);
});

test('a fork that has yet to reply differs only once it has stopped', () => {
  const root = new ThreadBuilder().intent('ask').turn({ text: 'one' });
  const fork = root.fork().intent('again');
  root.turn({ text: 'two' }).end();
  const tree = treeOf(root);
  const [original, forked] = [root, fork].map(({ id }) => pathTo(nodeOf(tree, id)));
  expect(divergenceOf(original, forked, [false, true]).firstDifference).toBe(-1);
  expect(divergenceOf(original, forked, [false, false]).firstDifference).toBe(1);
});

test('a fork of the first intent is listed level with it, not under the last turn', () => {
  const root = new ThreadBuilder();
  const fork = root.fork();
  root.intent('ask').turn({ text: 'one' });
  fork.intent('ask again').turn({ text: 'other' });
  expect(outline(treeOf(root))).toEqual(['ask', 'one', 'ask again', 'other']);
});
