import { hash } from 'node:crypto';
import {
  existsSync,
  lstatSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
} from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { ConclaveError, systemCode } from '../../base/errors.ts';
import { fileError, readBytes, writeAtomically } from '../../base/node/files.ts';
import { makeFolder } from '../../base/node/pinned-folders.ts';
import { decodeLossily, decodeText } from '../../base/text.ts';
import type { AgentFile } from '../../model/agents/agent.ts';
import { isGenerated } from './folders.ts';
import { trustMark } from './trust.ts';

const maxFiles = 2000;
const maxBytes = 5 * 1024 * 1024;

/** An agent's own files, nearest first, without what tools generate. */
export function listFiles(folder: string, emptyFolders = false): AgentFile[] {
  const files: AgentFile[] = [];
  const folders = [''];
  try {
    for (const parent of folders) {
      const listed = files.length + folders.length;
      for (const entry of readdirSync(join(folder, parent), { withFileTypes: true })) {
        const path = parent + entry.name;
        if (files.length >= maxFiles) return files;
        if (isGenerated(entry.name) || path === trustMark) continue;
        if (entry.isDirectory()) folders.push(`${path}/`);
        else if (entry.isFile())
          files.push({ path, bytes: statSync(join(folder, path), { throwIfNoEntry: false })?.size ?? 0 });
      }
      if (emptyFolders && parent && listed === files.length + folders.length)
        files.push({ path: parent, bytes: 0 });
    }
  } catch (cause) {
    throw fileError(cause, folder);
  }
  return files;
}

export function readAgentFile(folder: string, path: string): { text: string; revision: string } {
  const file = locate(folder, path);
  const bytes = readBytes(file, maxBytes);
  if (decodeLossily(bytes).includes('\0')) {
    throw new ConclaveError('binary_file', 'This is not a text file.', {
      where: { file },
      hint: 'If it is one, save it as UTF-8.',
    });
  }
  return { text: decodeText(bytes, file), revision: hash('sha256', bytes) };
}

/** Saves as UTF-8, with the line ends and permissions that the file had. Returns its new revision. */
export function writeAgentFile(folder: string, path: string, text: string, revision?: string): string {
  if (path.endsWith('/')) {
    throw new ConclaveError('not_a_file', `${path} names a folder.`, {
      hint: `Name a file in it, such as ${path}notes.md.`,
    });
  }
  const file = locate(folder, path);
  const before = existsSync(file) ? readBytes(file, maxBytes) : undefined;
  if (before && revision === undefined) {
    throw new ConclaveError('file_exists', `${path} exists already.`, { hint: 'Choose another name.' });
  }
  if (before && hash('sha256', before) !== revision) {
    throw new ConclaveError('file_changed', `${path} has changed on disk since it was opened.`, {
      hint: 'Load that version, or save over it.',
    });
  }
  const saved = before?.includes('\r\n') ? text.replace(/\r?\n/g, '\r\n') : text;
  writeAtomically(file, saved);
  return hash('sha256', saved);
}

export function makeAgentFolder(folder: string, path: string): void {
  const place = freePlace(folder, path);
  try {
    makeFolder(place);
  } catch (cause) {
    throw systemCode(cause) ? fileError(cause, place) : cause;
  }
}

/** Returns the new path. A file is moved into `to` if that ends with `/`. */
export function renameAgentFile(folder: string, path: string, to: string): string {
  const from = locate(folder, path);
  const isFolder = path.endsWith('/');
  const wanted = to.endsWith('/') && !isFolder ? to + basename(from) : to;
  const target = freePlace(folder, wanted);
  try {
    statSync(from);
    makeFolder(dirname(target));
    renameSync(from, target);
  } catch (cause) {
    throw systemCode(cause) ? fileError(cause, from) : cause;
  }
  return relative(realpathSync(folder), target).replaceAll(sep, '/') + (isFolder ? '/' : '');
}

/** A folder must be empty, since it may hold files that the list leaves out. */
export function removeAgentFile(folder: string, path: string): void {
  const file = locate(folder, path);
  try {
    if (statSync(file).isDirectory()) rmdirSync(file);
    else rmSync(file);
  } catch (cause) {
    if (systemCode(cause) !== 'ENOTEMPTY') throw fileError(cause, file);
    throw new ConclaveError(
      'folder_not_empty',
      `${path} still holds ${readdirSync(file).slice(0, 3).join(', ')}.`,
      {
        hint: 'Delete what is in it first.',
      },
    );
  }
}

function freePlace(folder: string, path: string): string {
  const place = locate(folder, path);
  if (!existsSync(place)) return place;
  throw new ConclaveError('file_exists', `${path} exists already.`, { hint: 'Choose another name.' });
}

/** Follows links first, so that none in an imported folder leads the editor to the user's other files. */
function locate(folder: string, path: string): string {
  const real = (place: string): string =>
    lstatSync(place, { throwIfNoEntry: false })
      ? realpathSync(place)
      : join(real(dirname(place)), basename(place));
  let file: string;
  try {
    file = real(resolve(folder, path));
  } catch (cause) {
    throw fileError(cause, resolve(folder, path));
  }
  if (file.startsWith(realpathSync(folder) + sep)) return file;
  throw new ConclaveError('outside_folder', `"${path}" is not a file in the agent's folder.`);
}
