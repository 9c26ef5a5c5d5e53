import { expect, test } from 'vitest';
import { Scenario } from '../../model/evaluation/scenario.ts';
import { encodeEnvelope } from '../../protocol/encode.ts';
import { diffAnswers, judgeReplay } from '../scenario/replay.ts';
import { judgeTrial } from '../trial/judge.ts';
import { compareRuns, expectedOf, match } from './expected.ts';
import { comparable, ignoring } from './payloads.ts';

test('key order never matters, and an ignored key must still be there', () => {
  const text = (payload) => comparable(payload, ignoring([], ['id']));
  expect(text({ a: 1, b: [{ id: 1 }] })).toBe(text({ b: [{ id: 2 }], a: 1 }));
  expect(text({ a: 1, id: 1 })).not.toBe(text({ a: 1 }));
  expect(text({ paid: 1 })).not.toBe(text({ paid: 2 }));
});

test.each([
  ['sku', ['…', '…']],
  ['items.sku', ['…', '…']],
  ['items[].sku', ['…', '…']],
  ['items[1].sku', ['a', '…']],
])('ignoring %s leaves %j', (field, skus) => {
  const order = (list) => ({ order: { items: list.map((sku) => ({ sku })) } });
  expect(JSON.parse(comparable(order(['a', 'b']), ignoring([], [field])))).toEqual(order(skus));
});

test('a changed answer is shown without the values that were ignored in it', () => {
  const expected = [{ payload: { id: 'a', price: 10 }, varies: ['id'] }];
  expect(diffAnswers(expected, [{ id: 'b', price: 11 }], { ignore: [], ordered: true })).toEqual([
    { type: 'missing', payload: '{"id":"…","price":10}' },
    { type: 'extra', payload: '{"id":"…","price":11}' },
  ]);
});

test('answers that come in another order are paired by their content, and only the time is seen to vary', () => {
  const first = [1, 2, 3].map((n) => ({ n, at: 10 + n }));
  const again = [3, 1, 2].map((n) => ({ n, at: 20 + n }));
  expect(expectedOf(first, compareRuns(first, again)).map(({ varies }) => varies)).toEqual([
    ['at'],
    ['at'],
    ['at'],
  ]);
});

test('a coin that fell the same way twice is no constant, and a text that never varied is', () => {
  const first = [
    { n: 1, text: 'heads' },
    { n: 2, text: 'tails' },
    { n: 3, text: 'The price is 10' },
  ];
  const again = [{ n: 1, text: 'tails' }, first[1], first[2]];
  expect(expectedOf(first, compareRuns(first, again)).map(({ varies }) => varies)).toEqual([
    ['text'],
    ['text'],
    [],
  ]);
});

test('a lenient expectation does not take the only answer that fits a strict one', () => {
  expect(
    match(
      [
        { payload: 'any', varies: [''] },
        { payload: 'this', varies: [] },
      ],
      ['this', 'other'],
    ),
  ).toEqual([1, 0]);
});

const run = (steps, { sender = 'event', ...rest } = {}) => ({
  sent: steps.flatMap((payloads, step) =>
    payloads.map((payload) => ({
      name: 'A',
      line: encodeEnvelope(payload),
      payload,
      sender,
      isTimely: sender === 'event',
      step,
    })),
  ),
  failures: [],
  waits: [],
  ...rest,
});
const waited = { waits: [{ type: 'waited', patienceMs: 1, on: [] }] };
const loop = (...steps) => run(steps, { ...waited, sender: 'loop' });
const timer = (...steps) => run(steps, { ...waited, sender: 'timer' });
const failed = (step) => ({ failures: [{ name: 'A', step, error: { code: 'thrown', message: 'No.' } }] });

test.each([
  ['equal answers', run([[], [1], [2]]), run([[], [1], [2]]), 'same'],
  ['no answers', run([[], [], []]), run([[], [], []]), 'nothing_compared'],
  ['only a greeting', run([['hello'], [], []]), run([['hello'], [], []]), 'nothing_compared'],
  ['a lost answer', run([[], [1], [2]]), run([[], [1], []]), 'differs'],
  ['an answer too many', run([[], [], []]), run([[], [1], []]), 'differs'],
  ['an answer to another message', run([[], [1], []]), run([[], [], [1]]), 'differs'],
  ['an answer that outlasted a wait', loop([], [1], [2]), loop([], [], [1, 2]), 'same'],
  [
    'a late answer of an agent that said it was done',
    run([[], [1], []]),
    run([[], [], [1]], waited),
    'differs',
  ],
  ['swapped answers after a wait', loop([], [1], [2]), loop([], [2], [1]), 'differs'],
  ['one error on both sides', run([[], [1], []], failed(2)), run([[], [1], []], failed(2)), 'differs'],
  ['a parent that did not start', run([[]], failed(0)), run([[], [1], [2]]), 'nothing_compared'],
])('a trial with %s', (_, first, result, verdict) => {
  expect(judgeTrial({ messages: ['1', '2'], first, result, repeats: [], quiet: undefined }).verdict).toBe(
    verdict,
  );
});

test('a message that both sides failed on is shown as failed, and not as a difference', () => {
  const side = () => run([[], [1], []], failed(2));
  const runs = { messages: ['1', '2'], first: side(), result: side(), repeats: [], quiet: undefined };
  expect(judgeTrial(runs).steps.map(({ verdict }) => verdict)).toEqual([
    'nothing_compared',
    'same',
    'failed',
  ]);
});

const both = (one, other) => ({ ...one, sent: [...one.sent, ...other.sent] });
const answers = run([[], ['a'], ['b']]);
const states = (...counts) => counts.map((count) => ({ count }));
/** The verdict on a result, when its parents' runs were these. Each run also gave two ordinary answers. */
function verdictOn(result, quiet, ...runs) {
  const [first, ...repeats] = runs.map((each) => both(each, answers));
  return judgeTrial({ messages: ['1', '2'], first, repeats, quiet, result: both(result, answers) }).verdict;
}

test.each([timer, loop])(
  'a state that only a heartbeat shows is compared, however often it is sent (%#)',
  (sender) => {
    const parents = [
      sender(states(0), states(0, 0), states(0, 0)),
      sender(states(0), states(1, 1), states(2, 2)),
      sender(states(0, 0), states(1, 1, 1), states(2, 2)),
    ];
    expect(verdictOn(sender(states(0), states(0, 1), states(1, 2, 2, 2)), ...parents)).toBe('same');
    expect(verdictOn(sender(states(0), states(1, 1), states(1, 1)), ...parents)).toBe('differs');
  },
);

test('a slow heartbeat with the time in it is known, though it came only once with no input', () => {
  const beat = (at) => loop([], [{ at }], []);
  expect(verdictOn(beat(4), beat(1), beat(2), beat(3))).toBe('same');
  expect(verdictOn(loop(), beat(1), beat(2), beat(3))).toBe('differs');
});

test("a timer's outbox holds answers, even several for each message", () => {
  const outbox = (last) => timer([], states(1, 2), states(3, last));
  expect(verdictOn(outbox(4), timer(), outbox(4))).toBe('same');
  expect(verdictOn(outbox(5), timer(), outbox(4), outbox(4))).toBe('differs');
});

test.each([
  [(id) => id, 'nothing_compared'],
  [(id) => ({ reply: { text: id } }), 'nothing_compared'],
  [(id) => ({ id, items: [] }), 'same'],
])('an answer counts only if some value in it does not vary (%#)', (answer, verdict) => {
  const [first, again, result] = ['x', 'y', 'z'].map((id) => run([[], [answer(id)]]));
  expect(judgeTrial({ messages: ['1'], first, repeats: [again], quiet: undefined, result }).verdict).toBe(
    verdict,
  );
});

test.each([
  ['@@ -1 +1 @@\n-id 1\n+id 2\n', 'same'],
  ['@@ -1 +1 @@\n-id 1\n+id 2\n the rest was cut…', 'differs'],
  ['The two requests have too little in common to show a diff.', 'differs'],
])('a changed request passes only if all that changed was seen to vary: %j', (diff, verdict) => {
  const scenario = Scenario.parse({
    agents: ['A'],
    messages: [{ from: 'A', payload: 1 }],
    varying_request_lines: ['id 1'],
    recording: { version: 1, parts: [], calls: [] },
  });
  const model = { differences: [{ agent: 'A', kind: 'changed', diff }], unused: [] };
  expect(judgeReplay(scenario, { ...run([[1]]), model }, 0).verdict).toBe(verdict);
});
