import { type Database, openDatabase } from './database.ts';
import { SqlLoomStore } from './loom/index.ts';
import { SpanStore } from './loom/spans.ts';
import { MessageStore } from './messages/index.ts';
import { TraceStore } from './traces/index.ts';

/** Opens the database on the calling thread. The host uses `startStore` instead. */
export function openStore(file: string): Store {
  return storeOn(openDatabase(file));
}

/** `indexEvery` is how many entries the loom takes before it indexes them, if no query has asked for that. */
export function storeOn(database: Database, { indexEvery }: { indexEvery?: number } = {}) {
  const messages = new MessageStore(database);
  return {
    messages,
    traces: new TraceStore(database, () => messages.keepWithinLimit()),
    loom: new SqlLoomStore(database, indexEvery),
    spans: new SpanStore(database),
    close: (): void => void database.close(),
  };
}

export type Store = ReturnType<typeof storeOn>;
