import type { Interceptor, RelayEvent } from './events.ts';
import { Hub, type RelayLimits } from './hub.ts';
import { openPorts, type PortOptions, type Ports } from './ports.ts';
import { type Listener, listenTcp } from './tcp.ts';

export interface RelayOptions extends PortOptions, Partial<RelayLimits> {}

export interface Relay extends Ports, AsyncDisposable {
  /** The connected peers, with the messages that each has sent and received. */
  peers(): { address: string; sent: number; received: number }[];
  /** Sends one line to every peer, as if from `address`. Throws `too_long` or `bad_line`. */
  inject(content: string, address?: string): void;
  /** Opens one more loopback port, whose peers join under `name`. It closes with the relay. */
  listenAs(name: string): Promise<{ host: string; port: number }>;
  /** `listener` must not throw. Returns a function that removes it. */
  observe(listener: (event: RelayEvent) => void): () => void;
  /** Sets or clears the one interceptor, which must not throw. Lines are decoded only while one is set. */
  intercept(interceptor: Interceptor | undefined): void;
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
  const hub = new Hub(options);
  const ports = await openPorts(hub, options);
  const named: Listener[] = [];
  const close = async () => {
    await Promise.all([...named.splice(0), ports].map((each) => each.close()));
  };
  return {
    ...ports,
    peers: () => hub.counts(),
    inject: (content, address) => hub.inject(content, address),
    async listenAs(name) {
      const listener = await listenTcp(hub, { host: '127.0.0.1', port: 0 }, name);
      named.push(listener);
      return { host: listener.host, port: listener.port };
    },
    observe: hub.events.add,
    intercept(interceptor) {
      hub.interceptor = interceptor;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
