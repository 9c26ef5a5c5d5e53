import { lineIdentity } from '../../model/asking/wire.ts';
import type { Trace } from '../../model/debugger/trace.ts';
import type { Database } from '../database.ts';
import type { MessageRows } from '../messages/rows.ts';
import { LineFinder } from './line-finder.ts';

/** A line that an agent wrote, which the relay may hold for a long time before it is recorded. */
interface SentLine {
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
  /** Messages after `id` went untraced, so the next one with the same text may not be the one that a trace is about. */
  gap: boolean;
  /** Nothing has been matched yet, and `id` is only where the host heard that the agent had connected. */
  fresh: boolean;
}

/** No search reads more messages than this. */
const REACH = 50_000;
/** At most this many sent lines wait to be recorded. Past that, the oldest stay without a link to their message. */
const MOST_WAITING = 1000;

/**
 * Ties traces to recorded messages. Nothing on the wire says which is which, so it goes by sender and text,
 * and tells equal messages apart by their order.
 */
export class Matcher {
  readonly #messages: MessageRows;
  readonly #finder: LineFinder;
  readonly #sql;
  #waiting: (SentLine & { after: number })[] = [];

  constructor(database: Database, messages: MessageRows) {
    this.#messages = messages;
    this.#finder = new LineFinder(messages);
    this.#sql = {
      taken: database.prepare('SELECT 1 FROM trace_answers WHERE message_id = ? AND NOT shared'),
      // The trace may have been pruned while its answer was awaited.
      link: database.prepare('REPLACE INTO trace_answers SELECT seq, ?, ?, ? FROM traces WHERE seq = ?'),
    };
  }

  /** The message that `trace` is about, if it is recorded. Moves `cursor` to it. */
  received({ from, content, at }: Trace, cursor: Cursor): { id: number; at: number } | undefined {
    if (from === null) return undefined;
    const end = this.#messages.idAt(at + 1);
    const after = Math.max(cursor.id, end - REACH);
    const stored = this.#messages.range();
    /** Searches between two ids, both exclusive. */
    const search = (low: number, high: number, newestFirst: boolean) => {
      const range = { first: Math.max(low + 1, stored.first), last: Math.min(high - 1, stored.last) };
      return this.#finder
        .candidates({ version: 'heard', address: from, content, ...range, newestFirst })
        .map((id) => this.#messages.get(id))
        .find(
          (message) =>
            message?.address === from && message.content === content && message.dropped === undefined,
        );
    };
    const found =
      search(after, end, cursor.gap) ??
      (cursor.fresh ? search(end - REACH, end, true) : undefined) ??
      // On someone else's relay, or from a strand beside it, an agent may hear a line before it is recorded.
      search(Math.max(after, end - 1), end + REACH, false);
    if (found) Object.assign(cursor, { id: found.id, gap: false, fresh: false });
    return found;
  }

  expect(answer: SentLine): void {
    this.#waiting.push({ ...answer, after: this.#messages.idAt(answer.at) - 1 });
  }

  /** Links each expected answer that has been recorded by now. */
  settle(): void {
    if (this.#waiting.length === 0) return;
    const { first, last } = this.#messages.range();
    this.#waiting = this.#waiting
      .filter((answer) => {
        if (answer.after >= last) return true;
        const { trace, step, after, address, content, shared } = answer;
        const id = this.#finder
          .candidates({ version: 'written', address, content, first: Math.max(first, after + 1), last })
          .find((id) => {
            if (!shared && this.#sql.taken.get(id)) return false;
            const recorded = this.#messages.get(id);
            return (
              recorded?.address === address &&
              lineIdentity(recorded.original ?? recorded.content) === lineIdentity(content)
            );
          });
        if (id !== undefined) this.#sql.link.run(step, id, Number(shared), trace);
        answer.after = last;
        return id === undefined;
      })
      .slice(-MOST_WAITING);
  }
}
