import { existsSync, rmSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { ConclaveError, systemCode } from '../base/errors.ts';
import { requireVersion } from '../base/validate.ts';
import { migrations } from './migrations.ts';

export type Database = Sqlite.Database;

/** Prepares each statement once. */
export type Sql = <Row = unknown>(source: string) => Sqlite.Statement<unknown[], Row>;

export function statements(database: Database): Sql {
  const prepared = new Map<string, Sqlite.Statement<unknown[]>>();
  return <Row>(source: string) => {
    if (!prepared.has(source)) prepared.set(source, database.prepare(source));
    return prepared.get(source) as Sqlite.Statement<unknown[], Row>;
  };
}

/** Follows `IN`, and takes a list as one parameter of JSON text. */
export const anyOf = '(SELECT value FROM json_each(?))';

/** Opens the database and brings it up to date. A damaged or newer file is refused and left untouched. */
export function openDatabase(file: string, steps = migrations): Database {
  let database: Database | undefined;
  try {
    database = new Sqlite(file);
    const version = database.pragma('user_version', { simple: true }) as number;
    requireVersion(version, steps.length, file);
    // Lets the file shrink when old messages are pruned; it only takes effect before the first table.
    if (version === 0) database.pragma('auto_vacuum = INCREMENTAL');
    database.pragma('journal_mode = WAL');
    // With this setting a commit survives a crash of the app. A power cut may cost the last commits, but never the
    // file.
    database.pragma('synchronous = NORMAL');
    database.pragma('foreign_keys = ON');
    if (version < steps.length) migrate(database, version, steps);
    return database;
  } catch (cause) {
    database?.close();
    throw storeError(cause, file);
  }
}

function migrate(database: Database, from: number, steps: readonly string[]): void {
  if (from > 0 && !database.memory) {
    const backup = `${database.name}.v${from}.backup`;
    if (existsSync(backup)) rmSync(backup);
    database.prepare('VACUUM INTO ?').run(backup);
  }
  database
    .transaction(() => {
      // The version is read again under the lock, since another process may have just migrated the file.
      const version = database.pragma('user_version', { simple: true }) as number;
      for (const step of steps.slice(version)) database.exec(step);
      database.pragma(`user_version = ${steps.length}`);
    })
    .immediate();
}

const faults: [RegExp, code: string, message: string, hint: string][] = [
  [
    /^SQLITE_(CORRUPT|NOTADB)/,
    'database_damaged',
    'The database is damaged.',
    'It was left as it is. Restore a backup, or move it away to start with an empty one.',
  ],
  // The second code is the one that opening gives when the disk has no room for the write-ahead log's index.
  [
    /^SQLITE_(FULL|IOERR_SHMSIZE)/,
    'disk_full',
    'The disk is full.',
    'Free some space; nothing stored so far is lost.',
  ],
  [
    /^SQLITE_(BUSY|LOCKED)/,
    'database_locked',
    'Another program holds the database.',
    'Close that program and try again.',
  ],
  [
    /^SQLITE_(READONLY|CANTOPEN|PERM)/,
    'read_only',
    'The database cannot be written to.',
    'Check the permissions of its folder, or choose another workspace.',
  ],
  [
    /^SQLITE_IOERR/,
    'disk_error',
    'The disk failed to read or write.',
    'Check that it has space and is still there.',
  ],
];

/** Explains the SQLite failures that a user can mend. Any other error is returned as it is. */
export function storeError(cause: unknown, file: string): unknown {
  const fault = faults.find(([pattern]) => pattern.test(systemCode(cause) ?? ''));
  if (!fault) return cause;
  const [, code, message, hint] = fault;
  return new ConclaveError(code, message, { where: { file }, hint, domain: 'store', cause });
}
