import { expect, onTestFinished, test, vi } from 'vitest';
import { Shutdown } from './shutdown.ts';

/** Closes one part of each kind on a fake clock, and returns when each began to close and when all was over. */
async function closeWith(durations) {
  vi.useFakeTimers({ now: 0 });
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => void [vi.useRealTimers(), logged.mockRestore()]);
  const shutdown = new Shutdown();
  const times = {};
  for (const kind of ['database', 'relay', 'agents', 'service']) {
    const close = () => {
      times[kind] = Date.now();
      if (durations[kind] === 'throws') throw new Error('broken');
      return durations[kind] && new Promise((resolve) => setTimeout(resolve, durations[kind]));
    };
    shutdown.own({ close }, kind);
  }
  const closed = shutdown.close().then(() => Date.now());
  await vi.advanceTimersByTimeAsync(60_000);
  return { ...times, over: await closed, logged: logged.mock.calls.flat().join() };
}

test('each part closes after the one before it, even if that one fails', async () => {
  const times = await closeWith({ service: 'throws', agents: 3000, relay: 100 });
  expect(times).toEqual({
    service: 0,
    agents: 0,
    relay: 3000,
    database: 3100,
    over: 3100,
    logged: 'Error: broken',
  });
});

test('a slow service keeps the database open, but does not hold up the agents', async () => {
  expect(await closeWith({ service: 2000 })).toMatchObject({ agents: 800, database: 2000, logged: '' });
});

test('when every part hangs, closing is still over within five seconds, and says so', async () => {
  const never = 1e9;
  const times = await closeWith({ service: never, agents: never, relay: never, database: never });
  expect(times).toMatchObject({ agents: 800, relay: 4000, over: 4700 });
  expect(times.logged).toContain('(service, agents, relay, database)');
});
