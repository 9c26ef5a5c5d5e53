import { randomUUID } from 'node:crypto';
import {
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { ConclaveError, errorInfo, systemCode } from '../model/errors.ts';
import type { Json } from '../model/json.ts';
import { defaultLimits } from '../model/limits.ts';
import { decodeText, parseJson } from '../model/text.ts';

const explanations: Record<string, [code: string, message: string, hint: string]> = {
  ENOENT: ['not_found', 'There is no such file.', 'Check the path.'],
  ENOTDIR: ['not_found', 'Part of this path is a file, not a folder.', 'Check the path.'],
  EACCES: ['no_permission', 'Permission was denied.', 'Change its permissions, or choose another place.'],
  EPERM: ['no_permission', 'Permission was denied.', 'Change its permissions, or choose another place.'],
  EROFS: ['read_only', 'The disk is read-only.', 'Choose a place that can be written to.'],
  ENOSPC: ['disk_full', 'The disk is full.', 'Free some space and try again.'],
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

/** Reads a whole file, refusing one over `maxBytes` before any of it is in memory. */
export function readBytes(file: string, maxBytes = defaultLimits.configBytes): Buffer {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'r');
    const stats = fstatSync(descriptor);
    if (stats.isDirectory()) {
      throw new ConclaveError('not_a_file', 'This is a folder.', { where: { file }, hint: 'Name a file.' });
    }
    if (stats.size > maxBytes) {
      throw new ConclaveError('too_large', `The file has ${stats.size} bytes; the limit is ${maxBytes}.`, {
        where: { file },
        hint: 'Check that it is the right file, or raise the limit.',
      });
    }
    return readFileSync(descriptor);
  } catch (cause) {
    throw fileError(cause, file);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export function readText(file: string, maxBytes?: number): string {
  return decodeText(readBytes(file, maxBytes), file);
}

export function readJson(file: string, maxBytes?: number): Json {
  return parseJson(readText(file, maxBytes), file);
}

/** Replaces a file whole or not at all, even if the machine stops midway. */
export function writeAtomically(file: string, data: string | Uint8Array, mode?: number): void {
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    mkdirSync(dirname(file), { recursive: true });
  } catch (cause) {
    throw fileError(cause, file);
  }
  try {
    writeFileSync(draft, data, { mode, flush: true });
    renameSync(draft, file);
  } catch (cause) {
    rmSync(draft, { force: true });
    throw fileError(cause, file);
  }
}
