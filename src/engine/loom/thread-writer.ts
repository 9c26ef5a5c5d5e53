import { ModelContext } from '../../model/loom/context.ts';
import type { Entry, IdentityEntry, LoomStore, Usage } from '../../model/loom/entries.ts';
import { addUsage, noUsage } from '../../model/loom/turns.ts';
import { storeFailure } from '../errors.ts';
import { newId, now } from '../ids.ts';
import { masked } from '../secrets.ts';

type Place = 'id' | 'parentId' | 'entityId' | 'at';

/** An entry that has yet to be given its place in the chain. */
export type NewEntry<E = Entry> = E extends Entry ? Omit<E, Place> & { id?: string; at?: number } : never;

/** One entity's place in the loom, and what its model sees. Both move only through `commit`. */
export class ThreadWriter {
  readonly entityId: string;
  readonly context = new ModelContext();
  /** The latest entry. */
  head: string | null = null;
  lastTurnId: string | null = null;
  /** The turn whose observation is still to come. */
  openTurnId: string | undefined;
  sequence = 0;
  /** This entity's own turns only: neither its children's, nor those that a fork shares. */
  usage: Usage = noUsage;
  self: IdentityEntry | undefined;

  readonly #store: LoomStore;

  constructor(store: LoomStore, entityId: string, path: readonly Entry[] = []) {
    this.#store = store;
    this.entityId = entityId;
    for (const entry of path) this.#advance(entry);
  }

  /** Appends the entries to the loom, and settles once they are durable. Nothing else in the engine appends turns. */
  async commit(...newEntries: NewEntry[]): Promise<void> {
    let parentId = this.head;
    const placed = newEntries.map((newEntry): Entry => {
      const { id = newId(), at = now() } = newEntry;
      const entry = { ...newEntry, id, parentId, entityId: this.entityId, at };
      parentId = id;
      return entry;
    });
    const entries = masked(placed);
    try {
      await this.#store.append(entries);
    } catch (error) {
      throw storeFailure(error);
    }
    for (const entry of entries) this.#advance(entry);
  }

  #advance(entry: Entry): void {
    this.head = entry.id;
    this.context.add(entry);
    this.openTurnId = entry.kind === 'utterance' ? entry.id : undefined;
    if (entry.kind === 'identity') {
      this.self = entry;
      this.usage = noUsage;
      if (entry.origin.type !== 'fork') this.sequence = 0;
    } else if (entry.kind === 'utterance') {
      this.lastTurnId = entry.id;
      this.sequence = entry.sequence;
      this.usage = addUsage(this.usage, entry.reply.usage);
    }
  }
}
