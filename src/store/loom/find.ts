import { utteranceLine } from '../../model/loom/briefs.ts';
import {
  COUNT_LIMIT,
  type Found,
  type FoundPage,
  type Thread,
  type ThreadFilter,
} from '../../model/loom/threads.ts';
import type { Database, Sql } from '../database.ts';
import { intentsOfRequest } from './requests.ts';
import { type EntryRow, entryFromRow, selectEntries, threadColumns } from './rows.ts';
import { excerptOf, holdsAll, matchExpression, searchableText, termsOf } from './words.ts';

export interface FindQuery extends ThreadFilter {
  limit: number;
  /** The threads that a process is running now. The database cannot tell them from ones that died. */
  running: string[];
}

const isRunning = 't.id IN (SELECT value FROM json_each(@running))';

/** Defines the SQL function with which `find` checks the terms that the index leaves out. */
export function defineSearchFunctions(database: Database): void {
  database.function('loom_holds', (body, literals) =>
    Number(holdsAll(JSON.parse(body), JSON.parse(literals))),
  );
}

/** The entry that a pasted id names. An entity's id names its first intent. */
function seqOfId(sql: Sql, id: string): number | undefined {
  const query = `SELECT coalesce((SELECT seq FROM loom_entries WHERE id = @id), (
    SELECT e.seq FROM loom_entities entity JOIN loom_entries e ON e.thread = entity.thread AND e.entity = entity.seq
    WHERE entity.id = @id AND e.seq > entity.seq ORDER BY e.seq LIMIT 1))`;
  return sql<number | null>(query).pluck().get({ id }) ?? undefined;
}

/** Finds threads, newest first. It finds turns instead when the filter names a text, a gate or bookmarks. */
export function find(sql: Sql, query: FindQuery): FoundPage {
  const { agent, status, gate, bookmarked, since, until, limit, request } = query;
  const text = query.text?.trim() ?? '';
  const named = seqOfId(sql, text);
  const { words, literals } = termsOf(named === undefined ? text : '');
  const terms = [...words, ...literals];
  const readsEntries = named !== undefined || literals.length > 0;
  // Punctuation is stored unescaped, so SQLite can rule out most entries before any is parsed.
  const sign = literals.find((literal) => /^[^\p{L}\p{Cc}\\"]+$/u.test(literal));
  const match = matchExpression(words, gate);
  const source = match
    ? 'loom_search s CROSS JOIN loom_entries e ON e.seq = s.rowid'
    : bookmarked && !readsEntries
      ? 'loom_marks s CROSS JOIN loom_entries e ON e.seq = s.seq'
      : readsEntries && 'loom_entries s CROSS JOIN loom_entries e ON e.seq = s.seq';
  const conditions = [
    match && 'loom_search MATCH @match',
    named !== undefined && 'e.seq = @named',
    agent !== undefined && 't.agent = @agent',
    request !== undefined && `t.seq IN (SELECT thread FROM loom_entries WHERE seq IN (${intentsOfRequest}))`,
    status && (status === 'running' ? isRunning : `t.status = @status AND NOT ${isRunning}`),
    since !== undefined && `${source ? 'e.at' : 't.updated_at'} >= @since`,
    until !== undefined && `${source ? 'e.at' : 't.started_at'} <= @until`,
    // A turn's bookmark is on its utterance, which is the parent of its observation.
    bookmarked && 'EXISTS (SELECT 1 FROM loom_marks m WHERE m.bookmarked AND m.seq IN (e.seq, e.parent))',
    bookmarked && !match && !readsEntries && 's.bookmarked',
    sign && 'instr(e.body, @sign)',
    literals.length > 0 && 'loom_holds(e.body, @literals)',
  ].filter(Boolean);
  const from = `FROM ${source ? `${source} CROSS JOIN loom_threads t ON t.seq = e.thread` : 'loom_threads t'}
    WHERE ${conditions.join(' AND ') || 'true'}`;
  const lists = { literals: JSON.stringify(literals), running: JSON.stringify(query.running) };
  const parameters = { match, named, sign, agent, status, since, until, limit, request, ...lists };

  const rows = sql<Thread & { hit: number | null }>(
    `SELECT ${threadColumns}, ${source ? 'e.seq' : 'NULL'} AS hit ${from}
     ORDER BY ${source ? 's.rowid' : 't.updated_at'} DESC LIMIT @limit`,
  ).all(parameters);
  const count = sql<{ total: number }>(
    `SELECT count(*) AS total FROM (SELECT 1 ${from} LIMIT ${COUNT_LIMIT})`,
  );

  const found = new Map<string, Found>();
  for (const { hit: seq, ...thread } of rows) {
    if (query.running.includes(thread.id)) thread.status = 'running';
    const hit = seq === null ? undefined : describeHit(sql, seq, terms);
    // Both halves of a turn may match.
    found.set(hit?.id ?? thread.id, { thread, hit });
  }
  const total =
    rows.length < limit ? found.size : Math.max(found.size + 1, count.get(parameters)?.total ?? 0);
  return { rows: [...found.values()], total };
}

function describeHit(sql: Sql, seq: number, terms: string[]): Found['hit'] {
  const row = sql<EntryRow>(`${selectEntries} WHERE e.seq = ?`).get(seq);
  if (!row) return undefined;
  const entry = entryFromRow(row);
  const excerpt =
    entry.kind === 'utterance' && terms.length === 0
      ? utteranceLine(entry)
      : excerptOf(searchableText(entry), terms);
  const id = entry.kind === 'observation' || entry.kind === 'end' ? entry.turnId : undefined;
  return { id: id ?? entry.id, at: entry.at, excerpt };
}
