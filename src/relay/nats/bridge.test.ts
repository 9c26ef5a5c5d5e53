import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jetstreamManager } from '@nats-io/jetstream';
import { expect, onTestFinished, test } from 'vitest';
import { readAsking } from '../../model/asking/wire.ts';
import { Hub } from '../hub.ts';
import { askingOn } from '../hub-asker.ts';
import { openPorts } from '../ports.ts';
import { breakableLink } from '../test-support/breakable-link.ts';
import { certificate } from '../test-support/certificate.ts';
import { natsAccounts } from '../test-support/nats-accounts.ts';
import { natsServer } from '../test-support/nats-server.ts';
import { range, rawPeer } from '../test-support/raw-peer.ts';
import { scratchFolder } from '../test-support/scratch.ts';
import { Bridge } from './bridge.ts';
import { explainNatsFailure } from './connection.ts';
import { STREAM } from './stream.ts';

/** A bridged relay with one peer. */
async function site(name, urls, { env = {}, limits = {}, ...options } = {}) {
  const hub = new Hub(limits);
  const bridge = new Bridge(hub, { urls, name, env, ...options });
  await bridge.start();
  const ports = await openPorts(hub, { port: 0 });
  onTestFinished(() => ports.close().then(() => bridge.close()));
  const peer = await rawPeer(ports.address);
  await expect.poll(() => hub.peers.size).toBe(1);
  const reports = [];
  hub.events.add(({ reason }) => reason && reports.push(reason));
  const heardFrom = (other) =>
    peer
      .envelopes()
      .flatMap(({ remote_addr, content }) => (remote_addr.startsWith(`${other}:`) ? [content] : []));
  return { name, hub, bridge, peer, heardFrom, reports };
}

test('three relays lose, repeat and reorder nothing when the server is killed in mid-traffic', async () => {
  const server = await natsServer();
  const sites = await Promise.all(['a', 'b', 'c'].map((name) => site(name, server.address)));
  let sent = 0;
  const sending = setInterval(() => {
    for (const { peer } of sites) peer.write(...range(5, sent).map(String));
    sent += 5;
  }, 2);
  onTestFinished(() => clearInterval(sending));
  for (const _ of range(3)) {
    const heard = sites[0].peer.lines.length;
    await expect.poll(() => sites[0].peer.lines.length).toBeGreaterThan(heard + 500);
    await server.kill();
    await expect.poll(() => sites.some(({ bridge }) => bridge.status().connected)).toBe(false);
    await server.start();
  }
  clearInterval(sending);
  for (const { peer } of sites) peer.write('end');
  for (const reader of sites) {
    for (const { name } of sites.filter((other) => other !== reader)) {
      await expect.poll(() => reader.heardFrom(name).at(-1), { interval: 200 }).toBe('end');
      expect(reader.heardFrom(name)).toEqual([...range(sent).map(String), 'end']);
    }
    expect(reader.peer.lines.length).toBe(2 * (sent + 1));
  }
});

test('a relay whose link breaks before an acknowledgement catches up, and repeats nothing', async () => {
  const server = await natsServer();
  const { address, links } = await breakableLink(server.address);
  const [a, b] = [await site('a', server.address), await site('b', address)];

  links[0].far.unpipe();
  a.peer.write('missed');
  b.peer.write('unacknowledged');
  await expect.poll(a.peer.contents).toEqual(['unacknowledged']);
  links[0].near.destroy();
  b.peer.write('after');
  await expect.poll(a.peer.contents).toEqual(['unacknowledged', 'after']);
  await expect.poll(b.peer.contents).toEqual(['missed']);
});

test('past the buffer senders wait, and all arrives once NATS is up', async () => {
  const server = await natsServer();
  await server.kill();
  const [a, b] = [await site('a', server.address, { bufferBytes: 100_000 }), await site('b', server.address)];
  expect(a.bridge.status().error.code).toBe('nats_unreachable');
  const lines = range(2000).map((n) => `${n} ${'x'.repeat(1000)}`);
  a.peer.write(...lines);
  await expect.poll(() => a.hub.congested()).toBe(true);
  await server.start();
  expect(a.hub.relayed).toBeLessThan(lines.length);
  await expect.poll(() => b.peer.lines.length).toBe(lines.length);
  expect(b.heardFrom('a')).toEqual(lines);
});

test('a relay hears nothing from before its start, and goes on when the server has lost its storage', async () => {
  const server = await natsServer();
  const a = await site('a', server.address);
  for (const line of ['old', 'older']) {
    a.hub.inject(line);
    await expect.poll(() => a.bridge.status().waitingBytes).toBe(0);
  }
  const b = await site('b', server.address);
  await server.kill();
  await server.start(scratchFolder());
  a.peer.write('new');
  await expect.poll(b.peer.contents).toEqual(['new']);
});

test('credentials and TLS are used, and wrong ones refused by name', async () => {
  const { certFile, keyFile } = certificate(scratchFolder());
  const server = await natsServer([
    '-js',
    '--user',
    'ann',
    '--pass',
    'p@ss',
    '--tls',
    '--tlscert',
    certFile,
    '--tlskey',
    keyFile,
  ]);
  const env = { NATS_CA: certFile };
  const refused = await site('x', `tls://ann:wrong-word@${server.address}`, { env }).catch((error) => error);
  expect(refused.code).toBe('nats_refused');
  expect(refused.message).not.toContain('wrong-word');
  await expect(site('x', `tls://ann:p%40ss@${server.address}`)).rejects.toMatchObject({ code: 'nats_tls' });

  const a = await site('a', `tls://ann:p%40ss@${server.address}`, { env });
  const b = await site('b', server.address, { env: { ...env, NATS_USER: 'ann', NATS_PASSWORD: 'p@ss' } });
  a.peer.write('hello');
  await expect.poll(() => b.heardFrom('a')).toEqual(['hello']);
});

test('a server without JetStream, or a bad address, is explained', async () => {
  const server = await natsServer([]);
  await expect(site('a', server.address)).rejects.toThrow(/has no JetStream.*-js/);
  await expect(site('a', 'http://localhost')).rejects.toMatchObject({ code: 'bad_address' });
});

test('a peer that pauses is not dropped for what an outage left behind', async () => {
  const server = await natsServer();
  await server.kill();
  const a = await site('a', server.address);
  const b = await site('b', server.address, { limits: { backlogBytes: 200_000 } });
  const count = 400;
  for (const n of range(count)) a.hub.inject(`${n} ${'x'.repeat(50_000)}`);
  b.peer.socket.pause();
  await server.start();
  await expect.poll(() => b.hub.congested()).toBe(true);
  // Longer than the relay waits for a peer at other times.
  await sleep(1200);
  b.peer.socket.resume();
  await expect.poll(() => b.reports.length > 0 || b.peer.lines.length === count).toBe(true);
  expect(b.reports).toEqual([]);
});

test('a relay that was cut off for longer than the stream keeps says what it lost', async () => {
  const server = await natsServer();
  const link = await breakableLink(server.address);
  const [a, b] = [await site('a', server.address), await site('b', link.address)];
  await (await jetstreamManager(a.bridge.connection)).streams.update(STREAM, { max_msgs: 1 });
  link.links[0].far.unpipe();
  for (const line of ['discarded', 'kept']) {
    a.hub.inject(line);
    await expect.poll(() => a.bridge.status().waitingBytes).toBe(0);
  }
  link.links[0].near.destroy();
  await expect.poll(b.peer.contents).toEqual(['kept']);
  expect(b.reports).toEqual([expect.stringContaining('were lost')]);
});

test('a line too long for NATS is reported on both sides, and holds up no other', async () => {
  const config = join(scratchFolder(), 'nats.conf');
  writeFileSync(config, 'max_payload: 8192');
  const server = await natsServer(['-js', '-c', config]);
  const [a, b] = [await site('a', server.address), await site('b', server.address)];
  a.peer.write('before', 'x'.repeat(10_000), 'after');
  await expect.poll(b.peer.contents).toEqual(['before', 'after']);
  expect(a.reports).toEqual([expect.stringContaining('max_payload is 8192')]);
  expect(b.reports).toEqual([expect.stringContaining('were lost')]);
});

test('a credentials file and a client certificate are used, and missed by name', async () => {
  const folder = scratchFolder();
  const { certFile, keyFile } = certificate(folder);
  const { configFile, credsFile } = natsAccounts(folder);
  const tls = ['--tlsverify', '--tlscacert', certFile, '--tlscert', certFile, '--tlskey', keyFile];
  const { address } = await natsServer(['-js', '-c', configFile, ...tls]);
  const env = { NATS_CREDS: credsFile, NATS_CA: certFile, NATS_CERT: certFile, NATS_KEY: keyFile };
  const refusal = (missing) => site('x', address, { env: { ...env, ...missing } }).catch(({ code }) => code);
  expect(await refusal({ NATS_CREDS: '' })).toBe('nats_refused');
  expect(await refusal({ NATS_CERT: '', NATS_KEY: '' })).toBe('nats_tls');

  const [a, b] = [await site('a', address, { env }), await site('b', address, { env })];
  a.peer.write('hello');
  await expect.poll(() => b.heardFrom('a')).toEqual(['hello']);
});

test('a refusal is named even when resets have overtaken it', async () => {
  let resets = 2;
  const server = createServer((socket) => {
    socket.on('error', () => {}).write('INFO {"version":"2.10.0"}\r\n');
    socket.once('data', () =>
      resets-- > 0 ? socket.resetAndDestroy() : socket.end("-ERR 'Authorization Violation'\r\n"),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  await expect(site('x', `127.0.0.1:${server.address().port}`)).rejects.toMatchObject({
    code: 'nats_refused',
  });
});

test("a server's name is not mistaken for the cause of a failure", () => {
  const failure = new Error('getaddrinfo ENOTFOUND nats-tls');
  expect(explainNatsFailure(failure, ['nats-tls:4222']).code).toBe('nats_unreachable');
});

test('an ask finds one answerer on any relay, and fails when that or its relay goes', async () => {
  const server = await natsServer();
  const [b, c] = await Promise.all(['b', 'c'].map((name) => site(name, server.address)));
  const answering = (instance) => JSON.stringify({ kind: 'conclave.answering', name: 'Triage', instance });
  b.peer.write(answering('on-b'));
  await expect.poll(() => b.hub.dispatcher.answerers()).toHaveLength(1);
  const asking = askingOn((await site('a', server.address)).hub);
  // Of answerers with equal loads, the one that was heard of first is asked first.
  await expect.poll(() => asking.answerers()).toHaveLength(1);
  c.peer.write(answering('on-c'));
  await expect.poll(() => asking.answerers()).toHaveLength(2);

  const asks = range(3).map((n) => asking.ask('Triage', n));
  const [first, second, third] = asks.map(({ answer }) => answer.catch(({ code }) => code));
  await expect
    .poll(() => b.heardFrom('a').map((line) => readAsking(line).instance))
    .toEqual(['on-b', 'on-c', 'on-b']);
  b.peer.write(JSON.stringify({ kind: 'conclave.answer', id: asks[0].id, payload: 'done' }));
  expect(await first).toMatchObject({ payload: 'done' });
  [...b.hub.peers][0].transport.destroy();
  expect(await third).toBe('answerer_gone');
  await c.bridge.close();
  expect(await second).toBe('answerer_gone');
  await expect(asking.ask('Triage', 0).answer).rejects.toMatchObject({ code: 'no_answerer' });
});
