import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { type AllowList, pinnedTo, portOf } from '../gates/allow-list.ts';

export interface FilterProxy {
  url: string;
  close(): Promise<void>;
}

/** Marks a response as the proxy's own refusal. */
export const REFUSED_HEADER = 'x-conclave-refused';

/**
 * The browser's only way out. Playwright's routing misses redirects and cannot pin an address; a proxy sees
 * every request of every page, frame, worker and WebSocket.
 */
export async function startFilterProxy(
  allowList: AllowList,
  onRefusal: (url: string, error: unknown) => void,
): Promise<FilterProxy> {
  const tunnels = new Set<Duplex>();
  const admit = async (address: string) => {
    try {
      const url = new URL(address);
      return { url, pinned: pinnedTo(await allowList.admit(url)) };
    } catch (error) {
      onRefusal(address, error);
      return undefined;
    }
  };

  const server = createServer(async (request, response) => {
    const target = await admit(request.url ?? '');
    if (target?.url.protocol !== 'http:')
      return void response.writeHead(403, { [REFUSED_HEADER]: '1' }).end('This address is not allowed.');
    const { method, headers } = request;
    const upstream = forward(target.url, { ...target.pinned, method, headers, agent: false }, (reply) => {
      pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.rawHeaders), () => {});
    });
    upstream.on('error', () => response.destroy());
    response.on('close', () => upstream.destroy());
    request.pipe(upstream);
  });

  server.on('connect', async (request, socket: Duplex, early) => {
    tunnels.add(socket);
    socket.on('error', () => socket.destroy()).on('close', () => tunnels.delete(socket));
    const target = await admit(`https://${request.url}`);
    if (!target || socket.destroyed) return void socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    const host = target.url.hostname.replace(/^\[|\]$/g, '');
    const upstream = connect({ ...target.pinned, host, port: portOf(target.url) }, () => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      upstream.write(early);
      pipeline(socket, upstream, socket, () => {});
    });
    upstream.on('error', () => socket.destroy());
    socket.on('close', () => upstream.destroy());
  });

  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      for (const socket of tunnels) socket.destroy();
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
