import { randomUUID } from 'node:crypto';
import {
  existsSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { ConclaveError, errorInfo, systemCode } from '../errors.ts';
import type { Json } from '../json.ts';
import { defaultLimits } from '../limits.ts';
import { decodeText, parseJson } from '../text.ts';
import { makeFolder } from './pinned-folders.ts';

const explanations: Record<string, [code: string, message: string, hint: string]> = {
  ENOENT: ['not_found', 'There is no such file.', 'Check the path.'],
  ENOTDIR: ['not_found', 'Part of this path is a file, not a folder.', 'Check the path.'],
  EACCES: ['no_permission', 'Permission was denied.', 'Change its permissions, or choose another place.'],
  EPERM: ['no_permission', 'Permission was denied.', 'Change its permissions, or choose another place.'],
  EROFS: ['read_only', 'The disk is read-only.', 'Choose a place that can be written to.'],
  ENOSPC: ['disk_full', 'The disk is full.', 'Free some space and try again.'],
  EDQUOT: ['disk_full', 'Your share of the disk is used up.', 'Free some space and try again.'],
};

/** Turns a failure of the file system into an error that names the file, the cause and the fix. */
export function fileError(cause: unknown, file: string): ConclaveError {
  if (cause instanceof ConclaveError) return cause;
  const [code, message, hint] = explanations[systemCode(cause) ?? ''] ?? [
    'file_error',
    errorInfo(cause).message,
  ];
  return new ConclaveError(code, message, { where: { file }, hint, cause });
}

/** A device or a pipe has no size to check, may never end, and must not be replaced. */
function requireFile(stats: Stats, file: string): void {
  if (stats.isFile()) return;
  const message = stats.isDirectory() ? 'This is a folder.' : 'This is a device or a pipe.';
  throw new ConclaveError('not_a_file', message, { where: { file }, hint: 'Name a file.' });
}

/** Reads a whole file, refusing one over `maxBytes` before any of it is in memory. */
export function readBytes(file: string, maxBytes = defaultLimits.configBytes): Buffer {
  try {
    const stats = statSync(file);
    requireFile(stats, file);
    if (stats.size > maxBytes) {
      throw new ConclaveError('too_large', `The file has ${stats.size} bytes; the limit is ${maxBytes}.`, {
        where: { file },
        hint: 'Check that it is the right file. Settings → Limits has the limits that can be raised.',
      });
    }
    return readFileSync(file);
  } catch (cause) {
    throw fileError(cause, file);
  }
}

export function readText(file: string, maxBytes?: number): string {
  return decodeText(readBytes(file, maxBytes), file);
}

export function readJson(file: string, maxBytes?: number): Json {
  return parseJson(readText(file, maxBytes), file);
}

/**
 * Replaces a file whole or not at all, even if the machine stops midway. A link to it stays a link, and with no
 * `mode` it keeps its permissions.
 */
export function writeAtomically(file: string, data: string | Uint8Array, mode?: number): void {
  let draft: string | undefined;
  try {
    const place = placeToReplace(file);
    makeFolder(dirname(file));
    draft = place.draft;
    writeFileSync(draft, data, { mode: mode ?? place.mode, flush: true });
    renameSync(draft, place.target);
  } catch (cause) {
    if (draft && existsSync(draft)) rmSync(draft);
    throw fileError(cause, file);
  }
}

/** Where to write the `draft` that is then renamed to `target`, to replace `file` as `writeAtomically` does. */
export function placeToReplace(file: string): { draft: string; target: string; mode?: number } {
  const before = statSync(file, { throwIfNoEntry: false });
  if (before) requireFile(before, file);
  const target = before ? realpathSync(file) : file;
  return { draft: `${target}.${randomUUID()}.tmp`, target, mode: before?.mode };
}
