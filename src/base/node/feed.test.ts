import { expect, test } from 'vitest';
import { Listeners, until } from './feed.ts';

test('a wait sees a state that lasts for only one change, and stops asking then', async () => {
  const changes = new Listeners();
  let asked = 0;
  const wait = until(changes.add, () => ++asked === 2);
  changes.emit();
  changes.emit();
  expect([await wait, asked]).toEqual([true, 2]);
});

test('a wait ends with its signal, or with what its check throws', async () => {
  const changes = new Listeners();
  const stop = new AbortController();
  const wait = until(changes.add, () => false, stop.signal);
  stop.abort();
  expect(await wait).toBe(false);
  await expect(until(changes.add, () => JSON.parse('{'))).rejects.toThrow(SyntaxError);
});
