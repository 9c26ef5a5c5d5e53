import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { createAgent, stay } from '../index.ts';
import { listener, onHeard, relayAndLog, senderConfig, withData } from '../test-support/setup.ts';

const never = new Promise(() => {});
const upTo = (count) => Array.from({ length: count }, (_, index) => index);

describe('a reactive sender', () => {
  test('is called once for each of a burst of messages, and sees the state that each left', async () => {
    const { relay, sent } = await relayAndLog();
    const agent = listener();
    let committed = 0;
    agent.downloadStates(() => committed++);
    agent.hook('send', async (payload) => await payload);
    agent.send('ready', onHeard, async () => committed);
    await relay.start(agent);
    for (const n of upTo(5)) relay.send(n);
    await expect.poll(sent).toEqual([1, 2, 3, 4, 5]);
  });

  test('that waits for nothing sends all its payloads before the next call begins', async () => {
    const { relay, sent } = await relayAndLog();
    const agent = listener();
    agent.hook('send', async (payload) => payload);
    agent.send('ready', { ...withData, multi: true }, async (count: any) => upTo(count));
    agent.send('ready', onHeard, () => 'end');
    await relay.start(agent);
    for (const count of [30, 1]) relay.send(count);
    await expect.poll(sent).toEqual([...upTo(30), 'end', 0, 'end']);
  });

  test('never overlaps itself: events that arrive while it runs share one more call', async () => {
    const { relay, sent } = await relayAndLog();
    const agent = listener();
    const gate = Promise.withResolvers<void>();
    let calls = 0;
    agent.send('ready', onHeard, async () => `slow ${++calls}${(await gate.promise) ?? ''}`);
    agent.send('ready', withData, (n) => n);
    const running = await relay.start(agent);
    for (const n of upTo(4)) relay.send(n);
    await expect.poll(sent).toEqual(upTo(4));
    expect(calls).toBe(1);
    gate.resolve();
    await running.stop();
    await expect.poll(sent).toEqual([...upTo(4), 'slow 1', 'slow 2']);
  });

  test('gets live data, or a snapshot, and only what whenData admits', async () => {
    const { relay } = await relayAndLog();
    const agent = createAgent({ name: 'Data', flow: true });
    const shared = { n: 0 };
    const changed = Promise.withResolvers<void>();
    agent.receive('--> a', ({ content }) => stay('ok', content === 'skip' ? null : shared));
    const later = (mode) => async (data) => `${mode} ${(await changed.promise) ?? data.n}`;
    const options = { onActions: ['stay'], useData: true, whenData: (data) => data.n === 0 } as const;
    agent.send('', options, later('live'));
    agent.send('', { ...options, dataMode: 'snapshot' }, later('snapshot'));
    agent.send('', options, () => 'seen');
    await relay.start(agent);

    relay.send('skip');
    relay.send('go');
    expect(await relay.next()).toBe('seen');
    shared.n = 1;
    changed.resolve();
    expect([await relay.next(), await relay.next()]).toEqual(['live 1', 'snapshot 0']);
  });

  test('warns past 80% of its queue, stops receiving when it is full, and loses nothing', async () => {
    const { relay, log, sent } = await relayAndLog();
    const agent = listener();
    const gate = Promise.withResolvers<void>();
    let received = 0;
    agent.downloadStates(() => received++);
    agent.send('ready', withData, (n) => gate.promise.then(() => n));
    await relay.start(
      agent,
      senderConfig({ concurrency_limit: 2, queue_maxsize: 10, event_bridge_maxsize: 5 }),
    );

    for (const n of upTo(3000)) relay.send(n);
    await log.has('over 80% full. Slow its producers, or raise queue_maxsize. waiting=9');
    await expect.poll(() => received).toBe(2 + 10 + 5);
    gate.resolve();
    await expect.poll(sent).toEqual(upTo(3000));
  });
});

describe('a plain sender', () => {
  test('that blocks or floods holds up neither the others nor a quit', async () => {
    const { relay } = await relayAndLog();
    const agent = listener();
    agent.send('blocks', () => never);
    agent.send('floods', () => 'noise');
    agent.hook('send', (payload) => (payload === 'noise' ? null : payload));
    agent.send('ready', withData, (data) => (data === 'quit' ? agent.quit() : data));
    const running = await relay.start(agent);
    relay.send('ping');
    expect(await relay.next()).toBe('ping');
    relay.send('quit');
    await running.ended;
  });

  test('with nothing to say rests longer and longer, and a message wakes it', async () => {
    const { relay } = await relayAndLog();
    const agent = createAgent({ name: 'Idle' });
    const pending: unknown[] = [];
    const timers = vi.spyOn(globalThis, 'setTimeout');
    agent.receive('', ({ content }) => void pending.push(content));
    let calls = 0;
    const rested = Promise.withResolvers<void>();
    agent.send('', () => (++calls === 8 ? rested.resolve() : pending.shift()));
    await relay.start(agent);
    await rested.promise;
    expect(timers.mock.calls.some(([, ms = 0]) => ms > 64 && ms <= 250)).toBe(true);
    timers.mockRestore();
    relay.send('hello');
    expect(await relay.next()).toBe('hello');
  });

  test('that keeps failing ends the agent after max_worker_errors calls', async () => {
    const { relay } = await relayAndLog();
    const agent = createAgent({ name: 'Broken' });
    let calls = 0;
    agent.send('', { name: 'letters', multi: true }, () => (++calls === 2 ? null : 'abc'));
    const running = await relay.start(agent);
    await expect(running.ended).rejects.toThrow(/"letters" failed 3 times in a row.*Return a list/);
    expect([calls, relay.messages]).toEqual([5, []]);
  });
});

describe('a timed sender', () => {
  test('fires at once, and skips the ticks that fall during a call', async () => {
    const { relay } = await relayAndLog();
    const agent = createAgent({ name: 'Timed' });
    let running = 0;
    agent.send('daily', { every: 86_400 * 100 }, () => ({ daily: true }));
    agent.send('off', { every: 0.001, runWhile: false }, () => ({ off: true }));
    agent.send('slow', { every: 0.001 }, async () => {
      const overlap = running++;
      await sleep(10);
      running--;
      return { overlap };
    });
    await relay.start(agent);
    await expect.poll(() => relay.messages.length).toBeGreaterThan(5);
    expect(relay.messages.map(({ content }) => content).filter(({ overlap }: any) => overlap !== 0)).toEqual([
      { daily: true },
    ]);
  });

  test('pauses while its guard is false or throws', async () => {
    const { relay, log } = await relayAndLog();
    const agent = createAgent({ name: 'Guarded' });
    const answers = [() => false, () => JSON.parse('{')];
    agent.send('', { every: 0.001, runWhile: async () => answers.shift()?.() ?? true }, () => answers.length);
    await relay.start(agent);
    expect(await relay.next()).toBe(0);
    expect(log.text).toContain('its guard counts as false');
  });

  test('that is reactive waits for an event, and a false guard disarms it', async () => {
    const { relay, sent } = await relayAndLog();
    const agent = listener();
    let left = 0;
    let asked = 0;
    agent.downloadStates(() => {
      left = 3;
    });
    agent.send('ready', { ...onHeard, every: 0.001, runWhile: () => ++asked > 0 && left > 0 }, () => left--);
    await relay.start(agent);
    expect(asked).toBe(0);
    relay.send('go');
    await expect.poll(() => [sent(), asked]).toEqual([[3, 2, 1], 4]);
    relay.send('go');
    await expect.poll(() => [sent(), asked]).toEqual([[3, 2, 1, 3, 2, 1], 8]);
  });

  test('with data collects events between ticks, and a stop sends what is left', async () => {
    const { relay, sent } = await relayAndLog();
    const agent = listener();
    let received = 0;
    agent.downloadStates(() => received++);
    agent.send('ready', { ...withData, every: 3600 }, (n) => n);
    const running = await relay.start(agent);
    relay.send(0);
    await relay.next();
    for (const n of [1, 2]) relay.send(n);
    await expect.poll(() => received).toBe(3);
    expect(sent()).toEqual([0]);
    await running.stop();
    await expect.poll(sent).toEqual([0, 1, 2]);
  });
});

test('a payload that would outgrow a line when relayed is refused, and a JSON-like string is warned of', async () => {
  const { relay, log } = await relayAndLog();
  const agent = listener();
  agent.send('ready', { ...onHeard, multi: true }, () => [
    'é'.repeat(11_000),
    'x'.repeat(60_000),
    '1.10',
    'true',
  ]);
  await relay.start(agent);
  relay.send('go');
  expect(await relay.next()).toHaveLength(60_000);
  expect([await relay.next(), await relay.next()]).toEqual(['1.10', 'true']);
  expect(log.text).toMatch(/a payload was not sent: Relayed, it would have 66\d+ bytes/);
  expect(log.text.match(/looks like JSON.*/g)).toEqual([expect.stringContaining('sent=1.10 arrives=1.1')]);
});
