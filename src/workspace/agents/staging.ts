import { cpSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { systemCode } from '../../base/errors.ts';
import { fileError } from '../../base/node/files.ts';
import type { Workspace } from '../workspace.ts';

/** Gives `work` a scratch folder, so that an agent appears in `agents/` whole or not at all. */
export async function withStaging<T>(
  { data }: Workspace,
  work: (folder: string) => T | Promise<T>,
): Promise<T> {
  let folder: string | undefined;
  try {
    folder = mkdtempSync(join(data, 'staging-'));
    return await work(folder);
  } catch (cause) {
    throw systemCode(cause) ? fileError(cause, (cause as { path?: string }).path ?? data) : cause;
  } finally {
    if (folder) await rm(folder, { recursive: true, force: true });
  }
}

export function moveFolder(from: string, to: string): void {
  try {
    mkdirSync(dirname(to), { recursive: true });
    renameSync(from, to);
  } catch (cause) {
    if (systemCode(cause) !== 'EXDEV') throw fileError(cause, from);
    cpSync(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    rmSync(from, { recursive: true });
  }
}
