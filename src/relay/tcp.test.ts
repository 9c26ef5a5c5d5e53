import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Hub } from './hub.ts';
import { closeListeners } from './ports.ts';
import { listenTcp } from './tcp.ts';

test('named peers that come from the same port have an address each', async () => {
  const hub = new Hub({});
  const host = '127.0.0.1';
  const [a, b] = await Promise.all(['A', 'B'].map((name) => listenTcp(hub, { host, port: 0 }, name)));
  onTestFinished(() => closeListeners(hub, [a, b]));
  const addresses = () => [...hub.peers].map(({ address }) => address);

  const first = connect({ host, port: a.port, localAddress: host }).resume();
  await once(first, 'connect');
  const { localPort } = first;
  await expect.poll(addresses).toEqual([`${host}:${localPort}`]);
  connect({ host, port: b.port, localAddress: host, localPort }).resume();
  await expect.poll(addresses).toEqual([`${host}:${localPort}`, `${host}:${b.port}`]);
});
