import { briefOf } from '../../model/loom/briefs.ts';
import { requestOfTrace, TRACE_SEPARATOR } from '../../model/requests/ids.ts';
import type { CausedEntry } from '../../model/requests/request.ts';
import type { Sql } from '../database.ts';
import { type EntryRow, entryFromRow, selectEntries } from './rows.ts';

/** The intents that the request `@request` caused. Their traces all start with its id, so the index finds them. */
export const intentsOfRequest = `SELECT intent FROM loom_causes
  WHERE trace > @request || '${TRACE_SEPARATOR}' AND trace < @request || '${TRACE_SEPARATOR}' || char(0x10FFFF)`;

/** The entries of each run that a request caused, with its children's, thread by thread. */
export function entriesOfRequest(sql: Sql, request: string): CausedEntry[] {
  const threads = sql<{ thread: number; threadId: string; agent: string; first: number; last: number }>(
    `SELECT e.thread, t.id AS threadId, t.agent, min(e.seq) AS first, max(e.seq) AS last
     FROM loom_entries e CROSS JOIN loom_threads t ON t.seq = e.thread
     WHERE e.seq IN (${intentsOfRequest}) GROUP BY e.thread ORDER BY first`,
  ).all({ request });
  const read = sql<EntryRow>(`${selectEntries} WHERE e.thread = @thread AND e.seq >= @first ORDER BY e.seq`);

  const caused: CausedEntry[] = [];
  for (const { thread, threadId, agent, first, last } of threads) {
    /** The trace of each entity that is at work on the request, and of each turn that it took. */
    const atWork = new Map<string, string>();
    const turns = new Map<string, string>();
    for (const row of read.iterate({ thread, first })) {
      if (row.seq > last && atWork.size === 0) break;
      const entry = entryFromRow(row);
      const { entityId } = entry;
      if (entry.kind === 'identity' && entry.origin.type === 'child') {
        const inherited = turns.get(entry.origin.turnId);
        if (inherited) atWork.set(entityId, inherited);
      }
      // A child's intent need not name the trace again. Any other intent begins a run with a cause of its own.
      if (entry.kind === 'intent' && (entry.traceId !== undefined || row.depth === 0)) {
        if (entry.traceId && requestOfTrace(entry.traceId) === request) atWork.set(entityId, entry.traceId);
        else atWork.delete(entityId);
      }
      const traceId = atWork.get(entityId);
      if (traceId === undefined) continue;
      caused.push({ threadId, agent, traceId, brief: briefOf(entry) });
      if (entry.kind === 'utterance') turns.set(entry.id, traceId);
      if (entry.kind === 'end') atWork.delete(entityId);
    }
  }
  return caused;
}

/** Those of `agents` that began a run between the two times without saying which message it was for. */
export function agentsWithUntracedRuns(sql: Sql, agents: string[], from: number, to: number): string[] {
  return sql<string>(
    `SELECT DISTINCT t.agent FROM loom_threads t CROSS JOIN loom_entries e ON e.thread = t.seq
     WHERE t.agent IN (SELECT value FROM json_each(@agents)) AND t.updated_at >= @from AND t.started_at <= @to
       AND e.entity = t.seq AND e.at BETWEEN @from AND @to AND e.body ->> 'kind' = 'intent' AND e.body ->> 'traceId' IS NULL`,
  )
    .pluck()
    .all({ agents: JSON.stringify(agents), from, to });
}
