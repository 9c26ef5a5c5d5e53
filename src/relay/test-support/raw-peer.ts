import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { encodeEnvelope } from '../../protocol/index.ts';
import { parseAddress } from '../address.ts';

/** A bare TCP peer. It ends when its relay does. */
export async function rawPeer(relayAddress: string) {
  const socket = connect({ ...parseAddress(relayAddress), noDelay: true });
  await once(socket, 'connect');
  const lines: string[] = [];
  const reader = createInterface({ input: socket }).on('line', (line) => lines.push(line));
  reader.on('error', () => {});
  const envelopes = () => lines.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line));
  return {
    socket,
    address: `127.0.0.1:${socket.localPort}`,
    closed: new Promise((resolve) => socket.once('close', resolve)),
    lines,
    envelopes,
    contents: (): string[] => envelopes().map(({ content }) => content),
    payloads: () => envelopes().map(({ content }) => JSON.parse(content)._payload),
    write: (...sent: string[]) => socket.write(sent.map((line) => `${line}\n`).join('')),
    send: (...payloads: unknown[]) =>
      socket.write(payloads.map((payload) => `${encodeEnvelope(payload)}\n`).join('')),
  };
}

export const range = (count: number, first = 0) => Array.from({ length: count }, (_, at) => first + at);
