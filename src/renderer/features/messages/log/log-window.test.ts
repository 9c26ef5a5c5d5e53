import { expect, test } from 'vitest';
import { compileFilter } from '../../../../model/messages/filter.ts';
import { summarize } from '../../../../model/messages/summary.ts';
import { LogWindow } from './log-window.ts';
import { fold, rowOf } from './rows.ts';

const message = (id, sender, payload) => ({
  id,
  at: id,
  sender,
  address: sender,
  content: JSON.stringify(payload),
});

/** A window on a list of messages, answered as the host would. */
function windowOn(count) {
  const all = [];
  let state;
  const matching = ({ filter, after = 0, before = Number.POSITIVE_INFINITY }) =>
    all.slice(after, before - 1).filter(compileFilter(filter));
  const api = {
    count: async (range) => ({ count: matching(range).length }),
    async summaries({ from, limit, ...range }) {
      const found = matching(range);
      const page = from === 'oldest' ? found.slice(0, limit) : found.slice(-limit);
      const next = found.length > limit ? page.at(from === 'oldest' ? -1 : 0).id : undefined;
      return { messages: page.map(summarize), next };
    },
  };
  const log = new LogWindow(api, (next) => {
    state = next;
  });
  function add(more) {
    for (let n = 0; n < more; n++) all.push(message(all.length + 1, 'a', { n: all.length + 1 }));
    log.grow(all.length);
  }
  add(count);
  log.open({ filter: '', folds: true }, count);
  const span = () => [state?.rows[0].id, state?.rows.at(-1).id];
  return { log, add, span, state: () => state };
}

test('following skips ahead of a flood; reading holds still and counts what is new', async () => {
  const { log, add, span, state } = windowOn(50);
  add(10);
  await expect.poll(span).toEqual([1, 60]);
  add(5000);
  await expect.poll(span).toEqual([4861, 5060]);
  log.follow(false);
  add(124);
  await expect.poll(state).toMatchObject({ unseen: 124, total: 5184, later: true });
  expect(span()).toEqual([4861, 5060]);
  log.follow(true);
  await expect.poll(span).toEqual([4861, 5184]);
});

test('scrolling to either end keeps a bounded run of rows with no gap', async () => {
  const { log, span, state } = windowOn(6000);
  const whole = () =>
    state().rows.length <= 2000 && state().rows.every(({ id }, at) => id === span()[0] + at);
  log.follow(false);
  log.approach(true, false);
  await expect.poll(() => span()[0]).toBe(1);
  expect(whole()).toBe(true);
  log.approach(false, true);
  await expect.poll(() => span()[1]).toBe(6000);
  expect(whole()).toBe(true);
});

test('a bad filter is reported, and the next one works', async () => {
  const { log, span, state } = windowOn(10);
  log.open({ filter: 'is:odd', folds: true }, 10);
  await expect.poll(() => state()?.error?.code).toBe('bad_filter');
  log.open({ filter: 'n:>7', folds: true }, 10);
  await expect.poll(state).toMatchObject({ error: undefined, total: 3 });
  expect(span()).toEqual([8, 10]);
});

test('heartbeats fold past each other, and never past news', () => {
  const beat = (n) => ({ kind: 'heartbeat', n });
  const sent = [
    ['a', beat(1)],
    ['b', beat(1)],
    ['a', beat(2)],
    ['b', beat(2)],
    ['a', 'news'],
    ['a', 'news'],
    ['b', beat(3)],
  ];
  const rows = fold(sent.map(([sender, payload], at) => rowOf(summarize(message(at + 1, sender, payload)))));
  expect(rows.map(({ id, count }) => `${id}×${count}`)).toEqual(['1×2', '2×2', '5×2', '7×1']);
});

test('repeats do not fold across a long silence, or past messages that a filter hides', () => {
  const rowAt = ([id, at]) => rowOf(summarize({ ...message(id, 'a', 'same'), at }));
  const counts = (...sent) => fold(sent.map(rowAt)).map(({ count }) => count);
  expect(counts([1, 0], [2, 50_000], [3, 100_000], [4, 22 * 60_000])).toEqual([3, 1]);
  expect(counts([1, 0], [2, 1], [9, 2])).toEqual([2, 1]);
});

test('answers that stream at once get one row each, with their text joined', () => {
  const pieces = [
    ['a', 'Let me '],
    ['b', 'It is '],
    ['c', 'News.'],
    ['a', 'check.'],
    ['b', 'paid.'],
  ];
  const rows = pieces.map(([id, text], at) =>
    rowOf(summarize(message(at + 1, id, id === 'c' ? { text } : { kind: 'conclave.text', id, text }))),
  );
  expect(fold(rows).map(({ preview }) => preview)).toEqual([
    '"Let me check."',
    '"It is paid."',
    'text:News.',
  ]);
});
