import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Channel } from '../../link/channel.ts';
import { hello } from '../../link/hello.ts';
import { startLinkServer } from '../../link/link-server.ts';
import { agentEnv, busyRequest, idleRequest } from '../../model/agents/reports.ts';
import { strandOf } from '../define/agent.ts';
import { listener, onHeard, relayAndLog, withData } from '../test-support/setup.ts';
import { runStrands } from './runtime.ts';

/** Runs agents as strands, with the test as their host and as a peer that writes raw lines. */
async function host(agents, config = {}) {
  const { relay } = await relayAndLog();
  const links = await startLinkServer();
  const linked = Promise.withResolvers<Channel>();
  const { env } = links.invite(linked.resolve);
  const link = new Channel(connect(env[agentEnv.link] ?? ''));
  link.notify(hello, env[agentEnv.linkToken] ?? '');
  const stopping = new AbortController();
  const connected = Promise.withResolvers<void>();
  const options = { name: 'All', strands: agents.map(strandOf), port: relay.port, config };
  const running = runStrands(
    { ...options, signal: stopping.signal },
    { env: {}, link, onPhase: () => connected.resolve() },
  );
  await connected.promise;
  const peer = connect(relay.port, '127.0.0.1').resume();
  onTestFinished(async () => {
    stopping.abort();
    await running;
    peer.destroy();
    await links.close();
  });
  const channel = await linked.promise;
  return {
    say: (text: string) => peer.write(`${text}\n`),
    idle: (received: number) => channel.call(idleRequest, { received }),
    busy: () => channel.call(busyRequest, null),
  };
}

test('is idle only once a slow sender has answered every line, and names it meanwhile', async () => {
  const agent = listener();
  const gate = Promise.withResolvers<void>();
  agent.send('ready', { ...withData, name: 'slow' }, (data) => gate.promise.then(() => data));
  const { say, idle, busy } = await host([agent], { hyper_parameters: { sender: { concurrency_limit: 1 } } });
  let reply: unknown;
  const asked = idle(2).then((value) => {
    reply = value;
  });
  say('a\nb');
  await expect
    .poll(busy)
    .toMatchObject({ running: [{ gene: 'slow', sinceMs: expect.any(Number) }], waiting: 1 });
  expect(reply).toBeUndefined();
  gate.resolve();
  await asked;
  expect(reply).toEqual({ sent: 2, unprompted: [] });
  expect(await busy()).toEqual({ running: [], waiting: 0, queued: 0, started: 2 });
});

test('counts a skipped line, and lists the senders that need no message', async () => {
  const agent = listener();
  agent.send('loop', { name: 'plain' }, () => null);
  agent.send('off', { name: 'never', every: 60, runWhile: false }, () => null);
  agent.send('ready', { ...onHeard, name: 'armed', every: 60 }, () => null);
  const { say, idle } = await host([agent], { hyper_parameters: { receiver: { max_bytes_per_line: 200 } } });
  say('x'.repeat(300));
  expect(await idle(1)).toEqual({ sent: 0, unprompted: ['plain'] });
  say('short');
  expect(await idle(2)).toEqual({ sent: 0, unprompted: ['armed', 'plain'] });
});

test('waits for what strands overhear from each other', async () => {
  const strands = ['A', 'B'].map((name) => {
    const agent = listener(name);
    agent.send('ready', withData, (text) => (String(text).length < 5 ? `${text}x` : null));
    return agent;
  });
  const { say, idle } = await host(strands);
  say('x');
  expect(await idle(1)).toEqual({ sent: 8, unprompted: [] });
});
