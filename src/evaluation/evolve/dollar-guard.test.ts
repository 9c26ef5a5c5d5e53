import { setImmediate as later } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { DollarGuard } from './dollar-guard.ts';
import { History } from './history.ts';
import { plainSpace } from './test-support/plain-space.ts';

const { signal } = new AbortController();
/** It may cost $0.20, and turns out to cost $0.10. */
const call = {
  provider: 'custom',
  model: 'mine',
  price: { input: 100, output: 100 },
  promptTokens: 1000,
  maxTokens: 1000,
};
const used = { usage: { prompt: 1000, completion: 0, cached: 0 } };

function guardOf(budget) {
  const history = new History(plainSpace([]), []);
  const totals = [];
  const guard = new DollarGuard(history, budget, (event) => {
    history.add(event);
    totals.push(history.spent.dollars);
  });
  return { guard, history, totals };
}

test('calls that overlap wait for room, and the journal never has less than they may cost, nor more than the budget', async () => {
  const { guard, history, totals } = guardOf(0.75);
  const calls = Array.from({ length: 10 }, async () => {
    const admitted = await guard.admit(call, signal);
    await later();
    await admitted.end(used);
  });
  const made = (await Promise.allSettled(calls)).filter(({ status }) => status === 'fulfilled');
  expect(made).toHaveLength(6);
  expect(totals[0]).toBeCloseTo(0.2);
  expect(Math.max(...totals)).toBeLessThanOrEqual(0.75);
  expect(history).toMatchObject({ isCapped: true, spent: { dollars: expect.closeTo(0.6) } });
});

test("a request with no limit needs room for its model's longest reply", async () => {
  const unlimited = { ...call, model: 'openai/gpt-5-mini', maxTokens: undefined };
  await expect(guardOf(12).guard.admit(unlimited, signal)).rejects.toThrow('could pass');
  const { guard, history } = guardOf(13);
  await guard.admit(unlimited, signal);
  expect(history.spent.reserved).toBeCloseTo(12.9);
});

test('a resumed search expects a call to cost as much as the dearest before the break', async () => {
  const { guard, history } = guardOf(2);
  await (await guard.admit(call, signal)).end({ usage: { ...used.usage, completion: 10_000 } });
  await expect(new DollarGuard(history, 2, () => {}).admit(call, signal)).rejects.toThrow('could pass');
});

test('a model with no price is refused under a budget in dollars, and only then', async () => {
  const unpriced = { ...call, price: undefined };
  await expect(guardOf(5).guard.admit(unpriced, signal)).rejects.toThrow('The price of mine is not known');
  await expect(guardOf(undefined).guard.admit(unpriced, signal)).resolves.toBeDefined();
});
