import { randomUUID } from 'node:crypto';
import type { NatsConnection } from '@nats-io/transport-node';
import { Listeners } from '../../../base/node/feed.ts';
import { Announcement, parseMessage, subjects } from './subjects.ts';

export const CALL_MS = 2000;
const ABSENT_MS = 3 * CALL_MS;
const MAX_HOSTS = 1000;

interface Entry extends Announcement {
  heardAt: number;
  /** When the name last went from one run of a host to another, and how often it has lately. */
  switchedAt: number;
  switches: number;
}

/** Who is on the cluster. Hosts speak only when asked, so a cluster that no one watches is silent. */
export class Discovery {
  readonly changed = new Listeners();
  readonly #inbox = `_INBOX.${randomUUID()}`;
  readonly #entries = new Map<string, Entry>();
  #nats: NatsConnection | undefined;

  /** With no connection, no one is present. */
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

  call(): void {
    for (const [name, { heardAt }] of this.#entries) {
      if (Date.now() - heardAt > ABSENT_MS) this.#entries.delete(name);
    }
    if (this.#nats?.isClosed() === false) this.#nats.publish(subjects.roll, '', { reply: this.#inbox });
    this.changed.emit();
  }

  names(): string[] {
    return [...this.#entries.keys()];
  }

  find(name: string): (Announcement & { clash: boolean }) | undefined {
    const entry = this.#entries.get(name);
    // A restart is one switch. Two hosts of one name take turns.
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
