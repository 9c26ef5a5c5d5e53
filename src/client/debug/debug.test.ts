import { connect } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { Channel } from '../../link/channel.ts';
import { currentTrace } from '../../link/current-trace.ts';
import { hello } from '../../link/hello.ts';
import { startLinkServer } from '../../link/link-server.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import {
  breakRequest,
  debugCommand,
  debugRequest,
  debugUpdate,
  pauseReport,
  traceReport,
} from '../../model/debugger/trace.ts';
import { encodeEnvelope } from '../../protocol/index.ts';
import { strandOf } from '../define/agent.ts';
import { createAgent, move } from '../index.ts';
import { runStrands } from '../runtime/runtime.ts';
import { listener, onHeard, relayAndLog, withData } from '../test-support/setup.ts';

/** Runs an agent with the test as its host. */
async function debug(agent, breakpoints: any[] = [], config = {}) {
  const { relay, log, sent } = await relayAndLog();
  const links = await startLinkServer();
  const seen = { traces: new Map(), batches: [] as any[], pause: undefined as any };
  let host: Channel;
  const { env } = links.invite((channel) => {
    host = channel;
    channel.handle(debugRequest, () => ({ tracing: true, breakpoints }));
    channel.handle(breakRequest, ({ content }) => (content.includes('push') ? 'filter' : null));
    channel.handle(pauseReport, (state) => {
      seen.pause = state;
    });
    channel.handle(traceReport, (batch) => {
      seen.batches.push(batch);
      for (const trace of batch.traces) seen.traces.set(trace.id, trace);
    });
  });
  const link = new Channel(connect(env[agentEnv.link] ?? ''));
  link.notify(hello, env[agentEnv.linkToken] ?? '');
  const stopping = new AbortController();
  const options = {
    name: agent.name,
    strands: [strandOf(agent)],
    port: relay.port,
    config,
    signal: stopping.signal,
  };
  const ended = runStrands(options, { env: {}, link });
  const stop = () => Promise.all([stopping.abort(), ended]);
  onTestFinished(() => stop().then(links.close));
  await log.has('Connected');
  return {
    relay,
    sent,
    seen,
    stop,
    command: (command) => host.call(debugCommand, command),
    update: (settings) => host.call(debugUpdate, settings),
    steps: (index) => [...seen.traces.values()][index]?.steps,
    held: (gene) => expect.poll(() => seen.pause?.held[0]?.gene).toBe(gene),
  };
}

function door() {
  const agent = createAgent({ name: 'Door', flow: true });
  const probe = { uploads: 0, trace: undefined as unknown };
  let state = 'closed';
  agent.hook('receive', { name: 'check' }, (message) => (message.content === 'junk' ? null : message));
  agent.uploadStates(function report() {
    probe.uploads++;
    return state;
  });
  agent.downloadStates(function commit(proposals) {
    state = proposals.at(-1) ?? state;
  });
  agent.receive('closed --[coin]--> open', { name: 'onCoin', schema: z.literal('coin') }, () => move('paid'));
  agent.send('closed', { onTriggers: ['paid'] }, function welcome() {
    probe.trace = currentTrace.getStore();
    return 'welcome';
  });
  agent.hook('send', { name: 'sign' }, (text) => ({ text }));
  return { agent, probe };
}

const at = (...nodes) => [{ key: null, nodes }];

describe('a trace', () => {
  test('follows a message from its hooks to its answer, and says why another did nothing', async () => {
    const { agent, probe } = door();
    const { relay, seen, steps } = await debug(agent);
    for (const text of ['junk', 'knock', 'coin', 'coin']) relay.send(text);
    await expect
      .poll(() => steps(3)?.at(-1))
      .toEqual({ type: 'unhandled', reason: 'No route starts from open.' });

    expect(steps(0)).toEqual([{ type: 'hook', gene: 'check', direction: 'receive', result: 'dropped' }]);
    expect(steps(1)[2]).toMatchObject({
      gene: 'onCoin',
      result: 'mismatch',
      reason: expect.stringContaining('"coin"'),
    });
    await expect
      .poll(() => steps(2))
      .toEqual([
        { type: 'hook', gene: 'check', direction: 'receive', result: 'passed' },
        { type: 'state', gene: 'report', states: at('closed') },
        {
          type: 'receiver',
          gene: 'onCoin',
          key: null,
          result: 'move',
          at: expect.any(Number),
          trigger: 'paid',
        },
        { type: 'proposed', gene: 'commit', states: at('coin', 'open') },
        { type: 'committed', states: at('open') },
        { type: 'sender', gene: 'welcome', result: 'called' },
        { type: 'hook', gene: 'sign', direction: 'send', result: 'passed' },
        {
          type: 'sent',
          gene: 'welcome',
          at: expect.any(Number),
          content: encodeEnvelope({ text: 'welcome' }),
        },
      ]);
    expect(seen.traces.get(probe.trace)).toMatchObject({
      from: '127.0.0.1:0',
      content: encodeEnvelope('coin'),
    });
  });

  test('shows the state before any message, unless reading it back is off', async () => {
    const shown = await debug(door().agent);
    await expect
      .poll(() => shown.seen.batches[0]?.states)
      .toEqual([{ strand: 'Door', states: at('closed') }]);
    await shown.stop();

    const { agent, probe } = door();
    const { relay } = await debug(agent, [], { debugger: { read_back_states: false } });
    relay.send('coin');
    await relay.next();
    expect(probe.uploads).toBe(1);
  });

  test("says when events were merged, and guesses at a plain sender's answer", async () => {
    const agent = listener();
    const gate = Promise.withResolvers();
    const pending: unknown[] = [];
    agent.send('ready', { ...onHeard, name: 'slow' }, () => gate.promise);
    agent.receive('/all', ({ content }) => void (content === 2 && pending.push('plain')));
    agent.send('', { name: 'plain' }, () => pending.shift());
    const { relay, steps } = await debug(agent);
    for (const n of [0, 1, 2]) relay.send(n);
    await expect.poll(() => steps(2)).toContainEqual({ type: 'sender', gene: 'slow', result: 'merged' });
    await expect
      .poll(() => steps(2))
      .toContainEqual(expect.objectContaining({ gene: 'plain', inferred: true }));
    gate.resolve('answer');
    for (const n of [1, 2])
      await expect.poll(() => steps(n).at(-1)).toMatchObject({ type: 'sent', gene: 'slow' });
  });

  test('is sampled under load, and counts are not', async () => {
    const agent = listener();
    agent.send('ready', { ...withData, name: 'echo' }, (n) => n);
    const { relay, seen } = await debug(agent);
    const total = 20_000;
    for (let n = 0; n < total; n++) relay.send(n);
    const sum = (pick) => seen.batches.flatMap(pick).reduce((a, b) => a + b, 0);
    await expect
      .poll(() => sum(({ counts }) => counts.map(({ gene, calls }) => (gene === 'echo' ? calls : 0))))
      .toBe(total);
    expect(seen.traces.size + sum((batch) => batch.untraced)).toBe(total);
    expect(seen.traces.size).toBeLessThan(total);
  });
});

describe('stopping', () => {
  test('a pause holds messages, each step runs one gene, and continue runs the rest', async () => {
    const { relay, seen, sent, command, held } = await debug(door().agent);
    await command('pause');
    for (const text of ['coin', 'knock']) relay.send(text);
    await held('check');
    await expect
      .poll(() => seen.pause)
      .toMatchObject({ paused: true, waiting: 1, next: [{ content: encodeEnvelope('knock') }] });
    for (const gene of ['report', 'onCoin', 'commit', 'welcome', 'sign']) {
      await command('step');
      await held(gene);
    }
    expect(sent()).toEqual([]);
    await command('continue');
    expect(await relay.next()).toEqual({ text: 'welcome' });
    await expect.poll(() => seen.pause).toEqual({ paused: false, held: [], waiting: 0, next: [] });
  });

  test.each([
    [{ type: 'gene', gene: 'welcome' }, 'coin', 'welcome'],
    [{ type: 'state', state: 'closed', strand: 'Door' }, 'coin', 'onCoin'],
    [{ type: 'state', state: 'open' }, 'coin', 'commit'],
    [{ type: 'message', filter: 'push', id: 'filter' }, 'push', 'check'],
  ])('the breakpoint %j holds %j before %s', async (point, text, gene) => {
    const elsewhere = { id: 'other', type: 'gene', strand: 'Other', gene: 'check' };
    const { relay, seen, held, stop } = await debug(door().agent, [elsewhere, { id: 'here', ...point }]);
    for (const payload of ['junk', text]) relay.send(payload);
    await held(gene);
    expect(seen.pause.breakpoint).toBe(point.id ?? 'here');
    expect(seen.traces.get(seen.pause.held[0].trace).content).toBe(encodeEnvelope(text));
    await stop();
  });

  test('a breakpoint can be set on a running agent, and a pause holds its timers too', async () => {
    const agent = createAgent({ name: 'Clock' });
    let ticks = 0;
    agent.send('', { name: 'tick', every: 0.001 }, () => void ticks++);
    const { update, held, command } = await debug(agent);
    await update({ tracing: true, breakpoints: [{ id: 'b', type: 'gene', gene: 'tick' }] });
    await held('tick');
    const before = ticks;
    await command('continue');
    await expect.poll(() => ticks).toBe(before + 1);
  });
});
