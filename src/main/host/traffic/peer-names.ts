import { RELAY_ADDRESS } from '../../../model/asking/wire.ts';
import type { HubEvent } from '../../../relay/events.ts';

/** How many peers that are not connected here keep their names, for lines and reports that come late. */
const REMEMBERED = 256;
/** How far back a name reaches when the peer's connection was not seen, as on someone else's relay. */
const UNSEEN_MS = 5000;

/** Which agent is behind each address. The relay knows only sockets, and the wire carries no names. */
export class PeerNames {
  readonly byAddress = new Map([[RELAY_ADDRESS, 'Relay']]);
  readonly #joinedAt = new Map<string, number>();
  /** Oldest first. */
  readonly #absent = new Set<string>();
  readonly #left = new Set<string>();

  follow(event: HubEvent): void {
    if (event.type === 'joined') {
      // The system has given the port of a peer that left to a new one.
      if (this.#left.delete(event.address)) this.byAddress.delete(event.address);
      this.#absent.delete(event.address);
      this.#joinedAt.set(event.address, event.at);
      if (event.name) this.byAddress.set(event.address, event.name);
    } else if (event.type === 'left') {
      this.#left.add(event.address);
      this.#remember(event.address);
    }
  }

  /** Returns the time from which lines under this address were this peer's. */
  set(address: string, name: string): number {
    this.byAddress.set(address, name);
    const joinedAt = this.#joinedAt.get(address);
    if (joinedAt === undefined) this.#remember(address);
    return joinedAt ?? Date.now() - UNSEEN_MS;
  }

  #remember(address: string): void {
    this.#absent.delete(address);
    this.#absent.add(address);
    const [oldest] = this.#absent;
    if (oldest === undefined || this.#absent.size <= REMEMBERED) return;
    for (const known of [this.#absent, this.#left, this.#joinedAt, this.byAddress]) known.delete(oldest);
  }
}
