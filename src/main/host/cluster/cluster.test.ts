import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { onHost } from '../../../api/on-host.ts';
import { certificate } from '../../../relay/test-support/certificate.ts';
import { natsServer } from '../../../relay/test-support/nats-server.ts';
import { range, rawPeer } from '../../../relay/test-support/raw-peer.ts';
import { markUntrusted } from '../../../workspace/agents/trust.ts';
import { firstOf } from '../loom/test-support/loom-host.ts';
import { testHost, testWorkspace } from '../test-support/test-host.ts';
import { control, member, servedMember, watchAccess } from './test-support/cluster.ts';

async function peerOf({ api }) {
  const peer = await rawPeer((await api.messages.relay.status()).state.address);
  await expect.poll(async () => (await api.messages.relay.status()).peers.length).toBe(1);
  const heardFrom = (host) =>
    peer.envelopes().flatMap(({ remote_addr, content }) => (remote_addr.startsWith(host) ? [content] : []));
  return { ...peer, heardFrom };
}

test('three hosts keep their traffic and their control through a killed server and a killed host', async () => {
  const server = await natsServer();
  const nats = server.address;
  const [desk, east, west] = await Promise.all([
    member('desk', { nats }),
    member('east', { nats, allowControl: true }),
    servedMember('west', nats),
  ]);
  const [onEast, onWest] = [await control(desk, east), await control(desk, west)];
  const access = await watchAccess(desk);
  const allThere = { desk: 'self', east: 'granted', west: 'granted' };
  await expect.poll(access).toEqual(allThere);

  const peers = { desk: await peerOf(desk), east: await peerOf(east), west: await peerOf(west) };
  let sent = 0;
  const sending = setInterval(() => {
    for (const peer of Object.values(peers)) peer.write(String(sent));
    sent++;
  }, 5);
  onTestFinished(() => clearInterval(sending));
  const flowing = (from) => {
    const before = peers.desk.heardFrom(from).length;
    return expect.poll(() => peers.desk.heardFrom(from).length).toBeGreaterThan(before + 20);
  };
  await flowing('west');

  await server.kill();
  await expect.poll(access).toEqual({ desk: 'self', east: 'offline', west: 'offline' });
  await expect(onEast.agents.list()).rejects.toMatchObject({ code: 'host_offline' });
  await server.start();
  await expect.poll(access).toEqual(allThere);
  await flowing('west');
  const sentBeforeKill = sent;
  await expect.poll(() => peers.desk.heardFrom('west').length).toBeGreaterThan(sentBeforeKill);

  const stream = await onWest.agents.watch();
  await west.kill();
  await expect(Array.fromAsync(stream)).rejects.toMatchObject({ code: 'host_offline' });
  await expect.poll(access).toEqual({ ...allThere, west: 'offline' });
  await flowing('east');
  expect((await onEast.app.info()).workspace).toBe(east.workspace.root);

  clearInterval(sending);
  await expect.poll(() => peers.desk.heardFrom('east')).toEqual(range(sent).map(String));
  await expect.poll(() => peers.east.heardFrom('desk')).toEqual(range(sent).map(String));
  const fromWest = peers.desk.heardFrom('west');
  expect(fromWest).toEqual(range(fromWest.length).map(String));
  expect(peers.east.heardFrom('west')).toEqual(fromWest);

  await testHost(west.workspace, { name: 'west', nats, allowControl: true });
  await expect.poll(access).toEqual(allThere);
});

test('an agent is sent as DNA, started and stopped, and its log, graph and threads are read', async () => {
  const { address: nats } = await natsServer();
  const desk = await member('desk', { nats }, 'Door');
  const lab = await member('lab', { nats, allowControl: true });
  const onLab = await control(desk, lab);
  const folder = join(desk.workspace.agents, 'agent_Door');
  // More than NATS takes in one message.
  const weights = randomBytes(1_500_000);
  writeFileSync(join(folder, 'weights.bin'), weights);
  writeFileSync(join(folder, '.env'), 'KEY=stays-here');

  const request = { host: 'lab', agent: 'Door' };
  expect((await desk.api.cluster.send(request)).leftOut.map(({ path }) => path)).toContain('.env');
  const copy = join(lab.workspace.agents, 'agent_Door');
  expect(readFileSync(join(copy, 'weights.bin')).equals(weights)).toBe(true);
  expect(existsSync(join(copy, '.env'))).toBe(false);

  expect(await onLab.agents.start({ names: ['Door'], wait: true })).toMatchObject([
    { status: { type: 'connected' } },
  ]);
  await desk.api.messages.send({ text: '{"op": "status"}' });
  await expect.poll(async () => (await desk.api.messages.page({})).messages.at(-1).sender).toBe('Door');
  await expect.poll(async () => (await onLab.agents.logs({ name: 'Door' })).total).toBeGreaterThan(0);
  expect(await onLab.debugger.shape({ agent: 'Door' })).toEqual(
    await lab.api.debugger.shape({ agent: 'Door' }),
  );
  await firstOf(onLab.debugger.watchActivity({ agent: 'Door' }), ({ occupied }) => occupied.length > 0);
  const id = await lab.api.loom.cast({ spec: { gates: [], wards: { maxTurns: 2 } }, intent: 'Hello' });
  await firstOf(onLab.loom.watchFound({}), ({ rows }) => rows[0]?.thread.id === id);
  expect(await onLab.agents.stop({ names: ['Door'] })).toMatchObject([{ status: { type: 'stopped' } }]);
  await expect(onLab.agents.get({ name: 'Nobody' })).rejects.toMatchObject({ code: 'unknown_agent' });

  await expect(desk.api.cluster.send(request)).rejects.toThrow('lab already has an agent named Door');
  markUntrusted(folder, 'a stranger');
  await desk.api.cluster.send({ ...request, replace: true });
  expect(await lab.api.agents.trash.list()).toMatchObject([{ agent: 'Door' }]);
  await expect(onLab.agents.start({ names: ['Door'] })).rejects.toMatchObject({ code: 'untrusted' });
});

test('a joined cluster is kept, with its password sealed, until it is left', async () => {
  const workspace = testWorkspace();
  const { certFile, keyFile } = certificate(workspace.root);
  const tls = ['--tls', '--tlscert', certFile, '--tlskey', keyFile];
  const server = await natsServer(['-js', '--user', 'ann', '--pass', 'pw1', ...tls]);
  const first = await testHost(workspace);
  const joining = (password) =>
    first.api.cluster.join({
      url: `tls://ann:${password}@${server.address}`,
      name: 'desk',
      caFile: 'cert.pem',
    });
  await expect(onHost(first.api, 'lab').app.info()).rejects.toMatchObject({ code: 'no_cluster' });
  await joining('pw1');
  await expect(joining('mistyped')).rejects.toMatchObject({ code: 'nats_refused' });
  expect((await first.api.cluster.status()).link.connected).toBe(true);
  await first.close();
  expect(readFileSync(join(workspace.data, 'settings.json'), 'utf8')).not.toContain(':pw1');

  await server.kill();
  const { api } = await testHost(workspace);
  expect((await api.cluster.status()).link.error.code).toBe('nats_unreachable');
  await server.start();
  expect(await firstOf(api.cluster.watch(), ({ link }) => link.connected)).toMatchObject({ name: 'desk' });
  await api.cluster.leave();
  expect(await api.cluster.status()).toMatchObject({ link: undefined, hosts: [] });
  expect((await api.messages.relay.status()).bridge).toBeUndefined();
});

test('a cluster and a token that version 1 stored still open', async () => {
  const workspace = testWorkspace();
  cpSync(join(import.meta.dirname, 'fixtures', 'v1'), workspace.data, { recursive: true });
  const { address } = await natsServer(['-js', '--user', 'ann', '--pass', 'fixture-password']);
  const settings = join(workspace.data, 'settings.json');
  writeFileSync(settings, readFileSync(settings, 'utf8').replace('127.0.0.1:4222', address));
  expect(await (await testHost(workspace)).api.cluster.status()).toMatchObject({
    link: { connected: true },
    hosts: [{ name: 'desk' }, { name: 'lab-1', hasToken: true, access: { type: 'offline' } }],
  });
});

test('two hosts of one name are pointed out, and a restart is not', async () => {
  const { address: nats } = await natsServer();
  const [desk, lab] = [await member('desk', { nats }), await member('lab', { nats })];
  const clashes = async () => (await desk.api.cluster.status()).hosts[1]?.clash;
  await expect.poll(clashes).toBe(false);
  await lab.close();
  await member('lab', { nats });
  expect(await clashes()).toBe(false);
  await member('lab', { nats });
  await expect.poll(clashes).toBe(true);
  await expect(desk.api.cluster.leave()).rejects.toMatchObject({ code: 'cluster_fixed' });
});
