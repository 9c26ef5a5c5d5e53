import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { tryLock, withLock, withLockSync } from './lock.ts';

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'conclave-lock-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

test('when a holder is killed, those who waited take the lock one at a time', async () => {
  const file = join(scratch(), 'deep', 'build.lock');
  const program = `import { tryLock } from ${JSON.stringify(new URL('./lock.ts', import.meta.url))};
    globalThis.release = tryLock(process.argv[1]);
    console.log('held');
    process.stdin.resume();`;
  const holder = spawn(process.execPath, ['--input-type=module', '-e', program, file]);
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'data');

  const events = [];
  const work = async () => {
    events.push('in');
    await sleep(150);
    events.push('out');
  };
  const waiters = [1, 2].map(() => withLock(file, work, { onWait: () => events.push('wait') }));
  holder.kill('SIGKILL');
  await Promise.all(waiters);
  expect(events).toEqual(['wait', 'wait', 'in', 'out', 'in', 'out']);
});

test('an update may make another, and a failure releases the lock', () => {
  const file = join(scratch(), 'write.lock');
  expect(withLockSync(file, () => withLockSync(file, () => tryLock(file) ?? 'held'))).toBe('held');
  expect(() => withLockSync(file, () => JSON.parse('{'))).toThrow(SyntaxError);
  const release = tryLock(file);
  expect(release).toBeDefined();
  release();
});
