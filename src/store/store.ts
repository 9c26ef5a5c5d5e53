import { openDatabase } from './database.ts';
import { SqlLoomStore } from './loom/index.ts';
import { SpanStore } from './loom/spans.ts';
import { MessageStore } from './messages/index.ts';
import { TraceStore } from './traces/index.ts';

/** Opens the database on the calling thread. The host uses `startStore` instead. */
export function openStore(file: string) {
  const database = openDatabase(file);
  // SQLite deletes a database with no name when it closes. That needs no journal on disk, and is seldom searched.
  const isTemporary = file === '';
  if (isTemporary) database.pragma('journal_mode = MEMORY');
  const messages = new MessageStore(database);
  return {
    messages,
    traces: new TraceStore(database, () => messages.keepWithinLimit()),
    loom: new SqlLoomStore(database, isTemporary ? Infinity : undefined),
    spans: new SpanStore(database),
    close: (): void => void database.close(),
  };
}

export type Store = ReturnType<typeof openStore>;
