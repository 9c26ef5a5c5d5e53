import { z } from 'zod';
import { formatCount, plural } from '../../base/format.ts';

/** What an import added to the loom. */
export interface Imported {
  turns: number;
  /** Turns that the loom held already. */
  known: number;
  /** New threads that have no turn, such as one that failed before its first. */
  turnless?: number;
  /** Known turns that got a reward or a bookmark from the file. */
  marked?: number;
  /** Of those, the ones whose earlier reward was replaced. */
  replaced?: number;
}

export function describeImport({ turns, known, turnless, marked, replaced }: Imported): string {
  return [
    `Imported ${plural(turns, 'turn')}${turnless ? ` and ${plural(turnless, 'thread')} with no turn` : ''}.`,
    known > 0 && `The loom already held ${formatCount(known)}.`,
    marked && `Of those, ${formatCount(marked)} got a new reward or bookmark.`,
    replaced && `The file replaced ${plural(replaced, 'earlier reward')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

export const ExportScope = z.object({
  /** Any turn or entity of the one thread to take. */
  thread: z.string().optional(),
  agent: z.string().optional(),
  /** Only the threads in which this request caused a run. */
  request: z.string().optional(),
});
export type ExportScope = z.infer<typeof ExportScope>;

export const ExportRequest = ExportScope.extend({ format: z.enum(['turns', 'chat']).default('turns') });
export type ExportRequest = z.infer<typeof ExportRequest>;
