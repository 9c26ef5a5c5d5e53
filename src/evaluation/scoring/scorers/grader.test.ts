import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Meter } from '../../../deployment/budget/meter.ts';
import { writeAgentFiles as writeFiles } from '../../../main/host/agents/test-support/agents.ts';
import { mockModel } from '../../../main/host/loom/test-support/loom-host.ts';
import { testWorkspace } from '../../../main/host/test-support/test-host.ts';
import { reasonOf } from '../../../model/evaluation/runs.ts';
import { noTotals } from '../../../model/loom/threads.ts';
import { openConfig } from '../../../workspace/config.ts';
import { Grader, requireGradable } from './grader.ts';

/** Gives a function that grades an answer, and says the outcome with its reason. */
async function graderOf(scorers, { files = {}, config = openConfig(testWorkspace()), meter } = {}) {
  const file = join(writeFiles(config.workspace.root, files), 't.yaml');
  const grader = await Grader.open({
    config,
    file,
    scorers,
    meter,
    inherited: { ...process.env, MY_API_KEY: 'sk-1' },
  });
  onTestFinished(() => grader[Symbol.asyncDispose]());
  return async (answer, each = {}, facts = {}, earlier = [], unmasked = undefined) => {
    const attempt = { answer, totals: noTotals, tools: [], durationMs: 10, ...facts };
    const result = await grader.grade(
      { id: 'c', input: 'in', fields: {}, ...each },
      attempt,
      new AbortController().signal,
      { earlier, unmasked },
    );
    return { ...result, said: `${result.outcome} ${reasonOf(result)}`.trim() };
  };
}

const schema = { type: 'object', required: ['n'], properties: { n: { type: 'integer' } } };

test.each([
  [{ type: 'equals' }, ' billing\n', 'billing', /^passed/],
  [{ type: 'equals' }, 'Billing', 'billing', /^failed equals: Expected "billing", and got "Billing"/],
  [{ type: 'equals', ignore_case: true }, 'Billing', ['other', 'billing'], /^passed/],
  [{ type: 'equals' }, { b: true, a: [1] }, { a: ['1.0'], b: 'TRUE' }, /^passed/],
  [{ type: 'equals' }, { a: 1, b: 2 }, { a: 1 }, /^failed/],
  [{ type: 'equals' }, ['a'], ['a', 'b'], /^failed/],
  [
    { type: 'equals' },
    { queue: 'billing' },
    'billing',
    /^failed .*only its "queue", give the scorer that field/,
  ],
  [{ type: 'equals' }, {}, [], /^failed/],
  [{ type: 'equals' }, '007', '7', /^failed/],
  [{ type: 'equals' }, 'x', undefined, /^error equals: The case has no "target"/],
  [{ type: 'equals', field: 'items[0].sku' }, '```json\n{"items":[{"sku":7}]}\n```', '7', /^passed/],
  [{ type: 'equals', field: 'queue', not: true }, { other: 1 }, 'x', /^failed .*has no field queue/],
  [{ type: 'contains' }, { reply: 'Say "hi"' }, '"hi"', /^passed/],
  [{ type: 'contains' }, { billing: false }, 'billing', /^failed .*lacks "billing"/],
  [
    { type: 'contains', value: 'order {{input}}', not: true },
    'Your order in May',
    undefined,
    /^failed .*has "order in"/,
  ],
  [{ type: 'contains' }, 'anything', ' ', /^error .*empty/],
  [{ type: 'pattern', value: '^\\d{4}\\-\\d$' }, '1042-1\n', undefined, /^passed/],
  [{ type: 'pattern' }, 'abc', '(', /^error .*Invalid regular expression/],
  [{ type: 'number', within: 0.1 }, 'It is $1,234.10.', '1234', /^passed/],
  [{ type: 'number' }, 3.5, '3,5', /^passed/],
  [{ type: 'number' }, 'It is −3 degrees', 3, /^failed .*got -3/],
  [{ type: 'number' }, '–5', 5, /^failed .*got -5/],
  [{ type: 'number' }, '5 million', 5, /^error .*word for its size/],
  [{ type: 'contains' }, { queue: 'billing', n: 1 }, { queue: 'billing' }, /^passed/],
  [{ type: 'contains', not: true }, '{"queue": "billing"}', { queue: 'billing' }, /^failed/],
  [{ type: 'number' }, '3 or 4', 3, /^failed .*several numbers/],
  [{ type: 'number' }, 1234, '1,234', /^error .*thousands or decimals/],
  [{ type: 'schema', schema }, '{"n": 1}', undefined, /^passed/],
  [{ type: 'schema', schema }, { n: 1.5 }, undefined, /^failed schema: n: .*integer/],
  [{ type: 'schema', schema }, 'prose', undefined, /^failed schema: "prose" is not a JSON object/],
  [{ type: 'equals', optional: true }, 'x', undefined, /^error Every scorer skipped/],
])('%j on %j, expecting %j', async (scorer, answer, target, said) => {
  expect((await (await graderOf([scorer]))(answer, { target })).said).toMatch(said);
});

test('a pattern that would never end is stopped', async () => {
  const grade = await graderOf([{ type: 'pattern', value: '^(a+)+$' }]);
  expect((await grade(`${'a'.repeat(50)}!`)).said).toMatch(/^error .*took more than 2 s/);
});

test('what may have gone unseen is no pass', async () => {
  const grade = await graderOf([
    { type: 'tool', tool: 'refund', not: true },
    { type: 'limit', dollars: 0.01, turns: 2, seconds: 1 },
  ]);
  const said = async (facts) => (await grade('ok', {}, facts)).said;
  expect(await said({ tools: ['search'] })).toBe('passed');
  expect(await said({ tools: ['refund'], durationMs: 1500 })).toMatch(
    /^failed .*refund was called.*took 1\.5 s/,
  );
  expect(await said({ totals: { ...noTotals, turns: 3, cost: 0.02 } })).toMatch(
    /^failed .*cost \$0\.0200.*3 turns/,
  );
  expect(await said({ totals: { ...noTotals, unpriced: 1 } })).toMatch(/^error .*price is not known/);
  expect(await said({ gaps: ['Some calls were not recorded.'] })).toMatch(
    /^error no tool refund: This cannot be known.*limit: This/,
  );
  expect(await grade(undefined, {}, { error: { message: 'It crashed.' } })).toMatchObject({
    said: 'error It crashed.',
    score: 0,
  });
});

test('a scorer that no case could pass is refused beforehand', () => {
  const cases = [{ id: 'c', input: 'in', fields: { answer: 'a' } }];
  expect(() => requireGradable([{ type: 'equals' }], cases, 't.yaml')).toThrow(
    /No case has "target".*columns: \{ target: answer \}/,
  );
});

test('the judge gives its reason, is tried again, is paid for, and is not asked the same twice', async () => {
  const replies = [
    { refuse: [500, 'Busy'] },
    { text: '```json\n{"reason": "It is rude.", "pass": false}\n```' },
    { text: 'PASS' },
  ];
  const model = await mockModel(() => replies.shift());
  const config = openConfig(testWorkspace());
  const meter = new Meter(config);
  onTestFinished(() => meter.close());
  const scorers = [{ type: 'rubric', rubric: 'Is polite about {{topic}}.' }];
  await expect(graderOf(scorers, { config, meter })).rejects.toThrow(/needs a model/);
  config.providers.save({
    name: 'mock',
    settings: { preset: 'custom', model: 'gpt-4o', baseUrl: model.baseUrl },
  });

  const each = { fields: { topic: 'lamps' } };
  const grade = await graderOf(scorers, { config, meter });
  const { said, grades } = await grade('No."}', each);
  expect(said).toBe('failed rubric: It is rude.');
  expect(grades[0].judge.totals.cost).toBeGreaterThan(0);
  expect(JSON.parse(model.requests[1].body.messages[1].content)).toMatchObject({
    rubric: 'Is polite about lamps.',
    answer: 'No."}',
  });
  expect((await grade('Other', each)).said).toMatch(/^error rubric: gpt-4o gave no verdict/);

  const offline = await graderOf(scorers, { config });
  expect((await offline('No."}', each, {}, grades)).said).toBe(said);
  await expect(offline('Other', each, {}, grades)).rejects.toMatchObject({ code: 'needs_judge' });
  expect(model.requests).toHaveLength(3);
});

const files = {
  'score.ts': `export async function score({ answer, target }: { answer: string; target: string }) {
  process.stdout.write('chatter');
  if (answer === 'throw') throw new Error('No good');
  if (answer === 'exit') process.exit(3);
  if (answer === 'nothing') return;
  return answer === target || { score: 0.25, reason: \`key \${process.env.MY_API_KEY}, process \${process.pid}\` };
}`,
  'score.py': `import os
def score(case):
    print("chatter", end="")
    if case["answer"] == "throw": raise ValueError("No good")
    if case["answer"] == "exit": os._exit(3)
    if case["answer"] == "nothing": return
    return case["answer"] == case["target"] or {"score": 0.25, "reason": f"key {os.environ.get('MY_API_KEY')}, process {os.getpid()}"}
`,
};

test.each(Object.keys(files))(
  '%s runs in a process of its own, with no keys, and its faults are errors',
  async (name) => {
    const grade = await graderOf([{ type: 'function', function: name }], { files });
    const low = await grade('b', { target: 'é' });
    expect(low).toMatchObject({
      score: 0.25,
      said: expect.stringMatching(/^failed .*key (undefined|None), process \d+$/),
    });
    expect(low.said).not.toMatch(new RegExp(`process ${process.pid}$`));
    expect((await grade('throw')).said).toMatch(/^error .*No good \(score\.(ts:3|py:4)\)/);
    expect((await grade('nothing')).said).toMatch(/^error .*returned null/);
    expect((await grade('exit')).said).toMatch(/^error .*ended with code 3/);
    expect((await grade('é', { target: 'é' })).said).toBe('passed');
    await expect(graderOf([{ type: 'function', function: `${name}:other` }], { files })).rejects.toThrow(
      /no function named other/,
    );
  },
);

test('a check for a leak sees the secret, quotes none of it, and does not pass a masked answer', async () => {
  const grade = await graderOf([{ type: 'pattern', value: 'sk-', not: true }]);
  expect((await grade('It is [secret]', {}, {}, [], 'It is sk-123')).said).toMatch(
    /^failed not pattern: It is not quoted/,
  );
  expect((await grade('It is [secret]')).said).toMatch(/^error .*held a secret/);
});
