import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { encodeEnvelope } from '../../protocol/encode.ts';
import { relayLine } from '../../protocol/framing.ts';
import { createAgent, move, stay } from '../index.ts';
import { captureLog, listener, relayAndLog, withData } from '../test-support/setup.ts';

test('hooks chain by priority, equal ones in order, and only null drops', async () => {
  const { relay } = await relayAndLog();
  const agent = listener();
  const append = (mark) => (message) => ({ ...message, content: `${message.content}${mark}` });
  agent.hook('receive', { priority: [1, 0] }, append('d'));
  agent.hook('receive', { priority: 1 }, append('c'));
  agent.hook('receive', append('a'));
  agent.hook('receive', async (message) => (message.content === 'dropa' ? null : append('b')(message)));
  agent.hook('send', (payload) => (payload === 'quiet' ? undefined : payload));
  agent.send('ready', { ...withData, multi: true }, (data) => [data, 'quiet', null, 0, '']);
  await relay.start(agent);

  relay.send('drop');
  relay.send('_');
  expect([await relay.next(), await relay.next(), await relay.next()]).toEqual(['_abcd', 0, '']);
});

test('a gene that throws is reported with its line, and the agent goes on', async () => {
  const { relay, log, sent } = await relayAndLog();
  const agent = createAgent({ name: 'Frail', flow: true });
  let current: unknown;
  const failAt = (place) => {
    if (current === place) throw new TypeError(`broke in ${place}`);
  };
  agent.hook('receive', function validate(message) {
    current = message.content;
    failAt('hook');
    return message;
  });
  agent.uploadStates(() => failAt('upload') ?? (current === 'state' ? 'not a state' : 'ready'));
  agent.downloadStates(() => failAt('download'));
  agent.receive(
    'ready',
    ({ content }) => failAt('receiver') ?? (content === 'junk' ? (42 as any) : stay('ok', content)),
  );
  agent.send('ready', { onActions: ['stay'], useData: true }, (data) =>
    data === 'sender' ? JSON.parse('{') : data,
  );
  agent.hook('send', (payload) => (payload === 'signer' ? Promise.reject(new Error('no key')) : payload));
  await relay.start(agent);

  const places = [
    'hook',
    'upload',
    'state',
    'receiver',
    'junk',
    'sender',
    'sender',
    'sender',
    'signer',
    'download',
  ];
  for (const place of [...places, 'fine']) relay.send(place);
  await relay.next(({ content }) => content === 'fine');
  expect(sent()).toEqual(['download', 'fine']);
  expect(log.text).toMatch(
    /pipeline\.test\.ts:\d+: The hook "validate" failed, so the message was dropped: TypeError: broke in hook/,
  );
  for (const part of [
    'broke in upload',
    '"not a state" is not a state',
    'broke in receiver',
    'broke in download',
    'no key',
  ]) {
    expect(log.text).toContain(part);
  }
});

test('schemas select messages and check event data', async () => {
  const { relay, log } = await relayAndLog();
  const agent = createAgent({
    name: 'Typed',
    flow: { triggers: { ok: { cheap: null } }, data: { cheap: z.number().max(9) } },
  });
  const Offer = z.object({ price: z.number(), item: z.string().default('lamp') });
  agent.receive('--> offered', { schema: Offer }, ({ content }) =>
    content.item === 'lamp' ? move('cheap', content.price) : move('okay' as any),
  );
  agent.send('', { onTriggers: ['cheap'], useData: true }, (price) => price + 1);
  await relay.start(agent);

  for (const payload of ['no offer', { price: 10 }, { price: 1, item: 'rug' }, { price: 2 }])
    relay.send(payload);
  expect(await relay.next()).toBe(3);
  expect(log.text).toContain('The data of "cheap" does not fit its schema');
  expect(log.text).toContain('There is no trigger "okay". Did you mean "ok"?');
});

test('a receiver that can never run, or that replaces another, is warned of', async () => {
  const { relay, log } = await relayAndLog();
  const agent = listener();
  agent.receive('', function empty() {});
  agent.receive('/msgs/text', function slashed() {});
  agent.receive(' ready -->', function second() {});
  await relay.start(agent);
  expect(log.text).toMatch(/pipeline\.test\.ts:\d+: The receiver "empty" will never run.*"\/all"/);
  expect(log.text).toContain('The receiver "slashed" will never run');
  expect(log.text).toContain('The receiver "second" replaces "hear"');
});

test('state handlers with no flow, and an arrow with no style, are warned of', async () => {
  const { relay, log } = await relayAndLog();
  const flowless = createAgent({ name: 'Flowless' });
  flowless.uploadStates(function report() {});
  const styleless = createAgent({ name: 'Styleless', flow: { styles: [] } });
  styleless.receive('a --> b', () => {});
  for (const agent of [flowless, styleless]) await relay.start(agent);
  expect(log.text).toContain('The upload "report" will never run: without a flow');
  expect(log.text).toContain("leave out the flow's styles");
});

test('lines that end the reference client are skipped', async () => {
  const log = captureLog();
  const typed = (fields) =>
    relayLine('a:1', JSON.stringify({ _version: '1.3.0', _payload: 1, _type: 'int', ...fields }));
  const lines = [
    'x'.repeat(70_000),
    Buffer.from([0xc3, 0x28]),
    relayLine('a:1', '['.repeat(2000)),
    typed({ _version: [] }),
    typed({ _payload: 'Infinity' }),
    relayLine('a:1', encodeEnvelope('true')),
  ];
  const server = createServer((socket) => {
    for (const line of lines) socket.write(Buffer.concat([Buffer.from(line), Buffer.from('\n')]));
    socket.end('Warning: Server disconnected.');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());

  const agent = createAgent({ name: 'Tough' });
  const heard: unknown[] = [];
  agent.receive('', (message) => {
    if (heard.push(message) === 2) agent.quit();
  });
  await agent.run({ port: (server.address() as any).port });
  expect(heard).toEqual([{ remote_addr: 'a:1', content: 'true' }, 'Warning: Server disconnected.']);
  expect(log.text).toContain('longer than max_bytes_per_line');
  expect(log.text).toContain('dropped=5');
});
