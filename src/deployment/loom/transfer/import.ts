import { isDeepStrictEqual } from 'node:util';
import { ConclaveError, errorInfo } from '../../../base/errors.ts';
import { plural } from '../../../base/format.ts';
import { readText } from '../../../base/node/files.ts';
import type { Entry } from '../../../model/loom/entries.ts';
import type { Mark } from '../../../model/loom/threads.ts';
import type { Imported } from '../../../model/loom/transfer.ts';
import type { Journal } from '../journal.ts';
import { conflict, entryOf, type FileEntry, parentsFirst, readExport } from './export-file.ts';
import { exportForm, type Source } from './threads.ts';

/** Node cannot hold a much longer text. */
const MAX_BYTES = 500 * 1024 * 1024;
/** The store has one thread, which records messages too, so it is given this much at a time. */
const BATCH_ENTRIES = 500;
const BATCH_LENGTH = 1024 * 1024;

type Target = Source & { journal: Journal };

/**
 * Adds an export's turns and marks to the loom. The whole file is checked first, so a fault in it imports nothing.
 * Entries that the loom holds already are left alone.
 */
export async function importLoom(target: Target, file: string, text?: string): Promise<Imported> {
  const { entries, marks, turns, turnless } = await readExport(file, text ?? readText(file, MAX_BYTES));
  const held = await findHeld(target, entries, file);
  const added = entries.values().filter(({ id }) => !held.has(id));
  const ordered = await parentsFirst(added, held, file);
  const changes = await changedMarks(target, marks, held);

  let stored = 0;
  try {
    for (const batch of batchesOf(ordered)) {
      const own = batch.flatMap(({ id }) => (marks.has(id) ? [[id, marks.get(id)]] : []));
      await target.journal.append(batch.map(entryOf), { marks: Object.fromEntries(own) });
      stored += batch.filter(({ kind }) => kind === 'utterance').length;
    }
    for (const batch of changes.batches) await target.journal.append([], { marks: batch });
  } catch (cause) {
    const { code, message, hint = '' } = errorInfo(cause);
    const advice = `${hint} The import stopped after ${plural(stored, 'turn')}. Run it again to add the rest.`;
    throw new ConclaveError(code, message, { hint: advice.trim(), cause });
  }
  const known = turns.filter((id) => held.has(id)).length;
  return {
    turns: turns.length - known,
    known,
    turnless: turnless.filter((id) => !held.has(id)).length || undefined,
    marked: changes.marked || undefined,
    replaced: changes.replaced || undefined,
  };
}

function* batchesOf<T extends { json?: string; id: string }>(items: Iterable<T>): Generator<T[]> {
  let batch: T[] = [];
  let length = 0;
  for (const item of items) {
    length += item.json?.length ?? 0;
    if (batch.push(item) < BATCH_ENTRIES && length < BATCH_LENGTH) continue;
    yield batch;
    [batch, length] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** Returns the entity of each entry that the loom holds and the file has or follows. Throws if the two differ. */
async function findHeld(target: Source, entries: Map<string, FileEntry>, file: string) {
  // The loom puts a price on a turn that came without one.
  const comparable = (entry: Entry) => ({ ...exportForm(entry, target), cost: undefined });
  const held = new Map<string, string>();
  for (const batch of batchesOf(entries.values())) {
    const ids = batch.flatMap(({ id, parentId }) =>
      parentId === null || entries.has(parentId) ? id : [id, parentId],
    );
    for (const stored of await target.store.loom.get(ids)) {
      const given = entries.get(stored.id);
      if (given && !isDeepStrictEqual(comparable(entryOf(given)), comparable(stored)))
        throw conflict(file, given, 'in the loom');
      held.set(stored.id, stored.entityId);
    }
  }
  return held;
}

/** What the file's marks change on turns that the loom holds. A mark that the file lacks is never taken away. */
async function changedMarks({ store }: Source, marks: Map<string, Mark>, held: Map<string, string>) {
  const changes = { batches: [] as Record<string, Mark>[], marked: 0, replaced: 0 };
  const given = marks.entries().flatMap(([id, mark]) => (held.has(id) ? [{ id, mark }] : []));
  for (const batch of batchesOf(given)) {
    const current = await store.loom.marksOf(batch.map(({ id }) => id));
    const changed = batch.filter(({ id, mark: { reward, bookmarked } }) => {
      const own = current[id] ?? {};
      const rewarded = reward !== undefined && reward !== own.reward;
      if (rewarded && own.reward !== undefined) changes.replaced++;
      return rewarded || (bookmarked && !own.bookmarked);
    });
    changes.marked += changed.length;
    changes.batches.push(Object.fromEntries(changed.map(({ id, mark }) => [id, mark])));
  }
  return changes;
}
