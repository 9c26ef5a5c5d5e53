import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startRelay } from '../../../relay/index.ts';
import { natsServer } from '../../../relay/test-support/nats-server.ts';
import { range, rawPeer } from '../../../relay/test-support/raw-peer.ts';
import { testHost, testWorkspace } from '../test-support/test-host.ts';

async function hostWith(count, ...given) {
  const host = await testHost(...given);
  const { messages } = host.api;
  const { state } = await messages.relay.status();
  const peers = await Promise.all(range(count).map(() => rawPeer(state.address)));
  await expect.poll(async () => (await messages.relay.status()).peers.length).toBe(count);
  const stored = async (filter) => (await messages.page({ filter, limit: 5000 })).messages;
  return { ...host, messages, peers, stored };
}

test('what is typed reaches peers in Summoner’s envelope, and is there after a restart', async () => {
  const { messages, peers, workspace, close } = await hostWith(1);
  const sent = await messages.send({
    text: '{\n "price": 10.0, "big": 12345678901234567890, "tags": [null] }',
  });
  const content =
    '{"_version":"1.3.0","_payload":{"price":10.0,"big":12345678901234567890,"tags":[null]},"_type":{"price":"float","big":"int","tags":["null"]}}';
  expect(sent).toMatchObject({ id: 1, sender: 'You', handling: ['injected'], content });
  await expect.poll(peers[0].contents).toEqual([content]);
  await expect(messages.send({ text: 'hello' })).rejects.toThrow(/not valid JSON.*double quotes/);
  await expect(messages.send({ text: `"${'x'.repeat(70_000)}"` })).rejects.toThrow(/limit of 65536/);
  await expect(messages.send({ text: 'a\nb', raw: true })).rejects.toThrow(/one line/);
  await close();
  expect(await (await hostWith(0, workspace)).stored()).toEqual([sent]);
});

test('a burst is recorded whole and in order, with dropped lines in their place', async () => {
  const { peers, stored } = await hostWith(2);
  const lines = range(3000).map((n) => `${n} ${'x'.repeat(1000)}`);
  peers[0].write(...lines, 'x'.repeat(70_000), 'last');
  await expect.poll(() => peers[1].lines.length).toBe(3001);
  expect((await stored()).map(({ content, dropped }) => dropped ?? content)).toEqual([
    ...lines,
    expect.stringContaining('was dropped'),
    'last',
  ]);
});

test('a secret is masked in all that is stored or held, and left as it is on the wire', async () => {
  const { api, messages, peers, stored, workspace } = await hostWith(2);
  const key = 'canary"é-0123456789';
  await api.agents.secrets.set({ name: 'KEY', value: key });
  const rules = [{ id: 'r', filter: 'kind:held', action: { type: 'hold' } }];
  await messages.rules.set({ rules });
  peers[0].send(...Array(70).fill({ key }), { kind: 'held', key });
  await expect.poll(async () => (await messages.rules.status()).held[0]?.content).toContain('[secret]');
  await messages.rules.release({});
  await expect.poll(() => peers[1].payloads().filter((payload) => payload.key === key).length).toBe(71);
  expect(await stored('key:"[secret]"')).toHaveLength(71);
  for (const name of readdirSync(workspace.data).filter((each) => each.startsWith('conclave.db'))) {
    expect(readFileSync(join(workspace.data, name)).includes('0123456789')).toBe(false);
  }
});

test('rules drop, edit, duplicate, delay and hold what they match', async () => {
  const { messages, peers, stored } = await hostWith(2);
  const actions = {
    drop: { type: 'drop' },
    edit: { type: 'edit', field: 'price', value: '1.0' },
    twice: { type: 'duplicate', copies: 1 },
    late: { type: 'delay', ms: 30 },
    hold: { type: 'hold' },
  };
  await messages.rules.set({
    rules: Object.entries(actions).map(([id, action]) => ({ id, filter: `kind:${id}`, action })),
  });
  peers[0].send(
    ...['late', 'hold', 'hold', 'drop', 'edit', 'twice', 'plain'].map((kind) => ({
      kind,
      order: { price: 5 },
    })),
  );
  const heard = () => peers[1].payloads().map(({ kind, order }) => `${kind} ${order?.price}`);
  await expect.poll(heard).toEqual(['edit 1', 'twice 5', 'twice 5', 'plain 5', 'late 5']);
  expect(peers[1].contents()[0]).toContain('{"price":1.0}},"_type":{"kind":"str","order":{"price":"float"}}');

  const { held, hits } = await messages.rules.status();
  expect(hits).toEqual({ late: 1, hold: 2, drop: 1, edit: 1, twice: 1 });
  await expect(messages.rules.releaseEdited({ id: held[0].id, text: '{' })).rejects.toThrow('not valid JSON');
  await messages.rules.releaseEdited({ id: held[0].id, text: '{"kind": "mine"}' });
  await messages.rules.drop({});
  await expect
    .poll(() => peers[1].envelopes().at(-1))
    .toEqual({ remote_addr: peers[0].address, content: expect.stringContaining('mine') });
  expect((await stored('is:edited')).map(({ original }) => JSON.parse(original)._payload.kind)).toEqual([
    'edit',
    'hold',
  ]);
  expect(await stored('is:dropped')).toHaveLength(2);
  expect(peers[0].lines).toEqual([]);
  await expect(
    messages.rules.set({ rules: [{ id: 'x', filter: 'is:odd', action: actions.drop }] }),
  ).rejects.toThrow('is:odd');
  expect((await messages.rules.status()).rules).toHaveLength(5);
});

test('holding too much pauses senders and loses nothing', async () => {
  const { messages, peers } = await hostWith(2);
  await messages.rules.set({ rules: [{ id: 'r', filter: '', action: { type: 'hold' } }] });
  peers[0].write(...range(250).map(() => 'x'.repeat(40_000)));
  await expect.poll(async () => (await messages.rules.status()).full).toBe(true);
  await messages.rules.set({ rules: [] });
  await messages.rules.release({});
  await expect.poll(() => peers[1].lines.length).toBe(250);
});

test('with its port taken the host still runs, and the relay can move', async () => {
  let visits = 0;
  const holder = createServer(() => visits++).listen(0, '127.0.0.1');
  await once(holder, 'listening');
  onTestFinished(() => holder.close());
  const taken = holder.address().port;
  const { api } = await testHost(testWorkspace('Door'), { relayPort: taken });
  const { relay } = api.messages;
  expect((await relay.status()).state).toMatchObject({
    type: 'down',
    error: { code: 'port_in_use', context: { freePort: expect.any(String) } },
  });
  await expect(api.messages.send({ text: '1' })).rejects.toThrow(`Port ${taken}`);

  const { state } = await relay.configure({ port: 0 });
  await expect(relay.configure({ port: taken })).rejects.toThrow('is taken');
  expect((await relay.status()).state).toEqual(state);
  await api.agents.start({ names: ['Door'], wait: true });
  await api.messages.send({ text: '{"op": "status"}' });
  await expect.poll(async () => (await api.messages.count({ filter: 'from:door' })).count).toBe(1);
  expect(visits).toBe(0);
});

test('on someone else’s relay the log shows its traffic, through an outage', async () => {
  const { messages, stored } = await hostWith(0);
  const standing = async () => (await messages.relay.status()).state.type;
  let theirs = await startRelay({ port: 0 });
  onTestFinished(() => theirs.close());
  await messages.relay.configure({ join: theirs.address });
  await expect.poll(standing).toBe('joined');
  await theirs.close();
  await expect.poll(standing).toBe('joining');
  await expect(messages.send({ text: '1' })).rejects.toThrow(theirs.address);
  theirs = await startRelay({ port: theirs.port });
  const peer = await rawPeer(theirs.address);
  await expect.poll(async () => [theirs.peers().length, await standing()]).toEqual([2, 'joined']);

  await messages.send({ text: '"ours"' });
  peer.send('theirs');
  await expect.poll(peer.payloads).toEqual(['ours']);
  await expect.poll(async () => (await stored()).map(({ sender }) => sender)).toEqual(['You', peer.address]);
});

test('hosts on NATS record each other’s agents by name', async () => {
  const { address: nats } = await natsServer();
  const here = await hostWith(0, testWorkspace(), { nats });
  const there = await hostWith(0, testWorkspace('Door'), { nats });
  await there.api.agents.start({ names: ['Door'], wait: true });
  await here.messages.send({ text: '{"op": "status"}' });
  await expect.poll(async () => (await here.stored()).map(({ sender }) => sender)).toEqual(['You', 'Door']);
});

test('a rule that cannot set its field passes the message unchanged, and counts no hit', async () => {
  const { messages, peers } = await hostWith(2);
  const action = { type: 'edit', field: 'items[0].sku', value: '"b2"' };
  await messages.rules.set({ rules: [{ id: 'swap', filter: 'items:', action }] });
  peers[0].send({ items: [] }, { items: [{ sku: 'a1' }] });
  await expect.poll(peers[1].payloads).toEqual([{ items: [] }, { items: [{ sku: 'b2' }] }]);
  expect(await messages.rules.status()).toMatchObject({ hits: { swap: 1 }, misses: { swap: 1 } });
  const found = await messages.page({ filter: 'items[0].sku:b2' });
  expect(found.messages).toMatchObject([{ id: 2, handling: ['edited'] }]);
});
