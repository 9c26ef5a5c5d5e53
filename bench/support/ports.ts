import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server } from 'node:net';
import type { Api } from '../../src/api/client.ts';
import { parseAddress } from '../../src/relay/address.ts';
import { poll } from './sampling.ts';

export const LOOPBACK = '127.0.0.1';

export async function listenAnywhere(): Promise<{ server: Server; port: number }> {
  const server = createServer({ noDelay: true }).listen(0, LOOPBACK);
  await once(server, 'listening');
  return { server, port: (server.address() as AddressInfo).port };
}

/** Finds a free port, for a peer that cannot say which one it took. */
export async function freePort(): Promise<number> {
  const { server, port } = await listenAnywhere();
  await once(server.close(), 'close');
  return port;
}

export async function listening(port: number, failed: Promise<never>): Promise<void> {
  async function answers(): Promise<boolean> {
    const socket = connect(port, LOOPBACK);
    const answered = await once(socket, 'connect').then(Boolean, () => false);
    socket.destroy();
    return answered;
  }
  await poll(`port ${port}`, () => Promise.race([answers(), failed]), 25);
}

export async function relayPort({ messages }: Api): Promise<number> {
  const { state } = await messages.relay.status();
  if (state.type !== 'listening') throw new Error(`The relay is ${state.type}.`);
  return parseAddress(state.address).port;
}
