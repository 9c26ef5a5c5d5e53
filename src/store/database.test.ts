import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { testWorkspace } from '../main/host/test-support/test-host.ts';
import { openDatabase, storeError } from './database.ts';

const scratchFile = () => join(testWorkspace().root, 'test.db');
const first = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')";
const notesIn = (file) => new Sqlite(file, { readonly: true }).prepare('SELECT * FROM notes').all();

test('a migration first backs up the file as it was', () => {
  const file = scratchFile();
  openDatabase(file, [first]).close();
  openDatabase(file, [first, 'ALTER TABLE notes ADD COLUMN stars DEFAULT 0']).close();
  expect(notesIn(file)).toEqual([{ text: 'kept', stars: 0 }]);
  expect(notesIn(`${file}.v1.backup`)).toEqual([{ text: 'kept' }]);
});

test('a migration that fails changes nothing', () => {
  const file = scratchFile();
  openDatabase(file, [first]).close();
  expect(() => openDatabase(file, [first, 'DELETE FROM notes', 'NOT SQL'])).toThrow('syntax error');
  openDatabase(file, [first]).close();
  expect(notesIn(file)).toEqual([{ text: 'kept' }]);
});

test.each([
  ['newer', 'newer_format', (file) => openDatabase(file, [first, '']).close()],
  ['garbled', 'database_damaged', (file) => writeFileSync(file, 'not a database '.repeat(99))],
  [
    'cut short',
    'database_damaged',
    (file) => {
      openDatabase(file, [first]).close();
      writeFileSync(file, readFileSync(file).subarray(0, 5000));
    },
  ],
])('a database that is %s is refused, and left byte for byte', (_, code, make) => {
  const file = scratchFile();
  make(file);
  const before = readFileSync(file);
  expect(() => openDatabase(file, [first])).toThrow(expect.objectContaining({ code }));
  expect(readFileSync(file).equals(before)).toBe(true);
});

test.each([
  ['disk_full', (database) => database.pragma('max_page_count = 4')],
  ['read_only', (database) => database.pragma('query_only = ON')],
  [
    'database_locked',
    (database) => {
      database.pragma('busy_timeout = 0');
      return new Sqlite(database.name).exec('BEGIN IMMEDIATE');
    },
  ],
])('a write that fails with %s says so, and keeps what was stored', (code, hinder) => {
  const file = scratchFile();
  const database = openDatabase(file, [first]);
  const hindrance = hinder(database);
  const write = () => {
    try {
      database.exec('INSERT INTO notes VALUES (zeroblob(100000))');
    } catch (error) {
      throw storeError(error, file);
    }
  };
  expect(write).toThrow(expect.objectContaining({ code, message: expect.stringContaining(file) }));
  hindrance.close?.();
  expect(notesIn(file)).toEqual([{ text: 'kept' }]);
  database.close();
});
