import { existsSync, mkdirSync, readdirSync, renameSync, rmdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { fileError } from '../../base/node/files.ts';
import { makeScratchFolder, type ScratchFolder } from '../../base/node/scratch-folder.ts';
import type { Files } from '../genome.ts';

export function writeFiles(folder: string, files: Files): void {
  for (const [path, content] of files) {
    const file = join(folder, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
  }
}

/** Whether anything but an empty folder is at this path. */
export const isTaken = (folder: string): boolean =>
  existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0);

/** Makes a new folder whole or not at all. `finish` sees it before it takes its name. */
export function writeFolder(folder: string, files: Files, finish?: (draft: string) => void): void {
  if (isTaken(folder)) {
    throw new ConclaveError('already_exists', 'This already exists.', {
      where: { file: folder },
      hint: 'Choose another name. A merge never replaces anything.',
    });
  }
  let scratch: ScratchFolder | undefined;
  try {
    scratch = makeScratchFolder(dirname(folder));
    const draft = join(scratch.path, 'folder');
    writeFiles(draft, files);
    finish?.(draft);
    if (existsSync(folder)) rmdirSync(folder);
    renameSync(draft, folder);
  } catch (cause) {
    throw fileError(cause, folder);
  } finally {
    scratch?.remove();
  }
}
