import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';

/** A server on loopback for the length of one test. `hits` has the path of each request. */
export async function serve(listener: RequestListener) {
  const hits: string[] = [];
  const server = createServer(listener).on('request', ({ url = '' }) => hits.push(url));
  server.on('upgrade', ({ url = '' }, socket) => {
    hits.push(url);
    socket.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { port, hits, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}
