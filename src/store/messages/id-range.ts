import type { Database } from '../database.ts';

/** The ids that are stored. They have no gaps; with none stored, `first` is `last + 1`. */
export function storedIdRange(database: Database): { first: number; last: number } {
  const query = `SELECT coalesce((SELECT min(id) FROM messages), last_id + 1) AS first, last_id AS last
    FROM message_history`;
  return database.prepare(query).get() as { first: number; last: number };
}

/** The first id at or after `time`, or the next id to come. Times never fall, so they need no index. */
export function idAt(database: Database, time: number): number {
  const timeOf = database.prepare<[number], number>('SELECT at FROM messages WHERE id = ?').pluck();
  const { first, last } = storedIdRange(database);
  let [low, high] = [first, last + 1];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if ((timeOf.get(middle) ?? 0) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
