import type { Trace } from '../../model/debugger/trace.ts';
import type { Database } from '../database.ts';
import { idAt, storedIdRange } from '../messages/id-range.ts';

/** A line that an agent wrote, which the relay may hold for a long time before it is recorded. */
export interface Answer {
  trace: number;
  step: number;
  address: string;
  content: string;
  at: number;
  /** Other traces may end in the very same line, as when several events share one call. */
  shared: boolean;
}

/** How far one strand has read. */
export interface Cursor {
  id: number;
  /** Messages after `id` went untraced, so the next one like it is not known to be the one. */
  gap: boolean;
  /** Nothing has been matched yet, and `id` is only where the host heard that the agent had connected. */
  fresh: boolean;
}

/** No search reads more messages than this. */
const REACH = 50_000;
const MOST_WAITING = 1000;

/**
 * Ties traces to recorded messages. Nothing on the wire says which is which, so it goes by sender and text,
 * and tells equal messages apart by their order.
 */
export class Matcher {
  readonly #database: Database;
  readonly #sql;
  #waiting: (Answer & { after: number })[] = [];

  constructor(database: Database) {
    this.#database = database;
    const received = (order: string) =>
      database.prepare<[number, number, string, string], { id: number; at: number }>(
        `SELECT id, at FROM messages WHERE id > ? AND id < ? AND address = ? AND content = ? AND dropped IS NULL
         ORDER BY id ${order} LIMIT 1`,
      );
    this.#sql = {
      earliest: received('ASC'),
      latest: received('DESC'),
      sent: database
        .prepare<[object], number>(
          `SELECT id FROM messages WHERE id > :after AND address = :address AND coalesce(original, content) = :content
           AND (:shared OR NOT EXISTS (SELECT 1 FROM trace_answers WHERE message_id = messages.id AND NOT shared))
           ORDER BY id LIMIT 1`,
        )
        .pluck(),
      link: database.prepare('INSERT OR REPLACE INTO trace_answers VALUES (?, ?, ?, ?)'),
    };
  }

  /** The message that `trace` is about, if it is recorded. Moves `cursor` to it. */
  received({ from, content, at }: Trace, cursor: Cursor): { id: number; at: number } | undefined {
    if (from === null) return undefined;
    const end = idAt(this.#database, at + 1);
    const after = Math.max(cursor.id, end - REACH);
    const found =
      this.#sql[cursor.gap ? 'latest' : 'earliest'].get(after, end, from, content) ??
      (cursor.fresh ? this.#sql.latest.get(end - REACH, end, from, content) : undefined) ??
      // On someone else's relay, or from a strand beside it, an agent may hear a line before it is recorded.
      this.#sql.earliest.get(Math.max(after, end - 1), end + REACH, from, content);
    if (found) Object.assign(cursor, { id: found.id, gap: false, fresh: false });
    return found;
  }

  expect(answer: Answer): void {
    this.#waiting.push({ ...answer, after: idAt(this.#database, answer.at) - 1 });
  }

  /** Links each expected answer that has been recorded by now. */
  settle(): void {
    if (this.#waiting.length === 0) return;
    const { last } = storedIdRange(this.#database);
    this.#waiting = this.#waiting
      .filter((answer) => {
        if (answer.after >= last) return true;
        const { trace, step, after, address, content } = answer;
        const shared = Number(answer.shared);
        const id = this.#sql.sent.get({ after, address, content, shared });
        if (id !== undefined) this.#sql.link.run(trace, step, id, shared);
        answer.after = last;
        return id === undefined;
      })
      .slice(-MOST_WAITING);
  }
}
