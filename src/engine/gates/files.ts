import { closeSync, type Dirent, openSync, readSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { fileError } from '../../base/node/files.ts';
import { decodeLossily, decodeText } from '../../base/text.ts';
import { GateError } from '../errors.ts';
import type { PathGuard, Place } from './path-guard.ts';

/** Names the file as the model knows it, and keeps the rest of the disk out of the message. */
export function gateFileError(cause: unknown, { path, absolute }: Place): ConclaveError {
  if (cause instanceof ConclaveError && cause.info.domain) return cause;
  const { info } = fileError(cause, path || '.');
  return ConclaveError.from({
    ...info,
    message: info.message.replaceAll(absolute, path),
    domain: 'gate',
    retry: 'no',
  });
}

/** At most `maxBytes` from the start of a text file. */
export function readStart(place: Place, maxBytes: number): { bytes: Buffer; whole: boolean } {
  try {
    const stats = statSync(place.absolute);
    // Only regular files are read, since opening a named pipe would wait for ever.
    if (!stats.isFile())
      throw new GateError('not_a_file', `${place.path || '.'} is not a file.`, 'Name a file.');
    const buffer = Buffer.alloc(Math.min(stats.size, maxBytes));
    const descriptor = openSync(place.absolute, 'r');
    try {
      const bytes = buffer.subarray(0, readSync(descriptor, buffer));
      if (decodeLossily(bytes).includes('\0'))
        throw new GateError('not_text', `${place.path} is not a text file.`);
      return { bytes, whole: stats.size <= maxBytes };
    } finally {
      closeSync(descriptor);
    }
  } catch (cause) {
    throw gateFileError(cause, place);
  }
}

/** The text within the limit, with LF line ends. Where the file is longer, it ends at a line's end if it has one. */
export function readWithinLimit(
  place: Place,
  maxBytes: number,
  { lossy = false } = {},
): { text: string; whole: boolean } {
  const { bytes, whole } = readStart(place, maxBytes);
  try {
    if (whole && !lossy) return { text: decodeText(bytes, place.path), whole };
    const start = decodeLossily(bytes).replace(/\r\n?/g, '\n');
    if (whole) return { text: start, whole };
    // The limit may have cut the last character in two.
    return { text: start.slice(0, start.lastIndexOf('\n') + 1) || start.replace(/\ufffd$/, ''), whole };
  } catch (cause) {
    throw gateFileError(cause, place);
  }
}

export function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\n$/, '').split('\n');
}

export function tooLarge({ path }: Place, maxBytes: number, hint: string): GateError {
  return new GateError('too_large', `${path} has more than ${maxBytes} bytes.`, hint);
}

export type EntryKind = 'file' | 'folder' | 'link' | 'other';

interface Child extends Place {
  name: string;
  kind: EntryKind;
}

function kindOf(entry: Dirent): EntryKind {
  if (entry.isFile()) return 'file';
  if (entry.isDirectory()) return 'folder';
  return entry.isSymbolicLink() ? 'link' : 'other';
}

export async function childrenOf(guard: PathGuard, folder: Place): Promise<Child[]> {
  const entries = await readdir(folder.absolute, { withFileTypes: true }).catch((cause) => {
    throw gateFileError(cause, folder);
  });
  return entries
    .map((entry): Child => {
      const { name } = entry;
      const path = folder.path ? `${folder.path}/${name}` : name;
      return { name, path, kind: kindOf(entry), absolute: join(folder.absolute, name) };
    })
    .filter(({ path }) => !guard.isForbidden(path))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

const unsearched = new Set(['node_modules', '__pycache__', '.venv']);

/** The files under a folder, in order. It follows no link, and passes over folders that it may not read. */
export async function* filesUnder(
  guard: PathGuard,
  folder: Place,
  signal: AbortSignal,
): AsyncGenerator<Place> {
  for (const child of await childrenOf(guard, folder)) {
    signal.throwIfAborted();
    if (child.kind === 'file') yield child;
    if (child.kind !== 'folder' || unsearched.has(child.name)) continue;
    try {
      yield* filesUnder(guard, child, signal);
    } catch (error) {
      if (!(error instanceof ConclaveError)) throw error;
    }
  }
}
