import {
  createServer,
  type IncomingMessage,
  type Server,
  type ServerResponse,
  STATUS_CODES,
} from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { ConclaveError, errorInfo } from '../base/errors.ts';
import { isToken } from '../base/node/token.ts';
import { formatAddress, listen } from './address.ts';
import type { Hub } from './hub.ts';
import { LineSplitter, NEWLINE } from './line-splitter.ts';
import type { Transport } from './peer.ts';
import { CLOSE_GRACE_MS, type Listener } from './tcp.ts';

export interface WebSocketOptions {
  port: number;
  /** Defaults to 127.0.0.1, whatever the TCP host is. */
  host?: string;
  /** Peers must give it as `Authorization: Bearer TOKEN` or as `?token=TOKEN`. */
  token?: string;
  /** PEM text. With it the address is `wss://`. */
  tls?: { cert: string; key: string };
}

/** A frame may hold several lines; one larger than this many full lines closes its connection. */
const LINES_PER_FRAME = 16;

/** Does not wait for the client to close its end, since that would keep the server from closing. */
export function refuseUpgrade(socket: Duplex, status: number): void {
  socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`, () =>
    socket.destroy(),
  );
}

function refusalOf(request: IncomingMessage, { token }: WebSocketOptions): number | undefined {
  const { origin, authorization } = request.headers;
  // Browsers always send an Origin, and a page cannot leave it out.
  if (origin !== undefined) return 403;
  if (!token) return undefined;
  const query = new URLSearchParams(request.url?.replace(/^[^?]*/, ''));
  const given = authorization?.replace(/^Bearer /i, '') ?? query.get('token') ?? '';
  return isToken(given, token) ? undefined : 401;
}

function transportOf(webSocket: WebSocket, socket: Duplex): Transport {
  return {
    backlog: () => webSocket.bufferedAmount,
    write(pieces) {
      if (webSocket.readyState !== webSocket.OPEN) return;
      socket.cork();
      for (const piece of pieces) {
        for (let start = 0, end = piece.indexOf(NEWLINE); end !== -1; end = piece.indexOf(NEWLINE, start)) {
          webSocket.send(piece.subarray(start, end), { binary: false });
          start = end + 1;
        }
      }
      socket.uncork();
    },
    pause: () => webSocket.pause(),
    resume: () => webSocket.resume(),
    end() {
      const timer = setTimeout(() => webSocket.terminate(), CLOSE_GRACE_MS);
      webSocket.once('close', () => clearTimeout(timer));
      webSocket.resume();
      webSocket.close(1001);
    },
    destroy: () => webSocket.terminate(),
  };
}

function accept(hub: Hub, webSocket: WebSocket, { socket }: IncomingMessage): void {
  const address = formatAddress(socket.remoteAddress ?? '', socket.remotePort ?? 0);
  const peer = hub.join(address, transportOf(webSocket, socket));
  const lines = new LineSplitter(hub.limits, {
    line: (bytes, start, end) => hub.receive(peer, bytes, start, end),
    overflow: () => hub.refuse(peer, 'too_long'),
  });
  webSocket.on('message', (frame: Buffer) => {
    if (!hub.peers.has(peer)) return;
    hub.heard(peer);
    lines.push(frame);
    lines.end();
  });
  webSocket.on('error', (error) => hub.leave(peer, `Disconnected for a bad frame: ${error.message}.`));
  webSocket.on('close', () => hub.leave(peer));
}

function createHttpServer({ tls }: WebSocketOptions): Server {
  const answer = (_: IncomingMessage, response: ServerResponse) =>
    response.writeHead(426, { connection: 'close' }).end('This is a relay. Connect with WebSocket.\n');
  try {
    return tls ? createSecureServer(tls, answer) : createServer(answer);
  } catch (cause) {
    throw new ConclaveError(
      'bad_tls',
      `The certificate or key cannot be used: ${errorInfo(cause).message}.`,
      {
        hint: 'Give a PEM certificate and the unencrypted PEM key that belongs to it.',
        cause,
      },
    );
  }
}

/** Accepts WebSocket peers for `hub`. A frame in is one or more lines; a frame out is one envelope. */
export async function listenWebSocket(hub: Hub, options: WebSocketOptions): Promise<Listener> {
  const { host = '127.0.0.1' } = options;
  const server = createHttpServer(options);
  const upgrader = new WebSocketServer({
    noServer: true,
    maxPayload: LINES_PER_FRAME * hub.limits.lineBytes,
  });
  const sockets = new Set<Duplex>();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', () => {});
    const refusal = refusalOf(request, options);
    if (refusal) refuseUpgrade(socket, refusal);
    else upgrader.handleUpgrade(request, socket, head, (webSocket) => accept(hub, webSocket, request));
  });
  return {
    host,
    port: await listen(server, { host, port: options.port }),
    async close() {
      // A connection that never finished its handshake is no peer, so nothing else would end it.
      const timer = setTimeout(() => {
        for (const socket of sockets) socket.destroy();
      }, CLOSE_GRACE_MS);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
    },
  };
}
