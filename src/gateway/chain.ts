import { randomUUID } from 'node:crypto';
import type { Entry } from '../model/loom/entries.ts';

type Fields<E = Entry> = E extends Entry
  ? Omit<E, 'id' | 'parentId' | 'entityId' | 'at'> & Partial<E>
  : never;

/** Writes one entity's next entries, each after the last. */
export class Chain {
  readonly entityId: string;
  #last: string | null;
  #unsaved: Entry[] = [];

  constructor(after: string | null, entityId: string = randomUUID()) {
    this.#last = after;
    this.entityId = entityId;
  }

  add(fields: Fields): void {
    const entry = {
      id: randomUUID(),
      at: Date.now(),
      ...fields,
      parentId: this.#last,
      entityId: this.entityId,
    };
    this.#unsaved.push(entry);
    this.#last = entry.id;
  }

  take(): Entry[] {
    return this.#unsaved.splice(0);
  }
}
