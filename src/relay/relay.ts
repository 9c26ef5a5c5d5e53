import type { RelayEvent } from './events.ts';
import { Hub, type RelayLimits } from './hub.ts';
import { openPorts, type PortOptions, type Ports } from './ports.ts';

export interface RelayOptions extends PortOptions, Partial<RelayLimits> {}

export interface Relay extends Ports, AsyncDisposable {
  /** The connected peers, with the messages that each has sent and received. */
  peers(): { address: string; sent: number; received: number }[];
  /** Sends one line to every peer, as if from `address`. Throws `too_long` or `bad_line`. */
  inject(content: string, address?: string): void;
  /** `listener` must not throw. Returns a function that removes it. */
  observe(listener: (event: RelayEvent) => void): () => void;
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
    inject: (content, address) => hub.inject(content, address),
    observe: hub.events.add,
    [Symbol.asyncDispose]: ports.close,
  };
}
