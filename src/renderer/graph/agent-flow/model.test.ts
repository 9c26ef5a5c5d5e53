import { expect, test } from 'vitest';
import { noActivity } from '../../../model/debugger/activity.ts';
import { agentShape, strandShape } from '../test-support/shapes.ts';
import { marksOf } from './marks.ts';
import { flowModel, geneId, stateId } from './model.ts';
import { neighbourhood, unreachableStates } from './reach.ts';

const modelOf = (...given: Parameters<typeof strandShape>) => flowModel(agentShape(strandShape(...given)));
const nameOf = (model, id) => model.nodes.get(id).gene?.id ?? model.nodes.get(id).title;
const names = (model, ids) => [...ids].map((id) => nameOf(model, id)).sort();
const linksOf = (model) =>
  model.links.map(({ kind, source, target }) => `${nameOf(model, source)} ${kind} ${nameOf(model, target)}`);
const sender = (id, route, options) => ({ kind: 'sender', id, name: id, route, ...options });

test.each([
  ['a --> b', ['a enter r0', 'r0 leave b']],
  ['a, b --[f]--> c, d', ['a enter r0', 'b enter r0', 'r0 leave c', 'r0 leave d']],
  ['a --[f]-->', ['a enter r0']],
  ['--> b', ['every message enter r0', 'r0 leave b']],
  ['a', ['a attach r0']],
  ['/oneof(a,b)', ['a attach r0', 'b attach r0']],
  ['/all --> a', ['/all enter r0', 'r0 leave a']],
  ['/not(a) --> a', ['/not(a) enter r0', 'r0 leave a']],
  ['a --> a', ['a enter r0', 'r0 leave a']],
])('draws the route %s', (route, links) => {
  expect(linksOf(modelOf([route]))).toEqual(links);
});

test('with no flow, every message reaches every receiver', () => {
  expect(linksOf(modelOf(['a --> b', 'not a route!'], { flow: false }))).toEqual([
    'every message enter r0',
    'every message enter r1',
  ]);
});

test('a gene that can never run says why', () => {
  const model = modelOf(['a --> b c', '', 'a --> b'], {
    genes: [sender('deaf', 'x', { onActions: ['move'] })],
  });
  const problems = ['r0', 'r1', 'r2', 'deaf'].map((gene) => model.nodes.get(geneId('S', gene)).problem);
  expect(problems).toEqual([
    expect.stringContaining('is not a state'),
    expect.stringContaining('empty'),
    undefined,
    expect.stringContaining('no event'),
  ]);
});

test('a hub hears each receiver whose route fits, and shows its triggers', () => {
  const genes = [
    sender('hub', '--> c', { onActions: ['move'], onTriggers: ['ok'] }),
    sender('clock', 'a', { every: 2 }),
  ];
  const model = modelOf(['a --> c', 'b --> c', 'c --> a'], { genes, triggers: { ok: { fine: null } } });
  expect(linksOf(model).filter((link) => link.includes('wakes'))).toEqual(['r0 wakes hub', 'r1 wakes hub']);
  expect([...model.nodes.values()].slice(-3).map(({ details }) => details)).toEqual([
    ['on Move · ok'],
    ['every 2 s'],
    ['ok', '  fine'],
  ]);
});

test('hooks are chained by priority', () => {
  const hook = (id, priority) => ({ kind: 'hook', id, name: id, direction: 'receive', priority });
  expect(linksOf(modelOf([], { genes: [hook('late', [10]), hook('early', [2])] }))).toEqual([
    'early chain late',
  ]);
});

test('strands that name the same state keep it apart', () => {
  const model = flowModel(agentShape(strandShape(['a --> b']), strandShape(['a --> b'], { name: 'T' })));
  expect(model.nodes.size).toBe(6);
});

test.each([
  ['one that nothing leads to', ['a --> b', 'z --> b'], [], ['z']],
  ['all that only it leads to', ['a --> b', 'y --> z', 'z --> b'], [], ['y', 'z']],
  ['not one that the agent has been in', ['a --> b', 'z --> b'], ['z'], []],
  ['not one that a label proposes', ['a --[z]--> b', 'z --> b'], [], []],
  ['not one behind a gate or an initial route', ['a --> b', '/all --> y', '--> z'], ['a'], []],
  ['not a separate part, before the agent has run', ['a --> b', 'y --> z'], [], []],
  ['a separate part, once it has', ['a --> b', 'y --> z'], ['a'], ['y', 'z']],
])('unreachable: %s', (_, routes, seen, expected) => {
  const model = modelOf(routes);
  expect(names(model, unreachableStates(model, new Set(seen.map((state) => stateId('S', state)))))).toEqual(
    expected,
  );
});

test('a route is taken by an event, not by a call', () => {
  const model = modelOf(['a --> b', 'b --> a']);
  const count = (gene, move) => ({ strand: 'S', gene, calls: 9, move, stay: 0, test: 0, errors: 0 });
  const marks = marksOf(model, { ...noActivity, counts: [count('r0', 2), count('r1', 0)] });
  expect(marks.get(geneId('S', 'r0'))).toMatchObject({ count: 2, unused: false });
  expect(marks.get(geneId('S', 'r1'))).toMatchObject({ count: 0, unused: true });
});

test("a state's neighbours are its receivers and the states beyond them", () => {
  const model = modelOf(['a --> b', 'b --> c', 'c --> d']);
  expect(names(model, neighbourhood(model, stateId('S', 'b')))).toEqual(['a', 'b', 'c', 'r0', 'r1']);
  expect(names(model, neighbourhood(model, geneId('S', 'r1')))).toEqual(['b', 'c', 'r1']);
});
