import { expect, test } from 'vitest';
import { decideRestart } from './restart-policy.ts';

const policy = { when: 'on_failure', max_retries: 8, delay_ms: 500 };
const crash = (attempt, lastedMs = 10) => decideRestart(policy, { failed: true, lastedMs, attempt });

test('each wait is twice the last, up to 30 seconds, and then the supervisor gives up', () => {
  const waits = [0, 1, 2, 3, 4, 5, 6, 7].map((attempt) => crash(attempt).delayMs);
  expect(waits).toEqual([500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]);
  expect(crash(8)).toEqual({ type: 'give_up' });
});

test('a run that lasted a minute starts the count again', () => {
  expect(crash(8, 60_000)).toEqual({ type: 'restart', attempt: 1, delayMs: 500 });
});
