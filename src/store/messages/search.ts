import { compileFilter, parseFilter } from '../../model/messages/filter.ts';
import type { MessageQuery, RecordedMessage } from '../../model/messages/message.ts';
import type { MessageRows } from './rows.ts';
import { BLOCK, blockEnd, type IndexQuery, indexQuery, type WordIndex } from './word-index.ts';

/** The store has one thread, so a long search takes turns with recording and with the loom. */
const TURN_MS = 25;
/** This many ids are read before the index is asked, since a common word is found sooner than looked up. */
const HEAD_START = 4 * BLOCK;

/** Inclusive ids. With `senderOf`, only the messages of whoever sent that one can match. */
interface Stretch {
  first: number;
  last: number;
  senderOf?: number;
}

export class MessageSearch {
  readonly #rows: MessageRows;
  readonly #index: WordIndex;

  constructor(rows: MessageRows, index: WordIndex) {
    this.#rows = rows;
    this.#index = index;
  }

  /** The stored ids within a query's bounds. */
  range({ after = 0, before = Number.MAX_SAFE_INTEGER, since, until }: MessageQuery): Stretch {
    const { first, last } = this.#rows.range();
    return {
      first: Math.max(first, after + 1, since === undefined ? 0 : this.#rows.idAt(since)),
      last: Math.min(
        last,
        before - 1,
        until === undefined ? last : this.#rows.idAt(Math.floor(until) + 1) - 1,
      ),
    };
  }

  /** Calls `visit` on each match until it returns false or time is up. Returns the id to go on from, if any. */
  scan(query: MessageQuery, visit: (message: RecordedMessage) => boolean): number | undefined {
    const { filter = '' } = query;
    const matches = compileFilter(filter);
    const descending = query.from !== 'oldest';
    const range = this.range(query);
    const resumeAt = (id: number) => (id === (descending ? range.first : range.last) ? undefined : id);
    const deadline = performance.now() + TURN_MS;

    for (const stretch of this.#stretches(range, indexQuery(parseFilter(filter)), descending)) {
      const { first, last, senderOf } = stretch;
      const messages = this.#rows.between(first, last, { senderOf });
      for (const message of descending ? messages.reverse() : messages) {
        if (matches(message) && !visit(message)) return resumeAt(message.id);
      }
      if (performance.now() > deadline) return resumeAt(descending ? first : last);
    }
    return undefined;
  }

  /** The parts of `range` that may hold a match, in reading order, each within one block. */
  *#stretches(range: Stretch, query: IndexQuery, descending: boolean): Generator<Stretch> {
    const { last: newest } = this.#rows.range();
    const indexed = newest - (newest % BLOCK);
    let { first, last } = range;
    let documents: number[] = [];
    for (let read = 0; first <= last; read += BLOCK) {
      let end = blockEnd(descending ? last : first);
      let senderOf: number | undefined;
      if (query.words && read >= HEAD_START && end <= indexed) {
        if (documents.length === 0) {
          documents = this.#index.find(query, blockEnd(first) - BLOCK + 1, blockEnd(last), descending);
        }
        const [document] = documents;
        if (document === undefined) {
          if (descending) return;
          first = indexed + 1;
          continue;
        }
        end = blockEnd(document);
        const found = documents.length;
        documents = documents.filter((other) => blockEnd(other) !== end);
        // The last of the documents found may have others after it in its block.
        if (documents.length > 0 && found - documents.length === 1) senderOf = document;
      }
      yield { first: Math.max(first, end - BLOCK + 1), last: Math.min(last, end), senderOf };
      if (descending) last = end - BLOCK;
      else first = end + 1;
    }
  }
}
