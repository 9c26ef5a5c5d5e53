import type { ExportRequest } from '../../../../api/loom.ts';
import { turnLine, turnsOf } from '../../../../model/turns.ts';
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
    for (const line of format === 'chat' ? trainingLines(thread) : turnLines(thread)) {
      batch += `${JSON.stringify(line)}\n`;
      if (batch.length < BATCH_LENGTH) continue;
      yield batch;
      batch = '';
    }
  }
  if (batch) yield batch;
}

function* turnLines({ entries, marks }: WholeThread) {
  const cantrips = new Map(
    entries.flatMap((entry) => (entry.kind === 'identity' ? [[entry.entityId, entry.cantrip]] : [])),
  );
  const turns = turnsOf(entries);
  // An entity that never took a turn has no line, so its entries go with the thread's last.
  const speakers = new Set(turns.map((turn) => turn.entityId));
  turns.at(-1)?.entries.push(...entries.filter((entry) => !speakers.has(entry.entityId)));
  for (const turn of turns) {
    const { reward, bookmarked } = marks[turn.id] ?? {};
    yield { ...turnLine({ ...turn, reward }, cantrips.get(turn.entityId) ?? null), bookmarked: !!bookmarked };
  }
}
