import { expect, test } from 'vitest';
import { encodeEnvelope } from '../../protocol/encode.ts';
import { diffAnswers } from '../scenario/replay.ts';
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

const waited = [{ type: 'waited', patienceMs: 1, on: [] }];
const run = (steps, rest = {}) => ({
  sent: steps.flatMap((payloads, step) =>
    payloads.map((payload) => ({ name: 'A', line: encodeEnvelope(payload), payload, sender: 'event', step })),
  ),
  failures: [],
  waits: [],
  ...rest,
});
const failed = (step) => ({ failures: [{ name: 'A', step, error: { code: 'thrown', message: 'No.' } }] });

test.each([
  ['equal answers', run([[], [1], [2]]), run([[], [1], [2]]), 'same'],
  ['no answers', run([[], [], []]), run([[], [], []]), 'nothing_compared'],
  ['only a greeting', run([['hello'], [], []]), run([['hello'], [], []]), 'nothing_compared'],
  ['a lost answer', run([[], [1], [2]]), run([[], [1], []]), 'differs'],
  ['an answer too many', run([[], [], []]), run([[], [1], []]), 'differs'],
  ['an answer to another message', run([[], [1], []]), run([[], [], [1]]), 'differs'],
  ['an answer that outlasted a wait', run([[], [1], [2]]), run([[], [], [1, 2]], { waits: waited }), 'same'],
  ['swapped answers after a wait', run([[], [1], [2]]), run([[], [2], [1]], { waits: waited }), 'differs'],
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
