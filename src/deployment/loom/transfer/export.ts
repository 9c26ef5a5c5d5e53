import type { ExportRequest } from '../../../api/loom.ts';
import { turnLines } from '../../../model/loom/turns.ts';
import { type Source, threadsIn } from './threads.ts';
import { trainingLines } from './training.ts';

const BATCH_LENGTH = 256 * 1024;

/** JSON Lines, in batches of whole lines. */
export async function* exportLoom(
  source: Source,
  { format, ...scope }: ExportRequest,
): AsyncGenerator<string> {
  let batch = '';
  for await (const thread of threadsIn(source, scope)) {
    const lines = format === 'chat' ? trainingLines(thread) : turnLines(thread.entries, thread.marks);
    for (const line of lines) {
      batch += `${JSON.stringify(line)}\n`;
      if (batch.length < BATCH_LENGTH) continue;
      yield batch;
      batch = '';
    }
  }
  if (batch) yield batch;
}
