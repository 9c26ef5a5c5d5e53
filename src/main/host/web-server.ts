import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, STATUS_CODES } from 'node:http';
import type { AddressInfo } from 'node:net';
import sirv from 'sirv';
import { type WebSocket, WebSocketServer } from 'ws';
import { API_PROTOCOL, apiProtocols } from '../../api/client.ts';
import { ConclaveError, systemCode } from '../../model/errors.ts';
import { CONTENT_POLICY } from '../../model/shell.ts';
import { rendererFolder } from '../../system/paths.ts';

export interface WebServer {
  origin: string;
  token: string;
  close(): Promise<void>;
}

/** Serves the UI's files, which hold no data, and the API, which needs the token. Loopback only. */
export async function startWebServer(
  port: number,
  onClient: (socket: WebSocket) => void,
): Promise<WebServer> {
  const token = randomBytes(24).toString('base64url');
  const files = sirv(rendererFolder(), { dev: true, etag: true });
  const sockets = new WebSocketServer({ noServer: true, handleProtocols: () => API_PROTOCOL });

  const server = createServer((request, response) => {
    response.setHeader('Content-Security-Policy', CONTENT_POLICY);
    response.setHeader('X-Content-Type-Options', 'nosniff');
    if (isLocal(request)) files(request, response);
    else response.writeHead(403).end('Conclave answers only to its own address.\n');
  });
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', () => socket.destroy());
    const refusal = !isLocal(request) ? 403 : !holdsToken(request, token) ? 401 : undefined;
    if (refusal) socket.end(`HTTP/1.1 ${refusal} ${STATUS_CODES[refusal]}\r\nConnection: close\r\n\r\n`);
    else
      sockets.handleUpgrade(request, socket, head, (client) =>
        onClient(client.on('error', () => client.terminate())),
      );
  });

  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (cause) {
    if (systemCode(cause) !== 'EADDRINUSE') throw cause;
    throw new ConclaveError('port_in_use', `Port ${port} is taken, so the UI cannot be served on it.`, {
      hint: 'Stop the program that holds it, or pass another --port.',
      cause,
    });
  }

  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    token,
    async close() {
      for (const client of sockets.clients) client.terminate();
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** Host stops DNS rebinding, and Origin stops other pages. The port is free to differ, as through an SSH tunnel. */
function isLocal({ headers: { host = '', origin } }: IncomingMessage): boolean {
  return (
    /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) && (origin === undefined || origin === `http://${host}`)
  );
}

function holdsToken(request: IncomingMessage, token: string): boolean {
  const digest = (text: string) => createHash('sha256').update(text).digest();
  const offered = request.headers['sec-websocket-protocol']?.replaceAll(' ', '') ?? '';
  return timingSafeEqual(digest(offered), digest(apiProtocols(token).join(',')));
}
