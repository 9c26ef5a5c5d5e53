import Sqlite from 'better-sqlite3';
import { systemCode } from '../base/errors.ts';
import { storeError } from './database.ts';

/**
 * Takes an exclusive lock and returns its release, or undefined when another holder has it. The system drops
 * SQLite's lock the moment its process dies, so unlike a file of process ids it can never be stale.
 */
export function tryLock(file: string): (() => void) | undefined {
  let database: Sqlite.Database | undefined;
  try {
    const held = new Sqlite(file, { timeout: 0 });
    database = held;
    held.pragma('journal_mode = MEMORY');
    held.exec('BEGIN EXCLUSIVE');
    return () => held.close();
  } catch (cause) {
    database?.close();
    if (systemCode(cause) === 'SQLITE_BUSY') return undefined;
    throw storeError(cause, file);
  }
}
