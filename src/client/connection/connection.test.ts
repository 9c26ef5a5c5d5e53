import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startRelay } from '../../relay/index.ts';
import { startTestRelay } from '../../testing/test-relay.ts';
import { ClientConfig } from '../config.ts';
import { strandOf } from '../define/agent.ts';
import { createAgent, stay } from '../index.ts';
import { runStrands } from '../runtime/runtime.ts';
import { captureLog, listener, onHeard, relayAndLog, senderConfig, withData } from '../test-support/setup.ts';
import { chooseRelays } from './addresses.ts';

async function deadPort() {
  await using relay = await startRelay({ port: 0 });
  return relay.port;
}

function run(agent, port, reconnection) {
  const stopping = new AbortController();
  const config = { hyper_parameters: { reconnection: { retry_delay_seconds: 0.01, ...reconnection } } };
  const ended = agent.run({ port, config, signal: stopping.signal });
  onTestFinished(async () => {
    stopping.abort();
    await ended.catch(() => {});
  });
  return ended;
}

test('the environment beats the config, which beats the arguments of run', () => {
  const plan = (config, env = {}) =>
    chooseRelays({ host: 'code', port: 1 }, ClientConfig.parse(config), env, true);
  const withFallback = { port: 2, hyper_parameters: { reconnection: { default_port: 3 } } };
  const hosted = { host: 'app', port: 4 };
  expect(chooseRelays({}, ClientConfig.parse({}), {}, false).primary).toEqual({
    host: '127.0.0.1',
    port: 8888,
  });
  expect(plan(withFallback)).toEqual({
    primary: { host: 'code', port: 2 },
    fallback: { host: 'code', port: 3 },
    hosted: false,
  });
  expect(plan(withFallback, { CONCLAVE_HOST: 'app', CONCLAVE_PORT: '4' })).toEqual({
    primary: hosted,
    fallback: hosted,
    hosted: true,
  });
});

describe('reconnection', () => {
  test('backs off, and gives up with an error after five failures', async () => {
    const log = captureLog();
    const port = await deadPort();
    await expect(run(listener(), port, {})).rejects.toThrow(
      `No connection to the relay at 127.0.0.1:${port}: nothing is listening there. Start one`,
    );
    expect(log.text.match(/in [\d.]+ s/g)).toEqual(['in 0.01 s', 'in 0.02 s', 'in 0.01 s', 'in 0.01 s']);
  });

  test('fails over to the default address', async () => {
    const { relay } = await relayAndLog();
    const agent = createAgent({ name: 'Mover' });
    agent.send('', { every: 3600 }, () => 'here');
    run(agent, await deadPort(), { default_port: relay.port });
    expect(await relay.next()).toBe('here');
  });

  test('counts afresh after each success, and timed senders restart', async () => {
    captureLog();
    await using relay = await startRelay({ port: 0, idleSeconds: 0.05 });
    const agent = createAgent({ name: 'Stubborn' });
    let connections = 0;
    agent.send('', { every: 3600 }, () => void (++connections === 7 && agent.quit()));
    await run(agent, relay.port, {});
    expect(connections).toBe(7);
  });

  test('sends what was produced while the relay was away', async () => {
    const log = captureLog();
    const first = await startRelay({ port: 0 });
    const agent = createAgent({ name: 'Patient' });
    const results = [Promise.withResolvers(), Promise.withResolvers()];
    let calls = 0;
    agent.send('', () => results[calls++]?.promise);
    const ended = run(agent, first.port, { primary_retry_limit: null, max_retry_delay_seconds: 0.05 });
    await expect.poll(() => calls).toBe(1);
    await first.close();
    await log.has('No connection');
    results[0]?.resolve('late');

    await using second = await startRelay({ port: first.port });
    let relayed = '';
    second.observe((event) => {
      if (event.type === 'relayed') relayed += event.envelopes;
    });
    await expect.poll(() => relayed).toContain('late');
    agent.quit();
    await ended;
    expect(log.text).toMatch(/Stopped.*sent=1 retried=1 dropped=0/);
  });
});

test('a sender waits while the relay does not read, and goes on when it does', async () => {
  captureLog();
  await using server = createServer({ pauseOnConnect: true }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const agent = createAgent({ name: 'Flood' });
  const [line, total] = ['x'.repeat(50_000), 600];
  let calls = 0;
  agent.send('', () => (calls < total ? { number: calls++, line } : null));
  const ended = agent.run({ port: (server.address() as AddressInfo).port });
  const [socket] = await once(server, 'connection');
  try {
    const counts: number[] = [];
    const stalled = () => counts.unshift(calls) > 1 && calls > 0 && counts[1] === calls;
    await expect.poll(stalled).toBe(true);
    expect(calls).toBeLessThan(total);
    socket.resume();
    await expect.poll(() => calls).toBe(total);
  } finally {
    agent.quit();
    await ended;
    socket.destroy();
  }
});

test('a sender that travels still sends its result to the old relay', async () => {
  const { relay } = await relayAndLog();
  await using away = await startTestRelay();
  const agent = listener();
  agent.send('arrival', { every: 3600 }, () => 'arrived');
  agent.send('ready', onHeard, async () => {
    agent.travelTo(away.host, away.port);
    await new Promise((resolve) => setImmediate(resolve));
    return 'leaving';
  });
  await relay.start(agent);
  expect(await relay.next()).toBe('arrived');
  relay.send('go');
  expect([await relay.next(), await away.next()]).toEqual(['leaving', 'arrived']);
});

test('a sender that travels on every connection makes only a few a second', async () => {
  const { relay } = await relayAndLog();
  const agent = createAgent({ name: 'Restless' });
  agent.send('', { every: 3600 }, () => {
    agent.travelTo(relay.host, relay.port);
    return performance.now();
  });
  await relay.start(agent);
  const [first, , , fourth] = [
    await relay.next<number>(),
    await relay.next(),
    await relay.next(),
    await relay.next<number>(),
  ];
  expect(fourth - first).toBeGreaterThanOrEqual(500);
});

describe('ending', () => {
  test("quit finishes earlier answers, and discards the caller's and all later messages", async () => {
    const { relay, sent } = await relayAndLog();
    const agent = listener();
    const quitting = Promise.withResolvers<void>();
    agent.receive('/all', ({ content }) => {
      if (content !== 'quit') return;
      agent.quit();
      quitting.resolve();
    });
    agent.send('ready', withData, (data) => quitting.promise.then(() => data));
    const running = await relay.start(agent);
    for (const text of ['before', 'quit', 'after']) relay.send(text);
    await running.ended;
    expect(sent()).toEqual(['before']);
  });

  test('a stop waits only so long for a handler', async () => {
    const { relay, log } = await relayAndLog();
    const agent = listener();
    const entered = Promise.withResolvers<void>();
    agent.receive('/all', () => new Promise<void>(() => entered.resolve()));
    const running = await relay.start(agent, senderConfig({ drain_timeout_seconds: 0.05 }));
    relay.send('hang');
    await entered.promise;
    await running.stop();
    expect(log.text).toContain('left unfinished');
  });
});

describe('strands', () => {
  function answering(name, heard, answer) {
    const agent = listener(name);
    agent.send('ready', withData, (data) =>
      data === `quit ${name}` ? agent.quit() : data === heard ? answer : null,
    );
    return agent;
  }

  async function start(relay, log, options) {
    const stopping = new AbortController();
    const ended = runStrands({ name: 'Merged', port: relay.port, signal: stopping.signal, ...options });
    onTestFinished(() => stopping.abort());
    await log.has('Connected');
    return { ended };
  }

  test.each([
    [true, ['b', 'c']],
    [false, ['b']],
  ])('side by side, with hearing %s, send %j, and end one by one', async (hearEachOther, expected) => {
    const { relay, log, sent } = await relayAndLog();
    const strands = [answering('One', 'a', 'b'), answering('Two', 'b', 'c')].map(strandOf);
    const { ended } = await start(relay, log, { strands, hearEachOther });
    relay.send('a');
    await expect.poll(sent).toEqual(expected);
    relay.send('quit One');
    await log.has('One This strand has ended.');
    for (const text of ['a', 'b']) relay.send(text);
    await expect.poll(sent).toEqual([...expected, 'c']);
    relay.send('quit Two');
    await ended;
  });

  test('a shared hook outlives the strand that it came from', async () => {
    const { relay, log } = await relayAndLog();
    const signer = answering('Signer', 'a', 'b');
    signer.hook('send', (text) => ({ text, signed: true }));
    const [first, second] = [strandOf(signer), strandOf(answering('Other', 'x', 'y'))];
    second.genes.push(...first.genes.slice(-1));
    await start(relay, log, { strands: [first, second] });
    relay.send('quit Signer');
    await log.has('This strand has ended.');
    relay.send('x');
    expect(await relay.next()).toEqual({ text: 'y', signed: true });
  });

  test("fused, one source's state selects another's receivers, and its events wake the other's senders", async () => {
    const { relay, log } = await relayAndLog();
    const guest = createAgent({ name: 'Guest', flow: true });
    guest.receive('ready', ({ content }) => stay('heard', { guest: content }));
    const host = listener();
    host.send('ready', withData, (data) => data);
    const [a, b] = [strandOf(host), strandOf(guest)];
    await start(relay, log, {
      strands: [{ ...a, genes: [...a.genes, ...b.genes], realms: [...a.realms, ...b.realms] }],
    });
    relay.send(2n ** 70n);
    expect([await relay.next(), await relay.next()]).toEqual([2n ** 70n, { guest: 2n ** 70n }]);
  });
});
