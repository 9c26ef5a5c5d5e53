import { errorsIn, oneLineStart } from '../../model/loom/briefs.ts';
import type { Entry } from '../../model/loom/entries.ts';
import { addTotals, noTotals, type Thread, type Totals, turnTotals } from '../../model/loom/threads.ts';
import type { Database, Sql } from '../database.ts';
import { dayOf, type EntryRow, entryFromRow, selectEntries, threadColumns, totalsColumns } from './rows.ts';
import { gateToken, indexable, searchableText } from './words.ts';

const BATCH = 2000;
const names = totalsColumns.join(', ');
const values = totalsColumns.map((name) => `@${name}`).join(', ');

/**
 * Brings the thread list, the spend and the search index up to the last entry. It runs before a read and after
 * every few hundred entries, not with each: a commit to a text index costs several times the entry's own.
 */
export function indexer(database: Database, sql: Sql): () => void {
  const behind = sql<number>(
    'SELECT through < (SELECT max(seq) FROM loom_entries) FROM loom_indexed',
  ).pluck();

  const indexBatch = database.transaction(() => {
    const rows = sql<EntryRow>(
      `${selectEntries} WHERE e.seq > (SELECT through FROM loom_indexed) ORDER BY e.seq LIMIT ${BATCH}`,
    ).all();
    const threads = new Map<number, Thread>();
    const spend = new Map<string, Totals & { agent: string; day: string }>();
    for (const row of rows) {
      const entry = entryFromRow(row);
      const thread = threads.get(row.thread) ?? storedThread(row.thread) ?? newThread(entry);
      threads.set(row.thread, thread);
      advance(thread, entry, row.depth);
      indexText(row.seq, entry);
      if (entry.kind === 'intent' && entry.traceId)
        sql('INSERT INTO loom_causes VALUES (?, ?)').run(entry.traceId, row.seq);
      if (entry.kind !== 'utterance') continue;
      const { agent } = thread;
      const day = dayOf(entry.at);
      const sum = addTotals(
        spend.get(`${day} ${agent}`) ?? noTotals,
        turnTotals(entry, entry.reply.usage, entry.reply.estimated),
      );
      spend.set(`${day} ${agent}`, { ...sum, agent, day });
    }
    for (const [seq, thread] of threads) saveThread(seq, thread);
    for (const sum of spend.values()) addSpend(sum);
    const last = rows.at(-1);
    if (last) sql('UPDATE loom_indexed SET through = ?').run(last.seq);
    // When the text index merges its parts, the pages of the old ones would stay in the file.
    database.pragma('incremental_vacuum');
  });

  const storedThread = (seq: number) =>
    sql<Thread>(`SELECT ${threadColumns} FROM loom_threads t WHERE seq = ?`).get(seq);

  const saveThread = (seq: number, thread: Thread) =>
    sql(`REPLACE INTO loom_threads (seq, id, agent, title, status, provider, model, forks, started_at, updated_at, ${names})
      VALUES (@seq, @id, @agent, @title, @status, @provider, @model, @forks, @startedAt, @updatedAt, ${values})`).run(
      { ...thread, seq },
    );

  const addSpend = (sum: Totals & { agent: string; day: string }) =>
    sql(`INSERT INTO loom_spend (agent, day, ${names}) VALUES (@agent, @day, ${values}) ON CONFLICT DO UPDATE
      SET ${totalsColumns.map((name) => `${name} = ${name} + excluded.${name}`).join(', ')}`).run(sum);

  function indexText(seq: number, entry: Entry): void {
    const text = indexable(searchableText(entry));
    const gates =
      entry.kind === 'observation' ? entry.gates.map(({ gate }) => gateToken(gate)).join(' ') : '';
    if (text || gates)
      sql('INSERT INTO loom_search (rowid, text, gates) VALUES (?, ?, ?)').run(seq, text, gates);
  }

  return () => {
    while (behind.get()) indexBatch.immediate();
  };
}

function newThread(root: Entry): Thread {
  const agent = (root.kind === 'identity' && root.agent) || '';
  const blank = { title: '', status: 'unfinished', provider: '', model: '', forks: 0 } as const;
  return { ...noTotals, ...blank, id: root.entityId, agent, startedAt: root.at, updatedAt: root.at };
}

function advance(thread: Thread, entry: Entry, depth: number): void {
  thread.updatedAt = Math.max(thread.updatedAt, entry.at);
  thread.errors += errorsIn(entry);
  switch (entry.kind) {
    case 'identity':
      if (entry.origin.type === 'fork') thread.forks++;
      break;
    case 'intent':
      thread.title ||= oneLineStart(entry.text ?? '');
      if (depth === 0) thread.status = 'unfinished';
      break;
    case 'utterance':
      Object.assign(thread, addTotals(thread, turnTotals(entry, entry.reply.usage, entry.reply.estimated)));
      thread.provider ||= entry.provider;
      thread.model ||= entry.model;
      break;
    case 'end':
      if (depth === 0) thread.status = entry.ending.status;
      break;
  }
}
