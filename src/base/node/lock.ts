import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type Sqlite from 'better-sqlite3';
import { ConclaveError, systemCode } from '../errors.ts';
import { fileError } from './files.ts';
import { makeFolder } from './pinned-folders.ts';

const POLL_MS = 100;
const WRITE_WAIT_MS = 10_000;

/** The files that `withLockSync` holds in this thread, so that one update may make another. */
const heldHere = new Set<string>();

/**
 * Takes the exclusive lock on `file` and returns its release, or undefined when another holder keeps it for
 * `waitMs`. The lock is SQLite's, which the system drops the moment its process dies, so it is never stale.
 * The file stays empty, and must not be deleted: a second holder would lock a new file of the same name.
 */
export function tryLock(file: string, waitMs = 0): (() => void) | undefined {
  // Most commands only read, and should not pay for loading native code.
  const Database: typeof Sqlite = createRequire(import.meta.url)('better-sqlite3');
  let database: Sqlite.Database | undefined;
  try {
    makeFolder(dirname(file));
    const held = new Database(file, { timeout: waitMs });
    database = held;
    held.pragma('journal_mode = MEMORY');
    held.exec('BEGIN EXCLUSIVE');
    return () => held.close();
  } catch (cause) {
    database?.close();
    if (systemCode(cause) === 'SQLITE_BUSY') return undefined;
    throw lockError(cause, file);
  }
}

/** Whether a living process holds the lock. */
export function isLocked(file: string): boolean {
  const release = tryLock(file);
  release?.();
  return !release;
}

/** Runs long `work` under the lock, waiting for as long as another holds it. `onWait` is called once if so. */
export async function withLock<T>(
  file: string,
  work: () => Promise<T>,
  { onWait, signal }: { onWait?(): void; signal?: AbortSignal } = {},
): Promise<T> {
  let release = tryLock(file);
  if (!release) onWait?.();
  while (!release) {
    await sleep(POLL_MS, undefined, { signal });
    release = tryLock(file);
  }
  try {
    return await work();
  } finally {
    release();
  }
}

/** Runs a short read and write under the lock. The thread blocks while another process does the same. */
export function withLockSync<T>(file: string, work: () => T): T {
  if (heldHere.has(file)) return work();
  const release = tryLock(file, WRITE_WAIT_MS);
  if (!release) {
    throw new ConclaveError('locked', `Another Conclave has held this lock for ${WRITE_WAIT_MS / 1000} s.`, {
      where: { file },
      hint: 'Nothing was changed. Resume or end that process, and try again.',
    });
  }
  heldHere.add(file);
  try {
    return work();
  } finally {
    heldHere.delete(file);
    release();
  }
}

function lockError(cause: unknown, file: string): ConclaveError {
  if (!systemCode(cause)?.startsWith('SQLITE_')) return fileError(cause, file);
  return new ConclaveError('no_lock', 'This lock file cannot be used.', {
    where: { file },
    hint: 'Check that its folder can be written to. If it can, close Conclave and delete the file.',
    cause,
  });
}
