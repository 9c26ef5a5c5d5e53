import { spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Ledger, readSpending } from './ledger.ts';

function ledgerFile() {
  const folder = mkdtempSync(join(tmpdir(), 'conclave-ledger-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, 'spend.db');
}

test('the day ends at local midnight, and a change of time zone loses nothing', () => {
  const file = ledgerFile();
  const midnight = Date.parse('2026-03-02T00:00+05:45');
  expect(readSpending(file, midnight).size).toBe(0);
  expect(existsSync(file)).toBe(false);
  const ledger = new Ledger(file);
  ledger.add('Chat', midnight - 1, { dollars: 3 });
  ledger.add('Chat', midnight, { dollars: 1 });
  ledger.close();
  const dollarsAt = (at) => readSpending(file, at).get('Chat')?.dollars;
  vi.stubEnv('TZ', 'Asia/Kathmandu');
  expect([dollarsAt(midnight - 1), dollarsAt(midnight)]).toEqual([3, 1]);
  vi.stubEnv('TZ', 'UTC');
  expect(dollarsAt(midnight)).toBe(4);
});

test('the call of a process that was killed is charged its prompt, and holds nothing back', () => {
  const [file, at] = [ledgerFile(), Date.now()];
  const ledger = new Ledger(file);
  onTestFinished(() => ledger.close());
  const hold = () => ledger.hold('Chat', at, { dollars: 2, tokens: 0 }, { dollars: 0.5, tokens: 0 });
  const [orphan] = [hold(), hold()];
  const other = new Sqlite(file);
  other
    .prepare('UPDATE open_calls SET pid = ? WHERE id = ?')
    .run(spawnSync(process.execPath, ['-v']).pid, orphan);
  other.close();
  ledger.closeAbandoned();
  expect(ledger.held(at).get('Chat')).toEqual({ dollars: 2, tokens: 0 });
  expect(ledger.spending(at).get('Chat')).toMatchObject({ dollars: 0.5, calls: 1, estimated: 1 });
  expect(ledger.held(at + 3_600_000).size).toBe(0);
});

test('version 1 opens whole, and a newer file is refused', () => {
  const file = ledgerFile();
  copyFileSync(join(import.meta.dirname, 'fixtures', 'v1', 'spend.db'), file);
  expect(Object.fromEntries(readSpending(file, Date.parse('2026-03-01T12:00Z')))).toEqual({
    '': { dollars: 0, tokens: 1200, calls: 1, estimated: 1, refused: 0 },
    Chat: { dollars: 1.25, tokens: 0, calls: 1, estimated: 0, refused: 1 },
  });
  const newer = new Sqlite(file);
  newer.pragma('user_version = 99');
  newer.close();
  expect(() => readSpending(file, 0)).toThrow(/newer|version/);
});
