import type {
  MessageHistory,
  MessagePage,
  MessageQuery,
  MessageRange,
  MessageSummary,
  RecordedMessage,
} from '../../model/messages/message.ts';
import { summarize } from '../../model/messages/summary.ts';
import type { Database } from '../database.ts';
import { TracePruner } from '../traces/pruner.ts';
import { type ArrivalBatch, readBatch } from './arrivals.ts';
import { MessageMasker } from './message-masker.ts';
import { MessageRows } from './rows.ts';
import { MessageSearch } from './search.ts';
import { BLOCK, blockEnd, WordIndex } from './word-index.ts';

/** Lowering the limit by gigabytes must not hold the thread, so one call removes at most this many blocks. */
const PRUNE_BLOCKS = 256;
/** A page ends early rather than grow past this. */
const PAGE_CHARACTERS = 4 * 1024 * 1024;

export class MessageStore {
  readonly #database: Database;
  readonly #index: WordIndex;
  readonly #search: MessageSearch;
  readonly #rows: MessageRows;
  readonly #traces: TracePruner;
  readonly #masker = new MessageMasker();
  readonly #sql;
  /** The limit that came with the latest batch or pruning. */
  #historyBytes = Number.POSITIVE_INFINITY;

  constructor(database: Database) {
    this.#database = database;
    this.#rows = new MessageRows(database);
    this.#traces = new TracePruner(database);
    this.#index = new WordIndex(database);
    this.#search = new MessageSearch(this.#rows, this.#index);
    this.#sql = {
      remove: database.prepare('DELETE FROM messages WHERE id <= ?'),
      rename: database.prepare<[string, number, string], { id: number }>(
        'UPDATE messages SET sender = ? WHERE id >= ? AND address = ? AND sender = address RETURNING id',
      ),
      totals: database.prepare<[], { lastId: number; bytes: number; pruned: number; revision: number }>(
        'SELECT last_id AS lastId, bytes + trace_bytes AS bytes, pruned, revision FROM message_history',
      ),
      grow: database.prepare('UPDATE message_history SET last_id = ?, bytes = bytes + ?'),
      shrink: database.prepare('UPDATE message_history SET pruned = pruned + ?, bytes = bytes - ?'),
      revise: database.prepare('UPDATE message_history SET revision = revision + 1'),
    };
  }

  /** Stores a batch whole or not at all. Returns its injected messages, whose senders are waiting for them. */
  append(batch: ArrivalBatch): RecordedMessage[] {
    return this.#database
      .transaction(() => {
        const { last } = this.#rows.range();
        const arrived = readBatch(batch, { id: last, at: this.#rows.timeOf(last) ?? 0 }, this.#masker);
        const injected: RecordedMessage[] = [];
        let [lastId, bytes] = [last, 0];
        // One block at a time is in memory, since collecting a whole batch's objects would cost a fifth more.
        for (const messages of byBlock(arrived)) {
          bytes += this.#rows.write(messages);
          lastId += messages.length;
          if (lastId === blockEnd(lastId))
            this.#index.add(
              messages.length === BLOCK ? messages : this.#rows.between(lastId - BLOCK + 1, lastId),
            );
          injected.push(...messages.filter(({ handling }) => handling?.includes('injected')));
        }
        this.#sql.grow.run(lastId, bytes);
        this.#prune(batch.historyBytes);
        return injected;
      })
      .immediate();
  }

  /** Removes some of the oldest messages that are over the limit. Returns whether there may be more to do. */
  prune(historyBytes: number): boolean {
    const removed = this.#database.transaction(() => this.#prune(historyBytes)).immediate();
    if (removed) this.#database.pragma('incremental_vacuum');
    return removed;
  }

  /** Prunes to the limit last given. Traces count against it too, and arrive without one. */
  keepWithinLimit(): void {
    this.#database.transaction(() => this.#prune(this.#historyBytes)).immediate();
  }

  /** Names the sender of the messages that came from `address` since that time. Returns whether there were any. */
  rename(address: string, name: string, since: number): boolean {
    return this.#database
      .transaction(() => {
        const renamed = this.#sql.rename.all(name, this.#rows.idAt(since), address);
        for (const end of new Set(renamed.map(({ id }) => blockEnd(id)))) {
          const block = this.#rows.between(end - BLOCK + 1, end);
          if (block.length < BLOCK) continue;
          this.#index.remove(end - BLOCK + 1, end);
          this.#index.add(block);
        }
        if (renamed.length > 0) this.#sql.revise.run();
        return renamed.length > 0;
      })
      .immediate();
  }

  get(id: number): RecordedMessage | undefined {
    return this.#rows.get(id);
  }

  page(query: MessageQuery = {}): MessagePage {
    const { limit = 200, from } = query;
    const messages: RecordedMessage[] = [];
    let characters = 0;
    const next = this.#search.scan(query, (message) => {
      characters += message.content.length;
      return messages.push(message) < limit && characters < PAGE_CHARACTERS;
    });
    return { messages: from === 'oldest' ? messages : messages.reverse(), next };
  }

  summaries(query: MessageQuery): MessagePage<MessageSummary> {
    const { messages, next } = this.page(query);
    return { messages: messages.map(summarize), next };
  }

  count(range: MessageRange): { count: number; next?: number } {
    if (!range.filter?.trim()) {
      const { first, last } = this.#search.range(range);
      return { count: Math.max(0, last - first + 1) };
    }
    let count = 0;
    const next = this.#search.scan(range, () => ++count > 0);
    return { count, next };
  }

  history(): MessageHistory {
    const { lastId = 0, bytes = 0, pruned = 0, revision = 0 } = this.#sql.totals.get() ?? {};
    const firstId = lastId === 0 ? 0 : pruned + 1;
    const [firstAt, lastAt] = [this.#rows.timeOf(firstId), this.#rows.timeOf(lastId)];
    return { firstId, lastId, firstAt, lastAt, count: lastId - pruned, bytes, pruned, revision };
  }

  /** Removes the oldest messages with their traces. It goes by blocks, as the index does, and keeps the newest. */
  #prune(historyBytes: number): boolean {
    this.#historyBytes = historyBytes;
    const { lastId = 0, bytes = 0, pruned = 0 } = this.#sql.totals.get() ?? {};
    if (bytes <= historyBytes) return false;
    this.#traces.removeUnmatched();
    this.#traces.removeThrough(pruned);
    let [end, freed] = [pruned, 0];
    const isOver = () => (this.#sql.totals.get()?.bytes ?? 0) - freed > historyBytes;
    while (isOver() && end + BLOCK < lastId && end - pruned < PRUNE_BLOCKS * BLOCK) {
      freed += this.#rows.sizeOf(end + 1, end + BLOCK);
      end += BLOCK;
      this.#traces.removeThrough(end);
    }
    if (end > pruned) {
      this.#traces.removeStatesBefore((this.#rows.timeOf(end + 1) ?? 0) - 1);
      this.#sql.remove.run(end);
      this.#index.remove(pruned + 1, end);
      this.#sql.shrink.run(end - pruned, freed);
    }
    return this.#sql.totals.get()?.bytes !== bytes;
  }
}

/** Cuts consecutive messages at the end of each block. */
function* byBlock(messages: Iterable<RecordedMessage>): Generator<RecordedMessage[]> {
  let block: RecordedMessage[] = [];
  for (const message of messages) {
    block.push(message);
    if (message.id < blockEnd(message.id)) continue;
    yield block;
    block = [];
  }
  if (block.length > 0) yield block;
}
