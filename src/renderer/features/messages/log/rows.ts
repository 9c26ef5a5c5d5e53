import { directoryOf } from '../../../../model/messages/addressing.ts';
import type { MessageSummary } from '../../../../model/messages/message.ts';
import { joinStreamed } from '../../../../model/messages/summary.ts';

/** One line of the log: a message, and the later ones like it that were folded in. */
export interface LogRow extends MessageSummary {
  count: number;
  lastId: number;
  lastAt: number;
}

export const rowOf = (message: MessageSummary): LogRow => ({
  ...message,
  count: 1,
  lastId: message.id,
  lastAt: message.at,
});

/** A repeat after a longer silence is worth a row of its own. */
const LONGEST_GAP_MS = 60_000;

/**
 * Folds repeats into the first of their kind. Heartbeats fold past each other, but no repeat folds past a message
 * with news in it, so the order of a conversation is never hidden. That goes for one that a filter hides too.
 * The pieces of a streamed answer are one text, so they fold past whatever else is sent meanwhile.
 */
export function fold(rows: readonly LogRow[]): LogRow[] {
  const folded: LogRow[] = [];
  const open = new Map<string, number>();
  const streams = new Map<string, number>();
  let reached = 0;
  for (const row of rows) {
    if (row.id > reached + 1) open.clear();
    reached = Math.max(reached, row.lastId);
    const alike = row.streamed === undefined ? open : streams;
    const at = row.likeness === undefined ? undefined : alike.get(row.likeness);
    const first = at === undefined ? undefined : folded[at];
    if (at !== undefined && first && row.at - first.lastAt <= LONGEST_GAP_MS) {
      folded[at] = {
        ...first,
        ...joinStreamed(first, row),
        count: first.count + row.count,
        lastId: row.lastId,
        lastAt: row.lastAt,
      };
      continue;
    }
    if (!row.heartbeat && row.streamed === undefined) open.clear();
    if (row.likeness !== undefined) alike.set(row.likeness, folded.length);
    folded.push(row);
  }
  return folded;
}

/** The first index from `wanted` at which rows can be cut without parting a fold from its repeats. */
export function cutNear(rows: readonly LogRow[], wanted: number): number {
  let reach = 0;
  for (const [at, row] of rows.entries()) {
    if (at >= wanted && reach < row.id) return at;
    reach = Math.max(reach, row.lastId);
  }
  return wanted;
}

/** The row that shows message `id`, or -1. */
export function indexOfMessage(rows: readonly LogRow[], id: number): number {
  return rows.findLastIndex((row) => row.id <= id && id <= row.lastId);
}

/** Gives the agent that a row is addressed to or, when that one has not spoken, its `to` as written. */
export function recipientsOf(rows: readonly LogRow[]): (row: LogRow) => string | undefined {
  const senderCalled = directoryOf(rows);
  return ({ recipient }) => recipient && (senderCalled(recipient) ?? recipient);
}
