import { defaultLimits } from '../model/limits.ts';
import { dialHost, formatAddress, isLoopback } from './address.ts';
import type { Interceptor, RelayEvent } from './events.ts';
import { Hub } from './hub.ts';
import { type Listener, listenTcp } from './tcp.ts';
import type { WebSocketOptions } from './websocket.ts';

export interface RelayOptions {
  /** Defaults to 127.0.0.1. */
  host?: string;
  /** Defaults to 8888; 0 takes any free port. */
  port?: number;
  webSocket?: WebSocketOptions;
  /** The longest envelope, LF included. */
  lineBytes?: number;
  /** A peer with more than this waiting for it is disconnected. */
  backlogBytes?: number;
  /** For each peer. Off by default. */
  messagesPerMinute?: number;
  /** Disconnects a peer that sends nothing for this long. Off by default. */
  idleSeconds?: number;
}

export interface Relay extends AsyncDisposable {
  /** With `port`, where a program on this machine connects. */
  readonly host: string;
  readonly port: number;
  readonly address: string;
  readonly webSocketUrl: string | undefined;
  /** What the user should be told about who can reach this relay. */
  readonly warnings: string[];
  /** The addresses of the connected peers. */
  peers(): string[];
  /** Sends one line to every peer. Throws `too_long` or `bad_line`. */
  inject(content: string, address?: string): void;
  /** `listener` must not throw. Returns a function that removes it. */
  observe(listener: (event: RelayEvent) => void): () => void;
  /** Sets or clears the one interceptor, which must not throw. Lines are decoded only while one is set. */
  intercept(interceptor: Interceptor | undefined): void;
  /** Slows senders, losing nothing, until the returned function is called. For an observer that is behind. */
  brake(): () => void;
  /** Opens one more loopback port, whose peers join under `name`. */
  listenAs(name: string): Promise<Listener>;
  /** Delivers what is in flight, ends every connection, and resolves once the ports are free. */
  close(): Promise<void>;
}

/** The `remote_addr` of an injected line. No socket has port 0, so it is never a peer's. */
export const INJECTED_ADDRESS = '127.0.0.1:0';

export function exposureWarnings({ host = '127.0.0.1', webSocket }: RelayOptions): string[] {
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

/**
 * Starts a relay that speaks Summoner's wire format.
 *
 * @example
 * const relay = await startRelay({ port: 0 });
 * console.log(relay.address);
 * await relay.close();
 */
export async function startRelay(options: RelayOptions = {}): Promise<Relay> {
  const { host = '127.0.0.1', port = 8888, idleSeconds, webSocket } = options;
  const hub = new Hub({
    lineBytes: options.lineBytes ?? defaultLimits.lineBytes,
    backlogBytes: options.backlogBytes ?? defaultLimits.backlogBytes,
    messagesPerMinute: options.messagesPerMinute,
  });
  const listeners = new Set<Listener>();
  const idleTimer =
    idleSeconds === undefined
      ? undefined
      : setInterval(() => hub.dismissIdle(idleSeconds), Math.min(1000, idleSeconds * 250));

  async function close(): Promise<void> {
    clearInterval(idleTimer);
    const closed = [...listeners].map((listener) => listener.close());
    listeners.clear();
    hub.flush();
    for (const peer of hub.peers) {
      hub.leave(peer);
      peer.transport.end();
    }
    await Promise.all(closed);
  }

  async function open(opening: Promise<Listener>): Promise<Listener> {
    const listener = await opening;
    listeners.add(listener);
    return listener;
  }

  try {
    const tcp = await open(listenTcp(hub, { host, port }));
    const web = webSocket && (await open((await import('./websocket.ts')).listenWebSocket(hub, webSocket)));
    return {
      host: dialHost(host),
      port: tcp.port,
      address: formatAddress(dialHost(host), tcp.port),
      webSocketUrl:
        web && `${webSocket?.tls ? 'wss' : 'ws'}://${formatAddress(dialHost(web.host), web.port)}`,
      warnings: exposureWarnings(options),
      peers: () => [...hub.peers].map((peer) => peer.address),
      inject: (content, address = INJECTED_ADDRESS) => hub.send(address, content, ['injected']),
      observe(listener) {
        hub.listeners.add(listener);
        return () => hub.listeners.delete(listener);
      },
      intercept(interceptor) {
        hub.interceptor = interceptor;
      },
      brake: () => hub.brake(),
      async listenAs(name) {
        const listener = await open(listenTcp(hub, { host: '127.0.0.1', port: 0 }, name));
        return { ...listener, close: () => listener.close().finally(() => listeners.delete(listener)) };
      },
      close,
      [Symbol.asyncDispose]: close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
