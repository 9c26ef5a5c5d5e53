import type { Interceptor, RelayEvent } from './events.ts';
import { Hub, type RelayLimits } from './hub.ts';
import { openPorts, type PortOptions, type Ports } from './ports.ts';

export interface RelayOptions extends PortOptions, Partial<RelayLimits> {}

export interface Relay extends Ports, AsyncDisposable {
  /** The connected peers, with the messages that each has sent and received. */
  peers(): { address: string; sent: number; received: number }[];
  /** Sends one line to every peer. Throws `too_long` or `bad_line`. */
  inject(content: string): void;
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
  return {
    ...ports,
    peers: () => hub.counts(),
    inject: (content) => hub.inject(content),
    observe: hub.events.add,
    intercept(interceptor) {
      hub.interceptor = interceptor;
    },
    [Symbol.asyncDispose]: ports.close,
  };
}
