import { cpSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { systemCode } from '../../base/errors.ts';
import { fileError } from '../../base/node/files.ts';
import { makeFolder } from '../../base/node/pinned-folders.ts';
import { makeScratchFolder, type ScratchFolder } from '../../base/node/scratch-folder.ts';
import { prepareWorkspace, type Workspace } from '../workspace.ts';

/** Gives `work` a scratch folder, so that an agent appears in `agents/` whole or not at all. */
export async function withStaging<T>(
  workspace: Workspace,
  work: (folder: string) => T | Promise<T>,
): Promise<T> {
  let scratch: ScratchFolder | undefined;
  try {
    prepareWorkspace(workspace);
    scratch = makeScratchFolder(workspace.data);
    return await work(scratch.path);
  } catch (cause) {
    throw systemCode(cause) ? fileError(cause, (cause as { path?: string }).path ?? workspace.data) : cause;
  } finally {
    scratch?.remove();
  }
}

/** Renames a folder, or copies and deletes it where the two places are on different disks. */
export function moveFolder(from: string, to: string): void {
  try {
    makeFolder(dirname(to));
    renameSync(from, to);
  } catch (cause) {
    if (systemCode(cause) !== 'EXDEV') throw fileError(cause, from);
    cpSync(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    rmSync(from, { recursive: true });
  }
}
