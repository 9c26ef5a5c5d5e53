import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { LoomStore } from '../../model/loom/entries.ts';
import type { Store } from '../../store/store.ts';
import { storeFailure } from '../errors.ts';

/** The same tables as the app's, so a workspace's database opens here too. SQLite loads on first use. */
export function sqliteStore(file: string): LoomStore & { close(): Promise<void> } {
  let opening: Promise<Store> | undefined;

  async function open(): Promise<Store> {
    const { openStore } = await import('../../store/store.ts');
    mkdirSync(dirname(file), { recursive: true });
    return openStore(file);
  }

  async function use<T>(work: (loom: Store['loom']) => T): Promise<T> {
    try {
      opening ??= open();
      return work((await opening).loom);
    } catch (error) {
      const { storeError } = await import('../../store/database.ts');
      throw storeFailure(storeError(error, file));
    }
  }

  return {
    append: (entries) => use((loom) => void loom.append(entries)),
    path: (id) => use((loom) => loom.path(id)),
    list: (query) => use((loom) => loom.list(query)),
    reward: (turnId, reward) => use((loom) => void loom.reward(turnId, reward)),
    rewards: (turnIds) => use((loom) => loom.rewards(turnIds)),
    async close() {
      const store = await opening?.catch(() => undefined);
      opening = undefined;
      store?.close();
    },
  };
}
