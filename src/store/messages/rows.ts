import type { Handling, RecordedMessage } from '../../model/messages/message.ts';
import type { Database } from '../database.ts';

export const COLUMNS = 'id, at, address, sender, content, handling, dropped, original';

type Nullable = string | null;
export type MessageRow = [number, number, string, string, string, Nullable, Nullable, Nullable];

export function messageFromRow([
  id,
  at,
  address,
  sender,
  content,
  handling,
  dropped,
  original,
]: MessageRow): RecordedMessage {
  const message: RecordedMessage = { id, at, address, sender, content };
  if (handling !== null) message.handling = handling.split(' ') as Handling[];
  if (dropped !== null) message.dropped = dropped;
  if (original !== null) message.original = original;
  return message;
}

const RUN = 16;

/** Inserts messages. Under load they come in runs from one sender, and one statement for a run takes half the time. */
export class RowWriter {
  readonly #one;
  readonly #run;

  constructor(database: Database) {
    const values = Array.from({ length: RUN }, (_, offset) => `(${offset}, ?)`);
    this.#one = database.prepare(`INSERT INTO messages (${COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`);
    // With OR FAIL, SQLite keeps no journal for the statement. The transaction around it still rolls back.
    this.#run = database.prepare(`INSERT OR FAIL INTO messages (id, at, address, sender, content)
      SELECT ? + column1, ?, ?, ?, column2 FROM (VALUES ${values.join(', ')})`);
  }

  /** Their ids must be consecutive. */
  write(messages: readonly RecordedMessage[]): void {
    let written = 0;
    for (const [
      index,
      { id, at, address, sender, content, handling, dropped, original },
    ] of messages.entries()) {
      if (index < written) continue;
      const run = messages.slice(index, index + RUN);
      const alike = (other: RecordedMessage) =>
        other.at === at &&
        other.address === address &&
        !other.handling &&
        other.dropped === undefined &&
        !other.original;
      if (run.length === RUN && run.every(alike)) {
        this.#run.run(id, at, address, sender, ...run.map((message) => message.content));
        written = index + RUN;
      } else this.#one.run(id, at, address, sender, content, handling?.join(' '), dropped, original);
    }
  }
}
