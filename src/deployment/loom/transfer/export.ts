import { describeEnding } from '../../../model/loom/briefs.ts';
import type { ExportRequest } from '../../../model/loom/transfer.ts';
import { turnLines } from '../../../model/loom/turns.ts';
import { EXPORT_VERSION } from './export-file.ts';
import { type Source, threadsIn, type WholeThread } from './threads.ts';
import { trainingLines } from './training.ts';

const BATCH_LENGTH = 256 * 1024;

/** JSON Lines, in batches of whole lines. */
export async function* exportLoom(
  source: Source,
  { format, ...scope }: ExportRequest,
): AsyncGenerator<string> {
  let batch = '';
  for await (const thread of threadsIn(source, scope)) {
    const lines = format === 'chat' ? trainingLines(thread) : linesOf(thread);
    for (const line of lines) {
      batch += `${JSON.stringify(line)}\n`;
      if (batch.length < BATCH_LENGTH) continue;
      yield batch;
      batch = '';
    }
  }
  if (batch) yield batch;
}

/** A thread with no turn gets one line of its own. It has a turn's fields, empty, so that readers of turns go on. */
function linesOf({ entries, marks }: WholeThread): object[] {
  const turns = turnLines(entries, marks);
  const [root] = entries;
  if (turns.length > 0 || root?.kind !== 'identity') return turns;
  const ending = entries.findLast((entry) => entry.kind === 'end')?.ending;
  const tokens = { tokens_prompt: 0, tokens_completion: 0, tokens_cached: 0 };
  const line = {
    version: EXPORT_VERSION,
    id: root.id,
    parent_id: null,
    cantrip_id: root.cantrip ?? null,
    entity_id: root.entityId,
    role: 'thread',
    sequence: 0,
    utterance: '',
    observation: ending ? describeEnding(ending) : '',
    gate_calls: [],
    metadata: { model: '', ...tokens, duration_ms: 0, timestamp: new Date(root.at).toISOString() },
    reward: null,
    terminated: false,
    truncated: ending?.status === 'truncated',
    entries,
    bookmarked: false,
  };
  return [line];
}
