import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import sirv from 'sirv';
import { type WebSocket, WebSocketServer } from 'ws';
import { API_PROTOCOL, apiProtocols } from '../../api/client.ts';
import { rendererFolder } from '../../base/node/paths.ts';
import { isLocalRequest, isToken } from '../../base/node/token.ts';
import { type AgentListing, LISTING_PATH } from '../../model/agents/listing.ts';
import { CONTENT_POLICY } from '../../model/shell.ts';
import { listen } from '../../relay/address.ts';
import { refuseUpgrade } from '../../relay/websocket.ts';

export interface WebServer {
  origin: string;
  token: string;
  close(): Promise<void>;
}

/** Serves the UI's files, which hold no data, and the API, which needs the token. Loopback only. */
export async function startWebServer(
  port: number,
  onClient: (socket: WebSocket) => void,
  listing: () => Promise<AgentListing>,
): Promise<WebServer> {
  const token = randomBytes(24).toString('base64url');
  const files = sirv(rendererFolder(), { dev: true, etag: true });
  const sockets = new WebSocketServer({ noServer: true, handleProtocols: () => API_PROTOCOL });

  const server = createServer((request, response) => {
    response.setHeader('Content-Security-Policy', CONTENT_POLICY);
    response.setHeader('X-Content-Type-Options', 'nosniff');
    if (!isLocalRequest(request)) response.writeHead(403).end('Conclave answers only to its own address.\n');
    else if (request.url !== LISTING_PATH) files(request, response);
    else if (!isToken(request.headers.authorization ?? '', `Bearer ${token}`)) response.writeHead(401).end();
    else void sendJson(response, listing());
  });
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', () => socket.destroy());
    if (!isLocalRequest(request)) return refuseUpgrade(socket, 403);
    if (!holdsToken(request, token)) return refuseUpgrade(socket, 401);
    sockets.handleUpgrade(request, socket, head, (client) => {
      client.on('error', () => client.terminate());
      onClient(client);
    });
  });

  return {
    origin: `http://127.0.0.1:${await listen(server, { host: '127.0.0.1', port })}`,
    token,
    async close() {
      for (const client of sockets.clients) client.terminate();
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

async function sendJson(response: ServerResponse, value: Promise<unknown>): Promise<void> {
  try {
    const body = JSON.stringify(await value);
    response.writeHead(200, { 'Content-Type': 'application/json' }).end(body);
  } catch {
    // The command then asks through the API, which explains the error.
    response.writeHead(500).end();
  }
}

function holdsToken(request: IncomingMessage, token: string): boolean {
  const offered = request.headers['sec-websocket-protocol']?.replaceAll(' ', '') ?? '';
  return isToken(offered, apiProtocols(token).join(','));
}
