import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { askingLine, readAsking, requestOf } from '../../model/asking/wire.ts';
import { relayLine } from '../../protocol/framing.ts';
import { ConclaveError, createAgent } from '../index.ts';
import { captureLog, listener, relayAndLog, senderConfig, withData } from '../test-support/setup.ts';

const aborted = (signal: AbortSignal) => new Promise((resolve) => signal.addEventListener('abort', resolve));

function answerer(name: string, handler: (payload: any, context: any) => unknown, options = {}) {
  const agent = createAgent({ name });
  agent.answer(options, handler);
  return agent;
}

test('an answer streams, and a nested ask shares its request', async () => {
  const { relay, sent } = await relayAndLog();
  await relay.start(answerer('Triage', (n, { from, request }) => ({ twice: n * 2, from, request })));
  await relay.start(
    answerer('Desk', async (n, { ask, stream, conversation }) => {
      stream('One ');
      stream('moment');
      return { ...(await ask('triage', n)), conversation };
    }),
  );
  expect(sent()).toEqual([]);

  let text = '';
  const answer: any = await relay.ask('Desk', 21, { conversation: 'c', onText: (piece) => (text += piece) });
  expect(answer).toMatchObject({ twice: 42, from: 'Desk', conversation: 'c' });
  expect(text).toBe('One moment');
  expect(await relay.next({ kind: 'conclave.ask' })).toMatchObject({
    id: `${answer.request}.1`,
    parent: answer.request,
    request: answer.request,
  });
});

test('an ask says why it has no answer', async () => {
  const { relay } = await relayAndLog();
  await relay.start(
    answerer(
      'Triage',
      ({ n }) => {
        if (n === 0) throw new ConclaveError('no_zero', 'Not zero.', { hint: 'Try one.' });
        return 'x'.repeat(n);
      },
      { schema: z.object({ n: z.number() }) },
    ),
  );
  await relay.start(answerer('Desk', (payload, { ask }) => ask('Triage', payload)));
  await relay.start(answerer('Loop', (payload, { ask }) => ask('Loop', payload)));
  const failure = (agent: string, payload: unknown) => relay.ask(agent, payload).catch(({ info }) => info);

  expect(await failure('Triag', 1)).toMatchObject({ code: 'no_answerer', hint: 'Did you mean "Triage"?' });
  expect(await failure('Triage', 'text')).toMatchObject({ code: 'bad_payload' });
  expect(await failure('Desk', { n: 0 })).toEqual({
    code: 'no_zero',
    message: 'Desk failed: Triage failed: Not zero.',
    hint: 'Try one.',
    context: { agent: 'Triage' },
  });
  expect(await failure('Triage', { n: 70_000 })).toMatchObject({ code: 'too_long' });
  expect(await failure('Triage', 'x'.repeat(70_000))).toMatchObject({ code: 'too_long' });
  expect(await failure('Loop', 1)).toMatchObject({ code: 'too_deep' });
});

test.each(['cancelled', 'timeout'])('an ask that ends as %s stops the work under it', async (code) => {
  const { relay } = await relayAndLog();
  const [begun, stopped] = [Promise.withResolvers<void>(), Promise.withResolvers<unknown>()];
  await relay.start(
    answerer('Triage', (_, { signal }) => {
      begun.resolve();
      stopped.resolve(aborted(signal));
      return stopped.promise;
    }),
  );
  await relay.start(answerer('Desk', (_, { ask }) => ask('Triage', null, { timeoutMs: 600_000 })));
  const cancel = new AbortController();
  const answer = relay.ask('Desk', null, {
    signal: cancel.signal,
    timeoutMs: code === 'timeout' ? 300 : undefined,
  });
  if (code === 'cancelled') void begun.promise.then(() => cancel.abort());
  await expect(answer).rejects.toMatchObject({ code });
  await relay.next({ kind: 'conclave.cancel', to: 'Triage' });
  if (code === 'cancelled') await stopped.promise;
});

test('asks run side by side up to the limit, and one instance takes each', async () => {
  const { relay } = await relayAndLog();
  const running = { a: 0, b: 0 };
  const calls: number[] = [];
  const release = Promise.withResolvers<void>();
  for (const instance of ['a', 'b'] as const) {
    const work = async (n: number) => {
      running[instance]++;
      calls.push(n);
      await release.promise;
      return instance;
    };
    await relay.start(answerer('Worker', work, { concurrency: 3 }));
  }
  const answers = Promise.all(Array.from({ length: 10 }, (_, n) => relay.ask('Worker', n)));
  await expect.poll(() => running).toEqual({ a: 3, b: 3 });
  release.resolve();
  expect((await answers).sort().join('')).toBe('aaaaabbbbb');
  expect(calls.sort()).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);

  const inOne = await Promise.all([1, 2, 3, 4].map((n) => relay.ask('Worker', n, { conversation: 'c' })));
  expect(new Set(inOne).size).toBe(1);
});

test('a stopping agent finishes what it can, and fails the rest', async () => {
  const { relay } = await relayAndLog();
  const release = Promise.withResolvers<string>();
  let begun = 0;
  const agent = answerer(
    'Slow',
    (quick, { signal }) => ++begun && (quick ? release.promise : aborted(signal)),
  );
  const running = await relay.start(agent, senderConfig({ drain_timeout_seconds: 0.5 }));
  const [quick, endless] = [true, false].map((each) => relay.ask('Slow', each).catch(({ code }) => code));
  await expect.poll(() => begun).toBe(2);
  const stopping = running.stop();
  release.resolve('done');
  expect([await quick, await endless]).toEqual(['done', 'answerer_gone']);
  await stopping;
  await expect(relay.ask('Slow', true)).rejects.toMatchObject({ code: 'no_answerer' });
});

test('hooks guard answers, and receivers see nothing of asking', async () => {
  const { relay } = await relayAndLog();
  const heard: unknown[] = [];
  const agent = answerer('Guarded', (payload, { stream }) => stream('secret') ?? `secret ${payload.text}`);
  agent.hook('receive', (message: any) => (message.content.signed ? message : null));
  agent.hook('send', (payload) => String(payload).replace('secret', '…'));
  agent.receive('all', ({ content }) => void heard.push(content));
  await relay.start(agent);

  const onText = (text: string) => heard.push(text);
  await expect(relay.ask('Guarded', { text: 'a' })).rejects.toMatchObject({ code: 'refused' });
  expect(await relay.ask('Guarded', { text: 'b', signed: true }, { onText })).toBe('… b');
  expect(heard).toEqual([]);
});

test('a plain message that a request causes carries it on', async () => {
  const { relay } = await relayAndLog();
  const peer = connect(relay.port, relay.host).setEncoding('utf8');
  onTestFinished(() => void peer.destroy());
  let wire = '';
  peer.on('data', (text) => (wire += text));
  const audit = listener('Audit');
  audit.send('ready', withData, (note) => ({ logged: note }));
  await relay.start(audit);
  await relay.start(answerer('Desk', (note, { send, request }) => send(note).then(() => request)));

  const [first, second] = await Promise.all(['a', 'b'].map((note) => relay.ask('Desk', note)));
  await expect.poll(() => wire.match(/logged.*\n/g)?.length).toBe(2);
  const contents: string[] = wire
    .split('\n')
    .flatMap((line) => (line.endsWith('}') ? JSON.parse(line).content : []));
  const plain = contents.filter((content) => !readAsking(content));
  expect(
    Object.fromEntries(plain.map((each) => [JSON.stringify(JSON.parse(each)._payload), requestOf(each)])),
  ).toEqual({
    '"a"': first,
    '"b"': second,
    '{"logged":"a"}': first,
    '{"logged":"b"}': second,
  });
});

test('a bare socket can answer, and the relay reports when either side goes', async () => {
  const { relay } = await relayAndLog();
  const peer = connect(relay.port, relay.host).setEncoding('utf8');
  onTestFinished(() => void peer.destroy());
  const stopped = Promise.withResolvers<unknown>();
  const begun = Promise.withResolvers<void>();
  await relay.start(
    answerer('Slow', (_, { signal }) => begun.resolve() ?? aborted(signal).then(stopped.resolve)),
  );
  peer.write('{"instance": "one", "name": "Raw", "kind": "conclave.answering"}\n');
  peer.write('{"kind": "conclave.ask", "id": "mine", "to": "Slow", "timeout_ms": 600000.0}\n');
  await begun.promise;

  peer.on('data', (text: string) => {
    const ask = readAsking(JSON.parse(text.split('\n')[0] ?? '').content);
    if (ask?.kind !== 'conclave.ask') return;
    if (ask.payload === 'leave') peer.destroy();
    else
      peer.write(
        `${askingLine({ kind: 'conclave.answer', id: ask.id, request: ask.id, payload: ask.instance })}\n`,
      );
  });
  expect(await relay.ask('Raw', 'who')).toBe('one');
  await expect(relay.ask('Raw', 'leave')).rejects.toMatchObject({ code: 'answerer_gone' });
  await stopped.promise;
});

test('a receiver that waits for an answer gets it, and what piles up behind it is bounded', async () => {
  const { relay } = await relayAndLog();
  const [asked, flooded] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  await relay.start(answerer('Slow', () => asked.resolve() ?? flooded.promise));
  const agent = createAgent({ name: 'Waiter' });
  const seen = [];
  const answered = Promise.withResolvers<void>();
  agent.receive('any', async ({ content }, { ask }) => {
    if (content === 'first') await ask('Slow', null).then(answered.resolve);
    seen.push(content);
  });
  await relay.start(agent);
  const peer = connect(relay.port, relay.host).resume();
  onTestFinished(() => void peer.destroy());
  peer.write('"first"\n');
  await asked.promise;

  // The relay keeps one peer's order, so this ask is taken after the whole flood has gone out.
  await relay.start(answerer('Gate', () => flooded.resolve()));
  peer.write(`${'"more"\n'.repeat(10_050)}{"kind": "conclave.ask", "id": "last", "to": "Gate"}\n`);
  await answered.promise;
  peer.write('"end"\n');
  await expect.poll(() => seen.at(-1)).toBe('end');
  expect(seen.filter((content) => content === 'more')).toHaveLength(10_000);
});

test('on a relay that only broadcasts, the asker picks the one instance that answers', async () => {
  captureLog();
  const peers = new Set<Socket>();
  const server = createServer((peer) => {
    const address = `peer:${peers.add(peer).size}`;
    createInterface(peer).on('line', (line) => {
      for (const other of peers)
        if (other !== peer && other.writable) other.write(`${relayLine(address, line)}\n`);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const calls: number[] = [];
  const double = (n: number) => calls.push(n) && n * 2;
  const asker = createAgent({ name: 'Asker' });
  asker.receive('all', () => void calls.push(-1));
  const stop = new AbortController();
  const options = { port: (server.address() as AddressInfo).port, signal: stop.signal };
  const running = [asker, answerer('Worker', double), answerer('Worker', double)].map((agent) =>
    agent.run(options),
  );
  onTestFinished(async () => {
    stop.abort();
    await Promise.all(running);
    server.close();
  });
  await expect.poll(() => peers.size).toBe(3);

  expect(await Promise.all([1, 2, 3].map((n) => asker.ask('Worker', n)))).toEqual([2, 4, 6]);
  await expect(asker.ask('Nobody', 0, { timeoutMs: 50 })).rejects.toMatchObject({ code: 'timeout' });
  expect(calls.sort()).toEqual([1, 2, 3]);
});
