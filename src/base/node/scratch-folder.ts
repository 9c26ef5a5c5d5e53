import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isLocked, tryLock } from './lock.ts';

/** The second form is that of the first release, inside a workspace's `.conclave`. */
const scratchPath = /[\\/]\.conclave(?:-[\da-f-]{36}|[\\/]staging-\w{6})$/;
/** A folder is locked a moment after it is made, and those of the first release never were. */
const UNLOCKED_GRACE_MS = 60_000;

export interface ScratchFolder {
  /** Build in a subfolder of this: the folder itself holds its lock. */
  path: string;
  remove(): void;
}

/**
 * Makes a hidden folder in `parent`, in which to build what is then renamed into place. It is locked while its
 * process lives, so that what a killed process left can be told from work in progress and removed.
 */
export function makeScratchFolder(parent: string): ScratchFolder {
  removeAbandonedScratch(parent);
  const path = join(parent, `.conclave-${randomUUID()}`);
  const release = tryLock(join(path, '.lock'));
  writeFileSync(join(path, '.locked'), '');
  return {
    path,
    remove() {
      release?.();
      rmSync(path, { recursive: true, force: true });
    },
  };
}

/** Removes the scratch folders in `parent` whose processes have died. */
export function removeAbandonedScratch(parent: string): void {
  const paths = existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name)) : [];
  for (const path of paths.filter((each) => scratchPath.test(each))) {
    try {
      if (isAbandoned(path)) rmSync(path, { recursive: true, force: true });
    } catch {
      // It is another user's, or its owner has just removed it.
    }
  }
}

function isAbandoned(path: string): boolean {
  if (!existsSync(join(path, '.locked'))) return Date.now() - statSync(path).mtimeMs > UNLOCKED_GRACE_MS;
  return !isLocked(join(path, '.lock'));
}
