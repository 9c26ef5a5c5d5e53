import { openSync, writeSync } from 'node:fs';
import type { CallMark } from '../../model/debugger/trace.ts';
import { RateLimit } from '../waiting.ts';

const MARKS_PER_SECOND = 2000;
const MARK_BURST = 5000;

const rateLimit = new RateLimit(MARKS_PER_SECOND, MARK_BURST);
let target: { file: string; started(): number; descriptor?: number } | undefined;
let isBlank = true;

/**
 * Writes each gene's name to a file just before it is called. A gene that blocks this thread keeps the link from
 * answering, and the host then reads the name there. In a flood the file is blanked instead, to save the writes.
 */
export const callMarker = {
  /** `started` gives how many lines of the current connection have been started on. */
  useFile(file: string, started: () => number): void {
    target = { file, started };
  },

  mark(gene: string): void {
    if (!target) return;
    const mark: CallMark = rateLimit.take() ? { gene, started: target.started() } : {};
    if (isBlank && !mark.gene) return;
    isBlank = !mark.gene;
    try {
      target.descriptor ??= openSync(target.file, 'w', 0o600);
      writeSync(target.descriptor, `${JSON.stringify(mark)}\n`, 0);
    } catch {
      // A full disk must not fail the gene. The host then says that the agent is blocked, and not where.
      target = undefined;
    }
  },
};
