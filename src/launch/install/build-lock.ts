import { mkdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { systemCode } from '../../base/errors.ts';
import { fileError } from '../../base/node/files.ts';

const heartbeatMs = 1000;
const staleMs = 10_000;

/**
 * Runs `work` while no other process holds the folder `lock`. Its holder keeps touching it, so the lock of a
 * process that was killed goes stale and is taken over.
 */
export async function withBuildLock(
  lock: string,
  onWait: () => void,
  work: () => Promise<void>,
): Promise<void> {
  for (let tries = 0; !take(lock); tries++) {
    if (tries === 0) onWait();
    await sleep(200);
  }
  const release = () => rmSync(lock, { recursive: true, force: true });
  const heartbeat = setInterval(() => {
    mkdirSync(lock, { recursive: true });
    utimesSync(lock, new Date(), new Date());
  }, heartbeatMs);
  process.once('exit', release);
  try {
    await work();
  } finally {
    clearInterval(heartbeat);
    process.off('exit', release);
    release();
  }
}

function take(lock: string): boolean {
  try {
    mkdirSync(dirname(lock), { recursive: true });
    const touched = statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
    if (touched !== undefined && Date.now() - touched > staleMs)
      rmSync(lock, { recursive: true, force: true });
    mkdirSync(lock);
    return true;
  } catch (cause) {
    if (systemCode(cause) === 'EEXIST') return false;
    throw fileError(cause, lock);
  }
}
