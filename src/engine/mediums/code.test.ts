import { describe, expect, test, vi } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { GateError, gate, workspace, z } from '../index.ts';
import { call, counter, hanging, lastText, plainGate, scriptedCantrip } from '../test-support/cantrips.ts';

/** What the model is told after each piece of code, all run by one entity. */
async function observe(codes: string[], options = {}) {
  const script = [...codes.map((code) => ({ code })), 'End.'];
  const { cast, queries } = scriptedCantrip(script, {
    medium: 'code',
    ...options,
    wards: { maxTurns: 40, ...options.wards },
  });
  expect(await cast('Go').answer()).toBe('End.');
  return queries.slice(1).map(lastText);
}

test('MEDIUM-2: the gates are functions behind one tool, and the sandbox has nothing of Node', async () => {
  const code =
    'done([typeof process, typeof require, typeof fetch, echo.constructor("return typeof process")()])';
  const { cast, queries } = scriptedCantrip([{ code }], { medium: 'code', identity: { system: 'S' } });
  expect(await cast('Go').answer()).toEqual(Array(4).fill('undefined'));
  expect(queries[0]).toMatchObject({ toolChoice: 'required', tools: [{ name: 'js' }] });
  expect(queries[0].messages.map(({ text }) => text)).toEqual([
    'S',
    expect.stringContaining('echo(text: string)'),
    'Go',
  ]);
});

test('MEDIUM-3: variables last, and can be declared again', async () => {
  const told = await observe([
    'const a = 1; let b; class Box { #v = 5; get v() { return this.#v } }\n(a)',
    'const a = 2; const { c } = { c: new Box().v }; function f() { return a + c }',
    'const broken = missing()',
    'const broken = await Promise.resolve(f()); console.log("is", { broken }); new Map([[1, 2n]])',
  ]);
  expect(told).toEqual([
    '1',
    'The code ran, and gave no value.',
    expect.stringMatching(/ReferenceError.*missing.*line 1/),
    'is {"broken":7}\n{"1":"2"}',
  ]);
});

test('a gate takes its arguments in order or by name, and throws what it fails with', async () => {
  const number = z.number().describe('A number');
  const divide = gate({
    name: 'divide',
    description: 'Divide.',
    input: z.object({ a: number, b: number }),
    run({ a, b }) {
      if (b === 0) throw new GateError('by_zero', 'Not by zero.');
      return a / b;
    },
  });
  const told = await observe(
    [
      '[divide(6, 3), await divide({ b: 2, a: 8 }), call_gate("divide", { a: 9, b: 3 }), echo("a\\0é😀")]',
      'try { divide(1, 0) } catch (error) { error.code }',
      'divide(1)',
      'async function main() { divide(1, 0) } main()',
      'const = 1',
      'await new Promise(() => {})',
    ],
    { gates: [divide, 'echo'] },
  );
  expect(told).toEqual([
    '[2,4,3,"a\\u0000é😀"]',
    'by_zero',
    expect.stringContaining('b: missing required'),
    expect.stringContaining('Not by zero'),
    expect.stringContaining('SyntaxError'),
    expect.stringContaining('never settles'),
  ]);
});

test('long values and logs are shown in part', async () => {
  const [value, logs] = await observe([
    '"x".repeat(50000)',
    'for (let i = 0; i < 1e4; i++) console.log("line", i)',
  ]);
  expect(value).toMatch(/^\[Result: 50000 characters\] x{2000}…$/);
  expect(logs).toMatch(/^line 0\n[\s\S]{7900,8100}not shown\.\]$/);
});

test('the first valid done wins, and no gate runs after it', async () => {
  const count = counter();
  const code = 'try { done() } catch {} submit_answer({ n: 1 }); try { count() } catch { done(2) }';
  expect(
    await scriptedCantrip([{ code }], { medium: 'code', gates: [count.gate] })
      .cast('Go')
      .answer(),
  ).toEqual({ n: 1 });
  expect(count.runs).toBe(0);
});

test('done also works as a plain tool call', async () => {
  expect(
    await scriptedCantrip([call('js', {}), { done: 3 }], { medium: 'code' })
      .cast('Go')
      .answer(),
  ).toBe(3);
});

describe('MEDIUM-4: runaway code becomes an observation, and the next turn has the earlier variables', () => {
  test.each([
    ['an endless loop', 'while (true) {}', /more than 1500 ms/, 1500],
    ['an endless chain of promises', 'for (;;) await 0', /more than 1500 ms|out of memory/, 1500],
    ['an endless loop around a gate', 'for (;;) echo("x")', /more than 10000 times/],
    [
      'a memory bomb of strings',
      'const all = []; for (;;) all.push("x".repeat(1e6) + all.length)',
      /out of memory \(32 MB\)/,
    ],
    ['a memory bomb of objects', 'let list = null; for (;;) list = { list }', /out of memory \(32 MB\)/],
    ['a stack overflow', 'const f = () => f() + 1; f()', /stack overflow/],
    ['a stack overflow in JSON', 'JSON.parse("[".repeat(1e6))', /stack overflow/],
    ['a stack overflow in the parser', `${'('.repeat(50_000)}1${')'.repeat(50_000)}`, /stack overflow/],
  ])('%s', async (_, code, message, evalMs = 50_000) => {
    const count = counter();
    const before = 'const kept = [count(), Math.random(), Date.now(), new Date()]; kept';
    const options = { gates: [count.gate, 'echo'], wards: { evalMs, memoryMb: 32 } };
    const [first, runaway, after] = await observe([before, code, 'kept'], options);
    expect(runaway).toMatch(message);
    expect(after).toBe(first);
    expect(count.runs).toBe(1);
  });
});

test("a late notification of one gate's answer does not end the wait for the next", async () => {
  const notify = vi.spyOn(Atomics, 'notify');
  const next = plainGate('next', async () => {
    const [flag] = notify.mock.calls[0];
    // It counts the threads that it wakes, so the second shows that the code went back to waiting.
    for (const _ of [1, 2]) await expect.poll(() => Atomics.notify(flag, 0)).toBe(1);
    return 'own answer';
  });
  expect(await observe(['echo("first"); next()'], { gates: ['echo', next] })).toEqual(['own answer']);
});

test('time in a gate does not count against the code', async () => {
  const slow = plainGate('slow', () => new Promise((resolve) => setTimeout(resolve, 1600, 'late')));
  expect(await observe(['slow()'], { gates: [slow], wards: { evalMs: 1500 } })).toEqual(['late']);
});

test('cancel stops code that is waiting in a gate, and the entity goes on', async () => {
  const work = hanging();
  const script = [
    { code: 'var x = 1' },
    { code: 'x = 2; try { wait() } catch {} for (;;) {}' },
    { code: 'done(x)' },
  ];
  const gates = [plainGate('wait', (_, { signal }) => work.wait(signal))];
  const entity = scriptedCantrip(script, { medium: 'code', gates }).summon();
  const run = entity.send('Go');
  await work.started;
  expect((await run.cancel()).status).toBe('cancelled');
  expect((await run.thread()).at(-1).observation.gates).toMatchObject([{ error: { code: 'interrupted' } }]);
  expect(await entity.send('Again').answer()).toBe(1);
  await entity.close();
});

test('CIRCLE-10: a file gate knows its root, and the program can answer a gate for code', async () => {
  const { read } = workspace({ root: folderWith({ 'a.txt': 'inside' }) });
  const run = scriptedCantrip([{ code: 'done(read("a.txt") + ask())' }], {
    medium: 'code',
    gates: [read, plainGate('ask')],
  }).cast('Go');
  for await (const event of run)
    if (event.type === 'gate.batch') run.submit(event.batchId, [{ callId: event.calls[0].id, value: '!' }]);
  expect(await run.answer()).toBe('inside!');
});
