import { ConclaveError } from '../../base/errors.ts';
import { type Brief, briefOf, utteranceLine } from '../../model/loom/briefs.ts';
import type { Entry, EntryQuery, UtteranceEntry } from '../../model/loom/entries.ts';
import {
  type AgentSpend,
  type CausedTurn,
  type FoundPage,
  type Mark,
  noTotals,
  type Thread,
  type Totals,
} from '../../model/loom/threads.ts';
import type { CausedEntry } from '../../model/requests/request.ts';
import { anyOf, type Database, type Sql, statements } from '../database.ts';
import { defineSearchFunctions, type FindQuery, find } from './find.ts';
import { indexer } from './indexer.ts';
import { agentsWithUntracedRuns, entriesOfRequest } from './requests.ts';
import {
  dayOf,
  type EntryRow,
  entryColumns,
  entryFromRow,
  joinEntity,
  selectEntries,
  storedBody,
  threadColumns,
  totalsColumns,
} from './rows.ts';

/** What is kept beside the entries of one append. */
export interface Attachments {
  /** By entry id: the entry before its secrets were masked, encrypted. */
  exact?: Record<string, Uint8Array>;
  marks?: Record<string, Mark>;
  histories?: History[];
}

/** Lets a recorded call find the turn that it follows. `hash` is a key, a colon, and a suffix that sorts by time. */
export interface History {
  hash: string;
  turn: string;
  /** Tells apart the turns that share a key. Only the gateway reads it. */
  fields: string;
}

/** A turn that a call may follow. It is `open` while its entity has gone no further and is not running. */
export interface QuotedTurn extends Omit<History, 'hash'> {
  entityId: string;
  /** The entity's last entry. */
  lastId: string;
  open: boolean;
}

type Place = { seq: number; thread: number };

const INDEX_EVERY = 512;

export class SqlLoomStore {
  readonly #sql: Sql;
  readonly #catchUp: () => void;
  readonly #write: (entries: Entry[], attachments: Attachments) => void;
  readonly #indexEvery: number;
  #unindexed = 0;

  /** A query indexes whatever is left, so `indexEvery` only spreads that work over the appends. */
  constructor(database: Database, indexEvery = INDEX_EVERY) {
    this.#indexEvery = indexEvery;
    this.#sql = statements(database);
    defineSearchFunctions(database);
    this.#catchUp = indexer(database, this.#sql);
    this.#write = database.transaction(
      (entries: Entry[], { exact, marks = {}, histories = [] }: Attachments) => {
        let turn: UtteranceEntry | undefined;
        for (const entry of entries) {
          this.#insert(entry, storedBody(entry, turn), exact?.[entry.id]);
          if (entry.kind === 'utterance') turn = entry;
        }
        for (const [id, mark] of Object.entries(marks)) this.mark(id, mark);
        for (const history of histories)
          this.#sql('REPLACE INTO loom_histories VALUES (@hash, @turn, @fields)').run(history);
      },
    ).immediate;
  }

  /** Appends all of the entries or none. An entry's parent and its entity's identity must come before it. */
  append(entries: Entry[], attachments: Attachments = {}): void {
    // Indexing comes first, so that its failure is never reported for entries that were in fact stored.
    if (this.#unindexed >= this.#indexEvery) {
      this.#catchUp();
      this.#unindexed = 0;
    }
    this.#write(entries, attachments);
    this.#unindexed += entries.length;
  }

  path(id: string): Entry[] {
    return this.#entries(
      `WITH RECURSIVE up (seq) AS (
         SELECT seq FROM loom_entries WHERE id = ?
         UNION ALL SELECT parent FROM loom_entries JOIN up USING (seq) WHERE parent IS NOT NULL)
       SELECT ${entryColumns} FROM up CROSS JOIN loom_entries e USING (seq) ${joinEntity}`,
      id,
    ).reverse();
  }

  list({ entityId, threadId, after, limit = -1 }: EntryQuery & { threadId?: string }): Entry[] {
    const scope = entityId ?? threadId;
    const conditions = [
      'e.seq > @after',
      scope !== undefined && 'e.thread = (SELECT thread FROM loom_entities WHERE id = @scope)',
      entityId !== undefined && 'e.entity = (SELECT seq FROM loom_entities WHERE id = @scope)',
    ].filter(Boolean);
    return this.#entries(`${selectEntries} WHERE ${conditions.join(' AND ')} ORDER BY e.seq LIMIT @limit`, {
      after: after === undefined ? 0 : this.#require(after).seq,
      scope,
      limit,
    });
  }

  /** Returns those of the entries that exist, in the order in which they were appended. */
  get(ids: string[]): Entry[] {
    return this.#entries(`${selectEntries} WHERE e.id IN ${anyOf} ORDER BY e.seq`, JSON.stringify(ids));
  }

  /** The unmasked forms, still encrypted, of those entries that had a secret and are in a thread of `agent`. */
  exact(ids: string[], agent: string): { id: string; sealed: Uint8Array }[] {
    return this.#sql<{ id: string; sealed: Uint8Array }>(
      `SELECT e.id, sealed FROM loom_entries e CROSS JOIN loom_exact USING (seq)
       CROSS JOIN loom_entries root ON root.seq = e.thread
       WHERE e.id IN ${anyOf} AND coalesce(root.body ->> 'agent', '') = ?`,
    ).all(JSON.stringify(ids), agent);
  }

  briefs(threadId: string, after: string | undefined, limit: number): Brief[] {
    return this.list({ threadId, after, limit }).map(briefOf);
  }

  reward(turnId: string, reward: number): void {
    this.mark(turnId, { reward });
  }

  rewards(turnIds: string[]): Record<string, number> {
    const rows = this.#sql<{ id: string; reward: number }>(
      `SELECT id, reward FROM loom_entries JOIN loom_marks USING (seq) WHERE reward NOT NULL AND id IN ${anyOf}`,
    ).all(JSON.stringify(turnIds));
    return Object.fromEntries(rows.map(({ id, reward }) => [id, reward]));
  }

  /** Changes the fields given. A reward of null takes it away. */
  mark(turnId: string, { reward, bookmarked }: { reward?: number | null; bookmarked?: boolean }): void {
    const place = this.#require(turnId);
    this.#sql('INSERT OR IGNORE INTO loom_marks (seq, thread) VALUES (@seq, @thread)').run(place);
    if (reward !== undefined)
      this.#sql('UPDATE loom_marks SET reward = ? WHERE seq = ?').run(reward, place.seq);
    if (bookmarked !== undefined)
      this.#sql('UPDATE loom_marks SET bookmarked = ? WHERE seq = ?').run(Number(bookmarked), place.seq);
  }

  marks(threadId: string): Record<string, Mark> {
    return this.#marks('m.thread = (SELECT thread FROM loom_entities WHERE id = ?)', threadId);
  }

  marksOf(turnIds: string[]): Record<string, Mark> {
    return this.#marks(`e.id IN ${anyOf}`, JSON.stringify(turnIds));
  }

  entity(id: string): { threadId: string; depth: number } | undefined {
    return this.#sql<{ threadId: string; depth: number }>(
      `SELECT root.id AS threadId, entity.depth FROM loom_entities entity
       JOIN loom_entities root ON root.seq = entity.thread WHERE entity.id = ?`,
    ).get(id);
  }

  /** The thread that holds an entry or an entity. */
  threadOf(id: string): Thread | undefined {
    this.#catchUp();
    return this.#sql<Thread>(
      `SELECT ${threadColumns} FROM loom_threads t WHERE seq = coalesce(
         (SELECT thread FROM loom_entries WHERE id = @id), (SELECT thread FROM loom_entities WHERE id = @id))`,
    ).get({ id });
  }

  /** Oldest first. */
  threadIds(agent?: string): string[] {
    this.#catchUp();
    return this.#sql<string>(
      'SELECT id FROM loom_threads WHERE @agent IS NULL OR agent = @agent ORDER BY seq',
    )
      .pluck()
      .all({ agent });
  }

  find(query: FindQuery): FoundPage {
    this.#catchUp();
    return find(this.#sql, query);
  }

  spend(now = Date.now()): AgentSpend[] {
    this.#catchUp();
    const sums = totalsColumns.map((name) => `sum(${name}) AS ${name}`).join(', ');
    const sum = this.#sql<Totals & { agent: string }>(
      `SELECT agent, ${sums} FROM loom_spend WHERE @day IS NULL OR day = @day GROUP BY agent`,
    );
    const today = new Map(sum.all({ day: dayOf(now) }).map(({ agent, ...totals }) => [agent, totals]));
    return sum
      .all({ day: null })
      .map(({ agent, ...all }) => ({ agent, all, today: today.get(agent) ?? noTotals }));
  }

  /** The turns of each run that was begun while the message with this trace was being handled. */
  causedBy(traceId: string): CausedTurn[] {
    this.#catchUp();
    const intents = this.#entries(
      `${selectEntries} WHERE e.seq IN (SELECT intent FROM loom_causes WHERE trace = ?) ORDER BY e.seq`,
      traceId,
    );
    return intents.flatMap(({ id: after, entityId }) => {
      const threadId = this.threadOf(entityId)?.id ?? entityId;
      const turns: CausedTurn[] = [];
      for (const entry of this.list({ entityId, after, limit: 1000 })) {
        const last = turns.at(-1);
        if (entry.kind === 'end' && last) last.ending = entry.ending.status;
        if (entry.kind === 'end' || entry.kind === 'intent') break;
        if (entry.kind !== 'utterance') continue;
        const { id, at, durationMs, provider, model } = entry;
        turns.push({ threadId, id, entityId, at, durationMs, provider, model, line: utteranceLine(entry) });
      }
      return turns;
    });
  }

  ofRequest(request: string): CausedEntry[] {
    this.#catchUp();
    return entriesOfRequest(this.#sql, request);
  }

  untraced(agents: string[], from: number, to: number): string[] {
    this.#catchUp();
    return agentsWithUntracedRuns(this.#sql, agents, from, to);
  }

  /** The latest 200 turns that were stored with this key, the latest first. */
  quoted(key: string): QuotedTurn[] {
    const rows = this.#sql<QuotedTurn>(
      `SELECT h.turn, h.fields, entity.id AS entityId, last.id AS lastId,
         (last.seq = e.seq OR last.body ->> 'kind' = 'end') AND NOT EXISTS (
           SELECT 1 FROM loom_entries WHERE thread = e.thread AND entity = e.entity AND seq > e.seq
             AND body ->> '$.reply.stop' != 'aborted') AS open
       FROM loom_histories h CROSS JOIN loom_entries e ON e.id = h.turn ${joinEntity}
       CROSS JOIN loom_entries last ON last.seq = (
         SELECT seq FROM loom_entries WHERE thread = e.thread AND entity = e.entity ORDER BY seq DESC LIMIT 1)
       WHERE h.hash > @key || ':' AND h.hash < @key || ';' ORDER BY h.hash DESC LIMIT 200`,
    ).all({ key });
    return rows.map((row) => ({ ...row, open: !!row.open }));
  }

  /** The agents' threads that were under way at some time from `from` to `to`, oldest first. */
  threadsDuring(from: number, to: number): { id: string; agent: string }[] {
    this.#catchUp();
    return this.#sql<{ id: string; agent: string }>(
      "SELECT id, agent FROM loom_threads WHERE updated_at >= ? AND started_at <= ? AND agent != '' ORDER BY seq",
    ).all(from, to);
  }

  #insert(entry: Entry, body: string, exact: Uint8Array | undefined): void {
    const { id, parentId, entityId, at } = entry;
    const parent = parentId === null ? undefined : this.#require(parentId);
    let entity = this.#sql<Place>('SELECT seq, thread FROM loom_entities WHERE id = ?').get(entityId);
    if (!entity) {
      if (entry.kind !== 'identity')
        throw refusal('unknown_entity', `The entity ${entityId} has no identity yet.`);
      const seq = 1 + (this.#sql<number>('SELECT max(seq) FROM loom_entries').pluck().get() ?? 0);
      entity = { seq, thread: parent?.thread ?? seq };
      this.#sql('INSERT INTO loom_entities VALUES (?, ?, ?, ?)').run(
        seq,
        entityId,
        entity.thread,
        entry.depth,
      );
    }
    const { changes, lastInsertRowid } = this.#sql(
      `INSERT INTO loom_entries (id, parent, entity, thread, at, body) VALUES (?, ?, ?, ?, ?, ?)
       ON CONFLICT (id) DO NOTHING`,
    ).run(id, parent?.seq, entity.seq, entity.thread, at, body);
    if (changes === 0)
      throw refusal('append_only', `The loom already holds ${id}, and never changes an entry.`);
    if (exact) this.#sql('INSERT INTO loom_exact VALUES (?, ?)').run(lastInsertRowid, exact);
  }

  #marks(condition: string, parameter: string): Record<string, Mark> {
    const rows = this.#sql<{ id: string; reward: number | null; bookmarked: number }>(
      `SELECT e.id, reward, bookmarked FROM loom_marks m JOIN loom_entries e USING (seq) WHERE ${condition}`,
    ).all(parameter);
    return Object.fromEntries(
      rows.map(({ id, reward, bookmarked }) => [
        id,
        { reward: reward ?? undefined, bookmarked: !!bookmarked },
      ]),
    );
  }

  #entries(source: string, parameter: unknown): Entry[] {
    return this.#sql<EntryRow>(source).all(parameter).map(entryFromRow);
  }

  #require(id: string): Place {
    const place = this.#sql<Place>('SELECT seq, thread FROM loom_entries WHERE id = ?').get(id);
    if (place) return place;
    throw refusal('unknown_turn', `The loom has nothing with the id "${id}".`);
  }
}

function refusal(code: string, message: string): ConclaveError {
  return new ConclaveError(code, message, { domain: 'store' });
}
