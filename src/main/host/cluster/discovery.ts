import { randomUUID } from 'node:crypto';
import type { NatsConnection } from '@nats-io/transport-node';
import { Listeners } from '../../../base/node/feed.ts';
import { parseMessage } from '../../../relay/nats/connection.ts';
import { Announcement, subjects } from './subjects.ts';

export const POLL_MS = 2000;
const ABSENT_MS = 3 * POLL_MS;
const MAX_HOSTS = 1000;

interface Entry extends Announcement {
  heardAt: number;
  /** When a different process last answered under this name. `switches` counts the recent changes. */
  switchedAt: number;
  switches: number;
}

/** Finds the cluster's hosts. They announce themselves only when polled, so an unwatched cluster sends nothing. */
export class Discovery {
  readonly changed = new Listeners();
  readonly #inbox = `_INBOX.${randomUUID()}`;
  readonly #entries = new Map<string, Entry>();
  #nats: NatsConnection | undefined;

  /** Forgets the known hosts, and listens for announcements on `nats` if it is given. */
  listen(nats: NatsConnection | undefined): void {
    this.#nats = nats;
    this.#entries.clear();
    nats?.subscribe(this.#inbox, {
      callback: (error, message) => {
        const announcement = error ? undefined : parseMessage(Announcement, message);
        if (announcement) this.#hear(announcement);
      },
    });
  }

  poll(): void {
    for (const [name, { heardAt }] of this.#entries) {
      if (Date.now() - heardAt > ABSENT_MS) this.#entries.delete(name);
    }
    if (this.#nats?.isClosed() === false) this.#nats.publish(subjects.discovery, '', { reply: this.#inbox });
    this.changed.emit();
  }

  names(): string[] {
    return [...this.#entries.keys()];
  }

  find(name: string): (Announcement & { clash: boolean }) | undefined {
    const entry = this.#entries.get(name);
    // A restart changes the process once, whereas two hosts that share a name keep alternating.
    return entry && { ...entry, clash: entry.switches > 1 };
  }

  #hear(announcement: Announcement): void {
    const now = Date.now();
    const known = this.#entries.get(announcement.name);
    if (!known && this.#entries.size >= MAX_HOSTS) return;
    const switched = known !== undefined && known.id !== announcement.id;
    const switches = known && now - known.switchedAt < ABSENT_MS ? known.switches : 0;
    this.#entries.set(announcement.name, {
      ...announcement,
      heardAt: now,
      switchedAt: switched ? now : (known?.switchedAt ?? 0),
      switches: switches + Number(switched),
    });
    if (!known || switched) this.changed.emit();
  }
}
