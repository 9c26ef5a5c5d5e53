import { dialHost, formatAddress, isLoopback } from './address.ts';
import type { Hub } from './hub.ts';
import { type Listener, listenTcp } from './tcp.ts';
import type { WebSocketOptions } from './websocket.ts';

export interface PortOptions {
  /** Defaults to 127.0.0.1. */
  host?: string;
  /** Defaults to 8888; 0 takes any free port. */
  port?: number;
  webSocket?: WebSocketOptions;
}

export interface Ports {
  /** With `port`, where a program on this machine connects. */
  readonly host: string;
  readonly port: number;
  readonly address: string;
  readonly webSocketUrl: string | undefined;
  /** What the user should be told about who can reach this relay. */
  readonly warnings: string[];
  /** Delivers what is in flight, ends every connection, and resolves once the ports are free. */
  close(): Promise<void>;
}

/** Delivers what is in flight, ends every connection, and resolves once the ports are free. */
export async function closeListeners(hub: Hub, listeners: Listener[]): Promise<void> {
  const closed = listeners.map((listener) => listener.close());
  hub.flush();
  for (const peer of hub.peers) {
    hub.leave(peer);
    peer.transport.end();
  }
  await Promise.all(closed);
}

/** Lets peers reach `hub`. Either every port opens, or none stays open. */
export async function openPorts(hub: Hub, options: PortOptions): Promise<Ports> {
  const { host = '127.0.0.1', port = 8888, webSocket } = options;
  const listeners: Listener[] = [];

  const close = () => closeListeners(hub, listeners.splice(0));

  const tcp = await listenTcp(hub, { host, port });
  listeners.push(tcp);
  let webSocketUrl: string | undefined;
  if (webSocket) {
    const { listenWebSocket } = await import('./websocket.ts');
    const web = await listenWebSocket(hub, webSocket).catch(async (error: unknown) => {
      await close();
      throw error;
    });
    listeners.push(web);
    webSocketUrl = `${webSocket.tls ? 'wss' : 'ws'}://${formatAddress(dialHost(web.host), web.port)}`;
  }
  return {
    host: dialHost(host),
    port: tcp.port,
    address: formatAddress(dialHost(host), tcp.port),
    webSocketUrl,
    warnings: exposureWarnings(options),
    close,
  };
}

export function exposureWarnings({ host = '127.0.0.1', webSocket }: PortOptions): string[] {
  const warnings: string[] = [];
  if (!isLoopback(host)) {
    warnings.push(
      `The relay listens on ${host}. Its plain protocol has no authentication or encryption: anyone who can reach this machine can read and send messages.`,
    );
  }
  if (webSocket?.host && !isLoopback(webSocket.host)) {
    if (!webSocket.token)
      warnings.push(`WebSocket listens on ${webSocket.host} with no token: anyone can join.`);
    if (!webSocket.tls)
      warnings.push(`WebSocket listens on ${webSocket.host} without TLS: traffic can be read.`);
  }
  return warnings;
}
