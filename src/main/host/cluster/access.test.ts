import { connect } from '@nats-io/transport-node';
import { expect, onTestFinished, test } from 'vitest';
import { onHost } from '../../../api/on-host.ts';
import { natsServer } from '../../../relay/test-support/nats-server.ts';
import { newToken, OWN_TOKEN } from '../../../workspace/secrets/control-tokens.ts';
import { openSecrets } from '../../../workspace/secrets/secrets.ts';
import { testHost, testWorkspace } from '../test-support/test-host.ts';
import { openFrame, sealFrame } from './frames.ts';
import { acceptSession, offerSession } from './handshake.ts';
import { Session } from './session.ts';
import { subjects } from './subjects.ts';
import { control, member, tokenOf, watchAccess } from './test-support/cluster.ts';

async function bystander(servers) {
  const nats = await connect({ servers });
  onTestFinished(() => nats.close());
  return nats;
}

test('a wrong token is refused and not stored, and a new token cuts off the old', async () => {
  const { address: nats } = await natsServer();
  const [desk, lab] = [await member('desk', { nats }), await member('lab', { nats, allowControl: true })];
  const access = await watchAccess(desk);
  const listing = () => onHost(desk.api, 'lab').agents.list();
  await expect(desk.api.cluster.unlock({ host: 'lab', token: newToken() })).rejects.toMatchObject({
    code: 'wrong_token',
  });
  await expect(listing()).rejects.toMatchObject({ code: 'no_token' });
  await expect.poll(access).toEqual({ desk: 'self', lab: 'locked' });

  const onLab = await control(desk, lab);
  expect((await listing()).agents).toEqual([]);
  await expect(onLab.cluster.status()).rejects.toMatchObject({ code: 'unknown_route' });
  await lab.api.agents.secrets.set({ name: OWN_TOKEN, value: newToken() });
  await expect.poll(access).toEqual({ desk: 'self', lab: 'refused' });
  await expect(listing()).rejects.toMatchObject({ code: 'wrong_token' });

  await control(desk, lab);
  await desk.api.cluster.forget({ host: 'lab' });
  await expect(listing()).rejects.toMatchObject({ code: 'no_token' });
  expect(openSecrets(desk.workspace).names()).toEqual([]);
});

test('a host without the flag refuses even its own token', async () => {
  const { address: nats } = await natsServer();
  const [desk, lab] = [await member('desk', { nats }), await member('lab', { nats })];
  await lab.api.agents.secrets.set({ name: OWN_TOKEN, value: newToken() });
  await expect(control(desk, lab)).rejects.toThrow(/does not accept control.*--allow-control/);
  await expect.poll(await watchAccess(desk)).toEqual({ desk: 'self', lab: 'closed' });
});

test('the flag is refused with no cluster, or with a token that could be guessed', async () => {
  const workspace = testWorkspace();
  await expect(testHost(workspace, { allowControl: true })).rejects.toMatchObject({ code: 'no_cluster' });
  openSecrets(workspace).set(OWN_TOKEN, 'password');
  const { address: nats } = await natsServer();
  await expect(testHost(workspace, { nats, allowControl: true })).rejects.toMatchObject({
    code: 'weak_token',
  });
});

test('others on the server see neither token nor calls, and what they repeat does nothing', async () => {
  const { address: nats } = await natsServer();
  const [desk, lab] = [await member('desk', { nats }), await member('lab', { nats, allowControl: true })];
  const other = await bystander(nats);
  const seen = [];
  const listening = other.subscribe('>', { callback: (_, message) => seen.push(message) });
  await other.flush();

  const onLab = await control(desk, lab);
  await onLab.agents.create({ name: 'Canary', template: 'typescript' });
  await other.flush();
  listening.unsubscribe();
  expect(seen.filter(({ subject }) => subject.startsWith(subjects.channel(''))).length).toBeGreaterThan(1);
  const bytes = Buffer.concat(seen.map(({ data }) => data));
  for (const text of [tokenOf(lab), 'Canary', 'agents/create']) expect(bytes.includes(text)).toBe(false);

  await lab.api.agents.remove({ name: 'Canary' });
  for (const { subject, data } of seen.filter(({ subject }) => subject.startsWith('conclave.'))) {
    for (const copy of [data, data.toReversed()]) other.publish(subject, copy, { reply: 'nowhere' });
  }
  await other.flush();
  expect((await onLab.agents.list()).agents).toEqual([]);
  expect((await desk.api.cluster.status()).hosts[1].access).toEqual({ type: 'granted', session: 1 });
});

test('one who answers in the name of a host is found out', async () => {
  const { address: nats } = await natsServer();
  const [desk, other] = [await member('desk', { nats }), await bystander(nats)];
  other.subscribe(subjects.handshake('lab'), { callback: (_, message) => message.respond(message.data) });
  await other.flush();
  await expect(desk.api.cluster.unlock({ host: 'lab', token: newToken() })).rejects.toMatchObject({
    code: 'wrong_host',
  });
});

test('an offer suits one host and one token, and gives new keys each time that it is accepted', () => {
  const token = newToken();
  const { offer, finish } = offerSession('lab', token);
  expect(acceptSession('other', token, offer)).toBeUndefined();
  expect(acceptSession('lab', newToken(), offer)).toBeUndefined();
  const [first, second] = [acceptSession('lab', token, offer), acceptSession('lab', token, offer)];
  const { send, receive } = finish(first.reply);
  expect(first.channels).toEqual({ send: receive, receive: send });

  const frame = { number: 7, kind: 'last', body: Buffer.from('stop') };
  const sealed = sealFrame(send.key, frame);
  expect(openFrame(first.channels.receive.key, sealed)).toEqual(frame);
  expect(openFrame(second.channels.receive.key, sealed)).toBeUndefined();
  expect(openFrame(receive.key, sealed)).toBeUndefined();
  for (const at of sealed.keys()) {
    expect(openFrame(send.key, sealed.with(at, sealed[at] ^ 1))).toBeUndefined();
  }
});

test('a session ends when a frame is missing', async () => {
  const nats = await bystander((await natsServer([])).address);
  const token = newToken();
  const { channels } = acceptSession('lab', token, offerSession('lab', token).offer);
  const session = new Session(nats, channels, 'host');
  const heard = [];
  session.addEventListener('message', ({ data }) => heard.push(String(data)));
  for (const number of [0, 0, 2, 3]) {
    const frame = sealFrame(channels.receive.key, { number, kind: 'last', body: Buffer.from(`${number}`) });
    nats.publish(subjects.channel(channels.receive.id), frame);
  }
  await nats.flush();
  expect({ heard, open: session.isOpen }).toEqual({ heard: ['0'], open: false });
});
