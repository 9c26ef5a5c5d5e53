import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { ConclaveError, errorInfo } from '../../../base/errors.ts';
import { isRecord } from '../../../base/json.ts';
import { parseJson } from '../../../base/text.ts';
import { requireVersion, validate } from '../../../base/validate.ts';
import { Entry } from '../../../model/loom/entries.ts';
import type { Mark } from '../../../model/loom/threads.ts';

/** Version 2 added the line for a thread with no turn. A turn's line is still version 1. */
export const EXPORT_VERSION = 2;
/** The latest moment that a Date can stand for. */
const MAX_TIME = 8.64e15;
/** This thread also runs the relay, which never waits longer than this for an import. */
const SLICE_MS = 10;

const Line = z.object({
  id: z.string(),
  role: z.unknown().optional(),
  reward: z.number().nullish(),
  bookmarked: z.boolean().optional(),
  entries: z.array(Entry.refine(({ at }) => at >= 0 && at <= MAX_TIME, '"at" is no time')),
});
type Line = z.infer<typeof Line>;

/** An entry of the file. It is kept as JSON text, which takes a fraction of the memory of its objects. */
export interface FileEntry extends Pick<Entry, 'id' | 'parentId' | 'entityId' | 'kind'> {
  line: number;
  json: string;
}

export const entryOf = ({ json }: FileEntry): Entry => JSON.parse(json);

export interface ExportFile {
  entries: Map<string, FileEntry>;
  /** By turn id, for the turns that have a reward or a bookmark. */
  marks: Map<string, Mark>;
  /** The ids of its turns. */
  turns: string[];
  /** For each thread with no turn, the id of its first entry. */
  turnless: string[];
}

/** Reads and checks every line of an export. A fault is thrown with its line. */
export async function readExport(file: string, text: string): Promise<ExportFile> {
  const entries = new Map<string, FileEntry>();
  const marks = new Map<string, Mark>();
  const [turns, turnless] = [new Set<string>(), new Set<string>()];
  await forEachInSlices(text.split('\n').entries(), ([index, source]) => {
    if (!source.trim()) return;
    const line = readLine(source.trim(), file, index + 1);
    const mark = { reward: line.reward ?? undefined, bookmarked: line.bookmarked || undefined };
    (line.role === 'thread' ? turnless : turns).add(line.id);
    if (turns.has(line.id) && (mark.reward !== undefined || mark.bookmarked)) marks.set(line.id, mark);
    for (const entry of line.entries) {
      const { id, parentId, entityId, kind } = entry;
      const given = { id, parentId, entityId, kind, line: index + 1, json: JSON.stringify(entry) };
      const earlier = entries.get(id);
      if (earlier && !isDeepStrictEqual(entryOf(earlier), entryOf(given)))
        throw conflict(file, given, 'on an earlier line');
      entries.set(id, given);
    }
  });
  if (entries.size === 0)
    throw refusal(file, undefined, 'The file holds no turns.', 'Choose an export of the loom.');
  return { entries, marks, turns: [...turns], turnless: [...turnless] };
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
    requireVersion(value.version, EXPORT_VERSION, file);
    const read = validate(Line, value, file);
    const [noun, ownKind] = read.role === 'thread' ? ['thread', 'identity'] : ['turn', 'utterance'];
    if (read.entries.some(({ id, kind }) => id === read.id && kind === ownKind)) return read;
    throw new ConclaveError('bad_import', `The ${noun} ${read.id} is not among its own entries.`);
  } catch (cause) {
    const { code, message, hint } = errorInfo(cause);
    const advice = `${hint ? `${hint} ` : ''}Nothing was imported.`;
    throw new ConclaveError(code, message, { where: { file, line }, hint: advice, cause });
  }
}

/**
 * Returns the entries in the file's order, except that each comes after its parent. `held` gives the entity of each
 * parent that the loom has already.
 */
export async function parentsFirst(
  entries: Iterable<FileEntry>,
  held: ReadonlyMap<string, string>,
  file: string,
): Promise<FileEntry[]> {
  const placed = new Map<string, FileEntry>();
  const entityOf = (id: string | null) => placed.get(id ?? '')?.entityId ?? held.get(id ?? '');
  const waiting = new Map<string, FileEntry[]>();
  await forEachInSlices(entries, (first) => {
    if (first.parentId !== null && entityOf(first.parentId) === undefined) {
      const siblings = waiting.get(first.parentId) ?? [];
      waiting.set(first.parentId, siblings);
      siblings.push(first);
      return;
    }
    const ready = [first];
    for (const entry of ready) {
      if (entry.kind !== 'identity' && entityOf(entry.parentId) !== entry.entityId) {
        const message = `The entry ${entry.id} does not follow one of its own entity.`;
        throw refusal(file, entry.line, message, 'Export the thread again.');
      }
      placed.set(entry.id, entry);
      for (const child of waiting.get(entry.id) ?? []) ready.push(child);
      waiting.delete(entry.id);
    }
  });
  const orphans = [...waiting.values()].flat();
  const orphanIds = new Set(orphans.map(({ id }) => id));
  const orphan = orphans.find(({ parentId }) => !orphanIds.has(parentId ?? '')) ?? orphans[0];
  if (!orphan) return [...placed.values()];
  const message = `This turn follows ${orphan.parentId}, which neither the file nor the loom leads to.`;
  throw refusal(file, orphan.line, message, 'Export the whole thread.');
}

/** The error for an entry that differs from another with its id, which is found at `place`. */
export function conflict(file: string, { id, line }: FileEntry, place: string): ConclaveError {
  const message = `The entry ${id} differs from the one with that id ${place}.`;
  return refusal(file, line, message, 'The loom never changes an entry.');
}

function refusal(file: string, line: number | undefined, message: string, hint: string): ConclaveError {
  return new ConclaveError('bad_import', message, {
    where: { file, line },
    hint: `${hint} Nothing was imported.`,
  });
}

async function forEachInSlices<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  let sliceEnd = 0;
  for (const item of items) {
    if (performance.now() > sliceEnd) {
      await setImmediate();
      sliceEnd = performance.now() + SLICE_MS;
    }
    visit(item);
  }
}
