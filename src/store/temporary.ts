import { openDatabase } from './database.ts';
import type { RemoteStore } from './remote.ts';
import { storeOn } from './store.ts';

type Methods = Record<string, (...args: unknown[]) => unknown>;

/**
 * A store on the calling thread, which SQLite deletes when it is closed or its process dies. It suits a deployment that
 * only adds turns and reads them back at once, for which a thread and its copying cost more than the SQL does.
 */
export function openTemporaryStore(): RemoteStore {
  // An empty name asks SQLite for a temporary file. That needs no journal on disk, and is seldom searched.
  const database = openDatabase('');
  database.pragma('journal_mode = MEMORY');
  const { close, ...areas } = storeOn(database, { indexEvery: Infinity });
  const asPromises = (area: object) =>
    new Proxy(area as Methods, {
      get: (methods, name: string) =>
        methods[name] && (async (...args: unknown[]) => methods[name]?.(...args)),
    });
  const remote = Object.entries(areas).map(([name, area]) => [name, asPromises(area)]);
  return { ...Object.fromEntries(remote), close: async () => close() };
}
