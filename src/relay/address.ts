import { isIPv4, isIPv6, type Server } from 'node:net';
import { ConclaveError, errorInfo, systemCode } from '../base/errors.ts';
import type { Endpoint } from '../model/messages/relay.ts';

export function formatAddress(host: string, port: number): string {
  const plain = host.replace(/^::ffff:(?=\d+\.)/, '');
  return isIPv6(plain) ? `[${plain}]:${port}` : `${plain}:${port}`;
}

export function parseAddress(address: string): Endpoint {
  const [, bracketed, plain, digits] = /^(?:\[(.+)\]|([^\s:/]+)):(\d+)$/.exec(address.trim()) ?? [];
  const host = bracketed ?? plain;
  const port = Number(digits);
  if (host && port >= 1 && port <= 65535) return { host, port };
  throw new ConclaveError('bad_address', `"${address}" is not a relay's address.`, {
    hint: 'Write it as host:port, such as 127.0.0.1:8888.',
  });
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIPv4(host) && host.startsWith('127.'));
}

/** The host that a program on this machine dials to reach a listener bound to `host`. */
export function dialHost(host: string): string {
  if (host === '0.0.0.0') return '127.0.0.1';
  return host === '::' ? '::1' : host;
}

function bind(server: Server, { host, port }: Endpoint): Promise<number> {
  return new Promise((resolve, reject) => {
    server.once('error', reject);
    server.listen({ host, port, backlog: 1024 }, () => {
      server.off('error', reject);
      resolve((server.address() as { port: number }).port);
    });
  });
}

/** A port that was free a moment ago: one of the next few if possible, since those are easy to remember. */
async function findFreePort(server: Server, { host, port }: Endpoint): Promise<number | undefined> {
  for (const candidate of [port + 1, port + 2, port + 3, 0]) {
    const found = await bind(server, { host, port: candidate }).catch(() => undefined);
    if (found === undefined) continue;
    await new Promise((resolve) => server.close(resolve));
    return found;
  }
  return undefined;
}

/** Starts listening and returns the port. A taken port is named, with a free one in `context.freePort`. */
export async function listen(server: Server, endpoint: Endpoint): Promise<number> {
  const { host, port } = endpoint;
  try {
    const bound = await bind(server, endpoint);
    // Accepting a connection can fail, as when descriptors run out. That must not end the existing connections.
    server.on('error', () => {});
    return bound;
  } catch (cause) {
    if (systemCode(cause) !== 'EADDRINUSE') {
      const message = `Cannot listen on ${formatAddress(host, port)}: ${errorInfo(cause).message}.`;
      throw new ConclaveError('cannot_listen', message, {
        hint: 'Use an address of this machine and a port from 1024 to 65535.',
        cause,
      });
    }
    const free = await findFreePort(server, endpoint);
    throw new ConclaveError('port_in_use', `Port ${port} on ${host} is taken by another program.`, {
      hint: `Stop that program, or use ${free ? `port ${free}, which is free` : 'another port'}.`,
      context: { port: String(port), ...(free ? { freePort: String(free) } : {}) },
      cause,
    });
  }
}
