import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ChatLog } from './chat-log.ts';

function openVersion1(kept?: number) {
  const folder = mkdtempSync(join(tmpdir(), 'chats-'));
  copyFileSync(join(import.meta.dirname, 'fixtures', 'v1', 'chats.db'), join(folder, 'chats.db'));
  const log = new ChatLog(join(folder, 'chats.db'), kept);
  onTestFinished(() => {
    log.close();
    rmSync(folder, { recursive: true });
  });
  return log;
}

test('version 1 opens whole', () => {
  const log = openVersion1();
  expect(log.conversations('desk', 10)).toMatchObject([
    { id: 'new', exchanges: 3, title: '{"order":1042}' },
    { id: 'old', exchanges: 1, title: '"Où est ma lampe ?"' },
  ]);
  expect(log.get('a')).toMatchObject({ status: 'answered', answer: '{"days":3.0}', instance: 'i1' });
  expect(log.exchanges('new', 10)).toMatchObject([
    { status: 'failed', error: { code: 'no_order' } },
    { status: 'cancelled', streamed: 'One moment' },
    { status: 'failed', error: { code: 'interrupted' } },
  ]);
});

test('past the limit the oldest conversations go, and none is cut in two', () => {
  expect(openVersion1(2).conversations(undefined, 10)).toMatchObject([{ id: 'new', exchanges: 3 }]);
});
