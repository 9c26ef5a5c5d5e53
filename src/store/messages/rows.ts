import type { Handling, RecordedMessage } from '../../model/messages/message.ts';
import type { Database } from '../database.ts';

/** What a message counts against the history's limit besides its text. */
const MESSAGE_BYTES = 96;
/** A longer message has a row of its own, so that no row grows slow to read. */
const LONGEST_SHARED = 1024;

type Row = [
  id: number,
  count: number,
  at: number,
  address: string,
  sender: string,
  content: string,
  handling: string | null,
  dropped: string | null,
  original: string | null,
];

export interface ReadOptions {
  /** Reads only the messages from the address that sent the one with this id. */
  senderOf?: number;
  /** Leaves the content of a message empty if it has more bytes than this. */
  longest?: number;
}

/** The end of a query for the row that holds the message with that id. */
const holding = (id: string) => `FROM messages WHERE id <= ${id} ORDER BY id DESC LIMIT 1`;

/**
 * Reads and writes the table of messages. A row costs more than relaying its message does, so messages that differ
 * only in their content share one, with a line for each. It has the id of the first, and never crosses a block.
 */
export class MessageRows {
  readonly #sql;

  constructor(database: Database) {
    this.#sql = {
      insert: database.prepare(
        `INSERT INTO messages (id, count, at, address, sender, content, handling, dropped, original)
         VALUES (?, ?, ?, ?, ?, CAST(? AS TEXT), ?, ?, ?)`,
      ),
      between: database
        .prepare<[object], Row>(
          `SELECT id, count, at, address, sender, iif(count = 1 AND octet_length(content) > :longest, '', content),
             handling, dropped, original
           FROM messages WHERE id BETWEEN coalesce((SELECT id ${holding(':first')}), 0) AND :last
             AND (:senderOf IS NULL OR address = (SELECT address ${holding(':senderOf')}))`,
        )
        .raw(),
      timeOf: database.prepare<[number], number>(`SELECT at ${holding('?')}`).pluck(),
      senderOf: database.prepare<[number], string>(`SELECT sender ${holding('?')}`).pluck(),
      range: database.prepare(
        'SELECT coalesce((SELECT min(id) FROM messages), last_id + 1) AS first, last_id AS last FROM message_history',
      ),
      sizeOf: database
        .prepare<[number, number], number>(
          `SELECT total(octet_length(content) - (count - 1) + coalesce(octet_length(original), 0) + ${MESSAGE_BYTES} * count)
           FROM messages WHERE id BETWEEN ? AND ?`,
        )
        .pluck(),
    };
  }

  /** The messages' ids must be consecutive, and within one block. Returns what they count against the limit. */
  write(messages: readonly RecordedMessage[]): number {
    let bytes = 0;
    for (const { first, contents } of groupIntoRows(messages)) {
      const { id, at, address, sender, handling, dropped, original } = first;
      const count = contents.length;
      // Node encodes a long text several times as fast as SQLite's binding does.
      const text = Buffer.from(contents.join('\n'));
      this.#sql.insert.run(id, count, at, address, sender, text, handling?.join(' '), dropped, original);
      bytes += text.length - (count - 1) + Buffer.byteLength(original ?? '') + MESSAGE_BYTES * count;
    }
    return bytes;
  }

  /** What the whole blocks from `first` to `last` count against the limit. */
  sizeOf(first: number, last: number): number {
    return this.#sql.sizeOf.get(first, last) ?? 0;
  }

  /** Both ids are inclusive. */
  between(first: number, last: number, { senderOf, longest }: ReadOptions = {}): RecordedMessage[] {
    const messages: RecordedMessage[] = [];
    for (const row of this.#sql.between.all({ first, last, senderOf, longest })) {
      const [start, count, at, address, sender, text, handling, dropped, original] = row;
      for (const [offset, content] of (count > 1 ? text.split('\n') : [text]).entries()) {
        const id = start + offset;
        if (id < first || id > last) continue;
        const message: RecordedMessage = { id, at, address, sender, content };
        if (handling !== null) message.handling = handling.split(' ') as Handling[];
        if (dropped !== null) message.dropped = dropped;
        if (original !== null) message.original = original;
        messages.push(message);
      }
    }
    return messages;
  }

  get(id: number): RecordedMessage | undefined {
    return this.between(id, id)[0];
  }

  /** The time of a stored message. */
  timeOf(id: number): number | undefined {
    return this.#sql.timeOf.get(id);
  }

  /** The sender of a stored message, found without reading its content. */
  senderOf(id: number): string | undefined {
    return this.#sql.senderOf.get(id);
  }

  /** The ids that are stored. They have no gaps; with none stored, `first` is `last + 1`. */
  range(): { first: number; last: number } {
    return this.#sql.range.get() as { first: number; last: number };
  }

  /** The first id at or after `time`, or the next id to come. Times never fall, so they need no index. */
  idAt(time: number): number {
    const { first, last } = this.range();
    let [low, high] = [first, last + 1];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if ((this.timeOf(middle) ?? 0) < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function groupIntoRows(
  messages: readonly RecordedMessage[],
): { first: RecordedMessage; contents: string[] }[] {
  const rows: ReturnType<typeof groupIntoRows> = [];
  let open: (typeof rows)[number] | undefined;
  for (const message of messages) {
    const shares = mayShareRow(message);
    if (shares && open && open.first.at === message.at && open.first.address === message.address)
      open.contents.push(message.content);
    else {
      const row = { first: message, contents: [message.content] };
      rows.push(row);
      open = shares ? row : undefined;
    }
  }
  return rows;
}

/** Someone else's relay may pass on content with a line break in it. */
const mayShareRow = ({ content, handling, dropped, original }: RecordedMessage) =>
  !handling &&
  dropped === undefined &&
  original === undefined &&
  content.length <= LONGEST_SHARED &&
  !content.includes('\n');
