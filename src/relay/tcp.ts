import { createServer, type Socket } from 'node:net';
import type { Endpoint } from '../model/messages/relay.ts';
import { formatAddress, listen } from './address.ts';
import type { Hub } from './hub.ts';
import { LineSplitter } from './line-splitter.ts';
import type { Transport } from './peer.ts';

/** How long a closing connection may take to read what is still waiting for it. */
export const CLOSE_GRACE_MS = 500;

export interface Listener extends Endpoint {
  /** Stops accepting, and resolves once every connection it accepted has closed. */
  close(): Promise<void>;
}

// A web page can make the browser post to any port, and the lines of its body would then be relayed.
const HTTP_REQUEST = /^[A-Z]+ \S+ HTTP\/\d/;
const HTTP_REQUEST_START = /^[A-Z]+ \//;
const STUN_COOKIE = Buffer.of(0x21, 0x12, 0xa4, 0x42);

/** Matches the start of TLS and of WebRTC's STUN, which a web page can send to any port with its own text inside. */
function opensLikeBrowser(chunk: Buffer): boolean {
  return (chunk[0] === 0x16 && chunk[1] === 0x03) || chunk.subarray(4, 10).includes(STUN_COOKIE);
}

/**
 * Gives back the memory of a chunk that has been read, which must not be used again. Under load, the chunks that are
 * left to the garbage collector make it go through the whole heap several times a second.
 */
function free({ buffer, length }: Buffer): void {
  if (buffer instanceof ArrayBuffer && buffer.byteLength === length) buffer.transfer(0);
}

function transportOf(socket: Socket): Transport {
  return {
    backlog: () => socket.writableLength,
    write(pieces) {
      if (!socket.writable) return;
      if (pieces.length > 1) socket.cork();
      for (const piece of pieces) socket.write(piece);
      if (pieces.length > 1) socket.uncork();
    },
    pause: () => socket.pause(),
    resume: () => socket.resume(),
    end() {
      const timer = setTimeout(() => socket.destroy(), CLOSE_GRACE_MS);
      socket.once('close', () => clearTimeout(timer));
      socket.end().resume();
    },
    destroy: () => socket.destroy(),
  };
}

/**
 * Connections to different ports may come from the same one, yet names go by address. A named peer then takes the
 * port that it dialled, which no connection comes from.
 */
function addressOf(hub: Hub, socket: Socket, name: string | undefined): string | undefined {
  const { remoteAddress, remotePort, localPort } = socket;
  if (!remoteAddress || !remotePort || !localPort) return undefined;
  const own = formatAddress(remoteAddress, remotePort);
  const taken = name !== undefined && hub.peers.values().some(({ address }) => address === own);
  return taken ? formatAddress(remoteAddress, localPort) : own;
}

function accept(hub: Hub, socket: Socket, name: string | undefined): void {
  socket.on('error', () => {}); // 'close' follows.
  const address = addressOf(hub, socket, name);
  if (!address) {
    socket.destroy();
    return;
  }
  const peer = hub.join(address, transportOf(socket), name);
  let state: 'opening' | 'open' | 'refused' = 'opening';

  function turnAway(): void {
    state = 'refused';
    hub.leave(peer, 'Disconnected for opening like a web browser: this port takes plain lines.');
    socket.destroy();
  }

  function admits(bytes: Buffer, start: number, end: number, request: RegExp): boolean {
    if (state === 'opening') {
      if (request.test(bytes.toString('latin1', start, end))) turnAway();
      else state = 'open';
    }
    return state === 'open';
  }

  const lines = new LineSplitter(hub.limits, {
    line(bytes, start, end) {
      if (admits(bytes, start, end, HTTP_REQUEST)) hub.receive(peer, bytes, start, end);
    },
    overflow(head) {
      if (admits(head, 0, head.length, HTTP_REQUEST_START)) hub.refuse(peer, 'too_long');
    },
  });
  socket.on('data', (chunk: Buffer) => {
    if (state === 'opening' && opensLikeBrowser(chunk)) turnAway();
    if (!hub.peers.has(peer)) return;
    hub.heard(peer);
    lines.push(chunk);
    free(chunk);
  });
  socket.on('end', () => {
    if (hub.peers.has(peer)) lines.end();
  });
  socket.on('close', () => hub.leave(peer));
}

/** Accepts TCP peers for `hub`. With a `name`, each of them joins under it. */
export async function listenTcp(hub: Hub, endpoint: Endpoint, name?: string): Promise<Listener> {
  const server = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 }, (socket) =>
    accept(hub, socket, name),
  );
  const port = await listen(server, endpoint);
  return { host: endpoint.host, port, close: () => new Promise((resolve) => server.close(() => resolve())) };
}
