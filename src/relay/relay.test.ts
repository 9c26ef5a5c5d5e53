import { once } from 'node:events';
import { createServer } from 'node:net';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { EnvelopeWriter, envelopePrefix } from './envelope-writer.ts';
import { startRelay } from './index.ts';
import { LineSplitter } from './line-splitter.ts';
import { exposureWarnings } from './ports.ts';
import { certificate } from './test-support/certificate.ts';
import { range, rawPeer } from './test-support/raw-peer.ts';
import { scratchFolder } from './test-support/scratch.ts';

async function relayWith(count, options = {}) {
  const relay = await startRelay({ port: 0, ...options });
  onTestFinished(() => relay.close());
  const events = [];
  relay.observe((event) => events.push(event));
  const peers = await Promise.all(range(count).map(() => rawPeer(relay.address)));
  await expect.poll(() => relay.peers().length).toBe(count);
  return { relay, peers, reasons: () => events.flatMap((event) => event.reason ?? []) };
}

test('each line reaches every other peer, in order, under its sender’s address', async () => {
  const { relay, peers } = await relayWith(3);
  const lines = range(2000).map((n) => `line ${n} "é" \\ 😀\r`);
  for (const peer of peers) peer.write(...lines);
  for (const reader of peers) {
    await expect.poll(() => reader.lines.length).toBe(4000);
    const from = Object.groupBy(reader.envelopes(), (envelope) => envelope.remote_addr);
    for (const sender of peers) {
      expect(from[sender.address]?.map(({ content }) => content)).toEqual(
        sender === reader ? undefined : lines,
      );
    }
  }
  expect(relay.peers().map(({ sent, received }) => [sent, received])).toEqual(Array(3).fill([2000, 4000]));
});

test('any text, split anywhere, comes out as an envelope that holds it', async () => {
  const line = fc.string({ unit: 'binary' }).filter((text) => !text.includes('\n'));
  const property = fc.property(fc.array(line), fc.integer({ min: 1, max: 40 }), (lines, step) => {
    const writer = new EnvelopeWriter();
    const splitter = new LineSplitter(
      { lineBytes: 1000 },
      {
        line: (...at) => writer.wrap(envelopePrefix('a:1'), ...at, 1000),
        overflow: () => expect.unreachable(),
      },
    );
    const bytes = Buffer.from(lines.map((text) => `${text}\n`).join(''));
    for (let at = 0; at < bytes.length; at += step) splitter.push(bytes.subarray(at, at + step));
    const envelopes = writer.take().toString().split('\n').slice(0, -1);
    expect(envelopes.map((text) => JSON.parse(text))).toEqual(
      lines.map((content) => ({ remote_addr: 'a:1', content })),
    );
  });
  await fc.assert(property, { seed: 3, numRuns: 300 });
});

test.each([
  ['too long', Buffer.from('x'.repeat(100_000)), /limit of 65536 bytes/],
  ['too long once escaped', Buffer.from('"'.repeat(40_000)), /limit of 65536 bytes/],
  ['not UTF-8', Buffer.of(0x61, 0xff), /not valid UTF-8/],
])('a line that is %s is dropped with a warning, and its sender stays', async (_, line, warning) => {
  const { peers } = await relayWith(2);
  peers[0].socket.write(Buffer.concat([line, Buffer.from('\nnext\n')]));
  await expect.poll(peers[1].contents).toEqual(['next']);
  await expect.poll(() => peers[0].lines.join()).toMatch(warning);
});

test('a peer that does not read is dropped alone', async () => {
  const { relay, peers, reasons } = await relayWith(3, { backlogBytes: 2_000_000 });
  const [sender, reader, stalled] = peers;
  stalled.socket.pause();
  let sent = 0;
  while (relay.peers().length === 3 && sent < 4000) {
    sender.write(...Array(25).fill('x'.repeat(40_000)));
    sent += 25;
    await expect.poll(() => reader.lines.length).toBe(sent);
  }
  expect(
    relay
      .peers()
      .map(({ address }) => address)
      .sort(),
  ).toEqual([sender.address, reader.address].sort());
  expect(reasons()).toEqual([expect.stringContaining('not reading')]);
  stalled.socket.destroy();
});

test('lines past the rate limit are dropped', async () => {
  const { peers } = await relayWith(2, { messagesPerMinute: 2 });
  peers[0].write('1', '2', '3');
  await expect.poll(() => peers[0].lines.join()).toMatch(/rate limit is 2 messages a minute/);
  await expect.poll(peers[1].contents).toEqual(['1', '2']);
});

test('an idle peer is told why it is disconnected', async () => {
  await using relay = await startRelay({ port: 0, idleSeconds: 0.05 });
  const peer = await rawPeer(relay.address);
  await peer.closed;
  expect(peer.lines).toEqual(['Warning: Disconnected after 0.05 s without sending.']);
});

test.each([
  ['an HTTP request', 'POST / HTTP/1.1\r\nHost: x\r\n\r\n'],
  ['an HTTP request with a huge path', `POST /${'a'.repeat(70_000)} HTTP/1.1\r\n\r\n`],
  ['TLS', '\x16\x03\x01\x02\x00\n'],
  ['STUN', '\x00\x03\x0a\x00\x21\x12\xa4\x42\n'],
])('a connection that opens with %s is closed, and nothing of it is relayed', async (_, opening) => {
  const { relay, peers } = await relayWith(2);
  peers[0].socket.write(Buffer.from(`${opening}{"kind": "from a page"}\n`, 'latin1'));
  await peers[0].closed;
  relay.inject('end');
  await expect.poll(peers[1].contents).toEqual(['end']);
});

test('WebSocket and TCP peers hear each other, over TLS and behind a token', async () => {
  const { cert, key } = certificate(scratchFolder());
  const { relay, peers } = await relayWith(1, {
    webSocket: { port: 0, token: 'sesame', tls: { cert, key } },
  });
  const refusal = async (query, options) =>
    (await once(new WebSocket(`${relay.webSocketUrl}/${query}`, { ca: cert, ...options }), 'error'))[0]
      .message;
  expect(await refusal('')).toMatch('401');
  expect(await refusal('?token=wrong')).toMatch('401');
  expect(await refusal('?token=sesame', { origin: 'http://localhost:5173' })).toMatch('403');

  const socket = new WebSocket(relay.webSocketUrl, { ca: cert, headers: { authorization: 'Bearer sesame' } });
  await once(socket, 'open');
  socket.send('one\ntwo');
  await expect.poll(peers[0].contents).toEqual(['one', 'two']);
  peers[0].write('three');
  expect(JSON.parse((await once(socket, 'message'))[0])).toEqual({
    remote_addr: peers[0].address,
    content: 'three',
  });
});

test('a taken port is named, and a free one offered', async () => {
  const holder = createServer().listen(0, '127.0.0.1');
  await once(holder, 'listening');
  onTestFinished(() => holder.close());
  const { port } = holder.address();
  const { info } = await startRelay({ port }).catch((error) => error);
  expect(info).toMatchObject({ code: 'port_in_use', message: expect.stringContaining(String(port)) });
  expect(Number(info.context.freePort)).toBeGreaterThan(0);
  expect(holder.listening).toBe(true);
});

test('the relay starts again on its port fifty times, with a peer attached', async () => {
  let port = 0;
  const ports = new Set();
  for (const _ of range(50)) {
    await using relay = await startRelay({ port });
    await rawPeer(relay.address);
    ({ port } = relay);
    ports.add(port);
  }
  expect(ports.size).toBe(1);
});

test('listening beyond loopback comes with a warning for each thing that is unprotected', () => {
  expect(exposureWarnings({ webSocket: { port: 1 } })).toEqual([]);
  expect(exposureWarnings({ host: '0.0.0.0', webSocket: { host: '::', port: 1 } })).toEqual(
    ['no authentication', 'no token', 'without TLS'].map((text) => expect.stringContaining(text)),
  );
});
