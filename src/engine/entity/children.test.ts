import { expect, test } from 'vitest';
import { scriptedLlm } from '../index.ts';
import {
  call,
  callEcho,
  counter,
  hanging,
  lastIntent,
  lastText,
  scriptedCantrip,
  texts,
} from '../test-support/cantrips.ts';

const gates = ['echo', 'call_entity', 'call_entity_batch'];
const delegate = (proposal = {}) => call('call_entity', { intent: 'Sub', ...proposal });
const passOn =
  (proposal = {}) =>
  (query) =>
    query.messages.at(-1).role === 'tool' ? { done: lastText(query) } : delegate(proposal);
const toolNames = (query) => query.tools.map(({ name }) => name);

test('COMP-2, COMP-4, COMP-10, COMP-11: a child starts afresh, as a worker that cannot delegate', async () => {
  const llm = scriptedLlm([{ done: 42 }]);
  const { cast } = scriptedCantrip(passOn({ context: { n: 6 } }), {
    gates,
    identity: { system: 'Secret' },
    children: { llm },
  });
  expect(await cast('Main').answer()).toBe('42');
  expect(texts(llm.queries[0])).toEqual([
    expect.stringMatching(/handed you one task/),
    'Sub\n\nContext:\n{"n":6}',
  ]);
  expect(toolNames(llm.queries[0])).toEqual(['done', 'echo']);
});

test('COMP-5, LOOM-8, LOOM-12: a child hangs from the turn that called it, in the same loom', async () => {
  const { cast, loom } = scriptedCantrip([delegate(), callEcho('a'), { done: 'child' }, { done: 'parent' }], {
    gates,
  });
  const { events, entityId } = await cast('Main').result;
  const [first, child, last, second] = await loom.turns();
  expect([child.parentId, last.parentId, second.parentId]).toEqual([first.id, child.id, first.id]);
  expect([child.sequence, second.sequence, second.entityId]).toEqual([1, 2, entityId]);
  expect((await loom.thread(last.id)).map(({ id }) => id)).toEqual([first.id, child.id, last.id]);
  expect((await loom.leaves()).map(({ id }) => id)).toEqual([last.id, second.id]);
  expect(events.filter(({ type }) => type === 'end').map(({ depth }) => depth)).toEqual([1, 0]);
});

test('COMP-1, COMP-7: a child can have another model, identity, medium and granted gates', async () => {
  const count = counter();
  const other = scriptedLlm([{ code: 'done([context.n, count(), typeof echo])' }]);
  const proposal = {
    llm: 'other',
    identity: { system_prompt: 'Count.' },
    medium: 'code',
    gates: ['count'],
    context: { n: 6 },
  };
  const { cast } = scriptedCantrip(passOn(proposal), {
    gates,
    children: { llms: { other }, grantable: [count.gate] },
  });
  expect(await cast('Main').answer()).toBe('[6,1,"undefined"]');
  expect(other.queries[0].identity).toEqual({ system: 'Count.' });
});

test.each([
  [{ gates: ['count'] }, /cannot be given the gate "count"/],
  [{ llm: 'constructor' }, /no model "constructor"/],
  [{ medium: 'browser' }, /No browser/],
  [{ identity: { extra: { model: 'dear' } } }, /cannot have `extra`/],
  [{ wards: { maxTurns: 0 } }, /ward is not valid/],
])('a parent cannot ask for %o', async (proposal, message) => {
  expect(await scriptedCantrip(passOn(proposal), { gates }).cast('Main').answer()).toMatch(message);
});

test.each([
  [20, 3],
  [2, 2],
])(
  'WARD-1, COMP-8: asked for %i turns a child gets %i, and its parent hears why it stopped',
  async (asked, turns) => {
    const llm = scriptedLlm(() => 'Still thinking.');
    const wards = [{ max_turns: asked }, { requireDone: false }];
    const { cast } = scriptedCantrip(passOn({ wards }), {
      gates,
      wards: { maxTurns: 3, requireDone: true },
      children: { llm },
    });
    expect(await cast('Main').answer()).toContain(`Stopped by maxTurns after ${turns} turns`);
  },
);

test.each([
  [0, 1],
  [undefined, 2],
  [3, 4],
])('COMP-6: with maxDepth %o there are %i generations', async (maxDepth, entities) => {
  const { cast, loom } = scriptedCantrip(passOn({ wards: { maxDepth: 9 } }), { gates, wards: { maxDepth } });
  expect(await cast('Main').answer()).toMatch(/call_entity is warded off/);
  expect(new Set((await loom.turns()).map(({ entityId }) => entityId)).size).toBe(entities);
});

test('COMP-3: a batch runs eight at once and answers in order, with a failure in its place', async () => {
  const waiting = [];
  let [active, most] = [0, 0];
  const llm = scriptedLlm(async (query) => {
    most = Math.max(most, ++active);
    const n = Number(lastIntent(query));
    // Each full set finishes backwards.
    await new Promise((resolve) => {
      if (waiting.unshift(resolve) === 8 || n >= 48) for (const release of waiting.splice(0)) release();
    });
    active--;
    return n === 3 ? { error: new Error('Boom') } : { done: n };
  });
  const requests = (length) => ({ requests: Array.from({ length }, (_, n) => ({ intent: `${n}` })) });
  const script = [call('call_entity_batch', requests(50)), call('call_entity_batch', requests(51)), 'End.'];
  const { cast, queries } = scriptedCantrip(script, { gates, children: { llm } });
  await cast('Main').result;
  const expected = Array.from({ length: 50 }, (_, n) =>
    n === 3 ? { error: expect.stringContaining('Boom') } : n,
  );
  expect(JSON.parse(lastText(queries[1]))).toEqual(expected);
  expect(most).toBe(8);
  expect(lastText(queries[2])).toMatch(/<=50/);
});

test("children spend from their parent's budget", async () => {
  const llm = scriptedLlm(() => ({ ...callEcho('x'), usage: { prompt: 300 } }));
  const script = [{ ...delegate(), usage: { prompt: 500 } }];
  const { result } = scriptedCantrip(script, { gates, wards: { maxTokens: 1000 }, children: { llm } }).cast(
    'Main',
  );
  expect(await result).toMatchObject({ status: 'truncated', ward: 'maxTokens', usage: { prompt: 1100 } });
});

test('cancel reaches every child, and no waiting one starts', async () => {
  const work = hanging();
  const llm = scriptedLlm((_, signal) => work.wait(signal));
  const code =
    'call_entity_batch(Array.from({ length: 12 }, () => ({ intent: "Sub", medium: "conversation" })))';
  const { cast, loom } = scriptedCantrip([{ code }], { gates, medium: 'code', children: { llm } });
  const run = cast('Main');
  await work.started;
  const { events } = await run.cancel();
  expect(events.flatMap((event) => event.ending?.status ?? [])).toEqual(Array(9).fill('cancelled'));
  for (const turn of await loom.turns()) expect(turn.ending).toEqual({ status: 'cancelled' });
});

test('COMP-9: a parent that runs out of time truncates its child', async () => {
  const llm = scriptedLlm((_, signal) => hanging().wait(signal));
  const { cast, loom } = scriptedCantrip([delegate()], {
    gates,
    wards: { timeoutMs: 1000 },
    children: { llm },
  });
  await cast('Main').result;
  expect((await loom.turns()).map(({ ending }) => ending.ward)).toEqual(['timeoutMs', 'parent_terminated']);
});
