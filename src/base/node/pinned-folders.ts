import { mkdirSync, statSync } from 'node:fs';
import { sep } from 'node:path';
import { ConclaveError } from '../errors.ts';

/** The identity that each pinned path had when it was pinned. */
const pinned = new Map<string, string | undefined>();

function identityOf(folder: string): string | undefined {
  const stats = statSync(folder, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}

/**
 * Ties this process to the folder that is now at this path, until the result is called. If the folder is moved
 * meanwhile, writes below the path are refused, where they would otherwise make a new and empty one.
 */
export function pinFolder(folder: string): () => void {
  pinned.set(folder, identityOf(folder));
  return () => void pinned.delete(folder);
}

/** Throws `folder_moved` if `path` is in a pinned folder that is no longer there. */
export function requireInPlace(path: string): void {
  for (const [folder, identity] of pinned) {
    if (!(path + sep).startsWith(folder + sep) || identityOf(folder) === identity) continue;
    throw new ConclaveError('folder_moved', 'This folder was moved, renamed or deleted while in use.', {
      where: { file: folder },
      hint: 'Put it back, or close Conclave and open it at its new place. Until then nothing can be started or saved.',
    });
  }
}

/** Makes a folder and those above it, but never a pinned one anew. */
export function makeFolder(path: string): void {
  requireInPlace(path);
  mkdirSync(path, { recursive: true });
}
