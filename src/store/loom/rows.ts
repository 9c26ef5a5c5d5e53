import type { Entry, UtteranceEntry } from '../../model/loom/entries.ts';

export interface EntryRow {
  seq: number;
  thread: number;
  depth: number;
  id: string;
  parentId: string | null;
  entityId: string;
  at: number;
  body: string;
  /** JSON text of the answer that an ending leaves to its turn. */
  answer: string | null;
}

export const entryColumns = `e.seq, e.thread, entity.depth, e.id, e.at, e.body, entity.id AS entityId,
  (SELECT id FROM loom_entries WHERE seq = e.parent) AS parentId,
  iif(e.body GLOB '{"kind":"end","repeats":*', (SELECT body -> '$.reply.text' FROM loom_entries WHERE id = e.body ->> 'repeats'), NULL) AS answer`;
export const joinEntity = 'CROSS JOIN loom_entities entity ON entity.seq = e.entity';
export const selectEntries = `SELECT ${entryColumns} FROM loom_entries e ${joinEntity}`;

/** The JSON for an entry's `body`. An ending whose answer is the text of `turn` does not store that a second time. */
export function storedBody(entry: Entry, turn?: UtteranceEntry): string {
  const { id, parentId, entityId, at, ...body } = entry;
  const ending = entry.kind === 'end' && entry.turnId === turn?.id ? entry.ending : undefined;
  const repeats = ending?.status === 'completed' && ending.value === turn?.reply.text;
  return JSON.stringify(repeats ? { kind: 'end', repeats: turn?.id, ending: { status: 'completed' } } : body);
}

export function entryFromRow({ id, parentId, entityId, at, body, answer }: EntryRow): Entry {
  const stored = JSON.parse(body);
  const fields =
    answer === null
      ? stored
      : { kind: 'end', turnId: stored.repeats, ending: { status: 'completed', value: JSON.parse(answer) } };
  const entry: Entry = Object.assign(fields, { id, parentId, entityId, at });
  // The first release had no such field. It gave every circle a ward, and so only a recorded agent has none.
  if (entry.kind === 'identity' && entry.agent && Object.keys(entry.wards).length === 0)
    entry.recorded = true;
  return entry;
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
