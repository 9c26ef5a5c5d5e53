import { setImmediate as breathe } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Imported } from '../../../api/loom.ts';
import { ConclaveError, errorInfo } from '../../../base/errors.ts';
import { isRecord } from '../../../base/json.ts';
import { readText } from '../../../base/node/files.ts';
import { parseJson } from '../../../base/text.ts';
import { requireVersion, validate } from '../../../base/validate.ts';
import { Entry } from '../../../model/loom/entries.ts';
import type { Mark } from '../../../model/loom/threads.ts';
import type { Journal } from '../journal.ts';
import { exportForm, type Source } from './threads.ts';

const VERSION = 1;
/** Node cannot hold a much longer text. */
const MAX_BYTES = 500 * 1024 * 1024;
/** The latest moment that a Date can stand for. */
const MAX_TIME = 8.64e15;

const Line = z.object({
  id: z.string(),
  reward: z.number().nullish(),
  bookmarked: z.boolean().optional(),
  entries: z.array(Entry.refine(({ at }) => at >= 0 && at <= MAX_TIME, '"at" is no time')),
});
type Line = z.infer<typeof Line>;
type Refuse = (id: string, message: string, hint: string) => ConclaveError;

/** Adds an export's turns to the loom: all of them, or with any fault none. What it holds already is left alone. */
export async function importLoom(
  target: Source & { journal: Journal },
  file: string,
  text = readText(file, MAX_BYTES),
): Promise<Imported> {
  const { store, journal } = target;
  const entries = new Map<string, Entry>();
  const lineNumbers = new Map<string, number>();
  const marks = new Map<string, Mark>();
  const refuse: Refuse = (id, message, hint) =>
    new ConclaveError('bad_import', message, {
      where: { file, line: lineNumbers.get(id) },
      hint: `${hint} Nothing was imported.`,
    });
  const differs = (id: string, place: string) =>
    refuse(
      id,
      `The entry ${id} differs from the one with that id ${place}.`,
      'The loom never changes an entry.',
    );

  for (const [index, source] of text.split('\n').entries()) {
    // This thread also runs the relay.
    if (index % 200 === 0) await breathe();
    if (!source.trim()) continue;
    const line = readLine(source.trim(), file, index + 1);
    marks.set(line.id, { reward: line.reward ?? undefined, bookmarked: line.bookmarked || undefined });
    for (const entry of line.entries) {
      lineNumbers.set(entry.id, index + 1);
      if (!isDeepStrictEqual(entries.get(entry.id) ?? entry, entry))
        throw differs(entry.id, 'on an earlier line');
      entries.set(entry.id, entry);
    }
  }
  if (marks.size === 0) throw refuse('', 'The file holds no turns.', 'Choose an export of the loom.');

  const parents = [...entries.values()].flatMap(({ parentId }) => parentId ?? []);
  const stored = await store.loom.get([...new Set([...entries.keys(), ...parents])]);
  const turns = marks.size;
  // The loom puts a price on a turn that came without one.
  const comparable = (entry: Entry) => ({ ...exportForm(entry, target), cost: undefined });
  for (const held of stored) {
    const given = entries.get(held.id);
    if (given && !isDeepStrictEqual(comparable(given), comparable(held)))
      throw differs(held.id, 'in the loom');
    entries.delete(held.id);
    marks.delete(held.id);
  }

  const marked = [...marks].filter(([, { reward, bookmarked }]) => reward !== undefined || bookmarked);
  await journal.append(parentsFirst(entries, stored, refuse), { marks: Object.fromEntries(marked) });
  return { turns: marks.size, known: turns - marks.size };
}

function readLine(source: string, file: string, line: number): Line {
  try {
    if (source.startsWith('[')) {
      const hint = "Put one turn on each line, as `jq -c '.[]'` does.";
      throw new ConclaveError('bad_import', 'This is a JSON array, not JSON Lines.', { hint });
    }
    const value = parseJson(source, file);
    if (!isRecord(value) || !('entries' in value)) {
      const message = 'This line is not a turn as Conclave exports them: it has no "entries".';
      const hint = 'Choose a file from `conclave loom export`. Training data cannot be imported.';
      throw new ConclaveError('bad_import', message, { hint });
    }
    requireVersion(value.version, VERSION, file);
    const turn = validate(Line, value, file);
    if (turn.entries.some(({ id, kind }) => id === turn.id && kind === 'utterance')) return turn;
    throw new ConclaveError('bad_import', `The turn ${turn.id} is not among its own entries.`);
  } catch (cause) {
    const { code, message, hint } = errorInfo(cause);
    const advice = `${hint ? `${hint} ` : ''}Nothing was imported.`;
    throw new ConclaveError(code, message, { where: { file, line }, hint: advice, cause });
  }
}

/** The file's order, except that an entry waits for its parent. */
function parentsFirst(entries: Map<string, Entry>, stored: Entry[], refuse: Refuse): Entry[] {
  const entityOf = new Map(stored.map(({ id, entityId }) => [id, entityId]));
  const waiting = new Map<string, Entry[]>();
  const ordered: Entry[] = [];
  for (const first of entries.values()) {
    if (first.parentId !== null && !entityOf.has(first.parentId)) {
      waiting.set(first.parentId, [...(waiting.get(first.parentId) ?? []), first]);
      continue;
    }
    const ready = [first];
    for (const entry of ready) {
      if (entry.kind !== 'identity' && entityOf.get(entry.parentId ?? '') !== entry.entityId)
        throw refuse(
          entry.id,
          `The entry ${entry.id} does not follow one of its own entity.`,
          'Export the thread again.',
        );
      entityOf.set(entry.id, entry.entityId);
      ordered.push(entry);
      ready.push(...(waiting.get(entry.id) ?? []));
      waiting.delete(entry.id);
    }
  }
  const orphans = [...waiting.values()].flat();
  const orphan = orphans.find(({ parentId }) => !entries.has(parentId ?? '')) ?? orphans[0];
  if (!orphan) return ordered;
  const message = `This turn follows ${orphan.parentId}, which neither the file nor the loom leads to.`;
  throw refuse(orphan.id, message, 'Export the whole thread.');
}
