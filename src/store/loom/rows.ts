import type { Statement } from 'better-sqlite3';
import type { Entry } from '../../model/loom/entries.ts';
import type { Database } from '../database.ts';

export interface EntryRow {
  seq: number;
  thread: number;
  depth: number;
  id: string;
  parentId: string | null;
  entityId: string;
  at: number;
  body: string;
}

export const entryColumns = `e.seq, e.thread, entity.depth, e.id, e.at, e.body, entity.id AS entityId,
  (SELECT id FROM loom_entries WHERE seq = e.parent) AS parentId`;
export const joinEntity = 'CROSS JOIN loom_entities entity ON entity.seq = e.entity';
export const selectEntries = `SELECT ${entryColumns} FROM loom_entries e ${joinEntity}`;

export function entryOf({ id, parentId, entityId, at, body }: EntryRow): Entry {
  return Object.assign(JSON.parse(body), { id, parentId, entityId, at });
}

/** Prepares each statement once. */
export type Sql = <Row = unknown>(source: string) => Statement<unknown[], Row>;

export function statements(database: Database): Sql {
  const prepared = new Map<string, Statement<unknown[]>>();
  return <Row>(source: string) => {
    if (!prepared.has(source)) prepared.set(source, database.prepare(source));
    return prepared.get(source) as Statement<unknown[], Row>;
  };
}

export const totalsColumns = [
  'turns',
  'errors',
  'ms',
  'prompt',
  'completion',
  'cached',
  'cost',
  'priced',
  'unpriced',
  'estimated',
];

export const threadColumns = `t.id, t.agent, t.title, t.status, t.provider, t.model, t.forks,
  t.started_at AS startedAt, t.updated_at AS updatedAt, ${totalsColumns.map((name) => `t.${name}`).join(', ')}`;

/** The day in this machine's time zone, which is the one that "today" means to its user. */
export function dayOf(at: number): string {
  const date = new Date(at);
  return `${date.getFullYear()}-${date.getMonth() + 1}-${date.getDate()}`;
}
