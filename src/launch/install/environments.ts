import { hash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { withLock } from '../../base/node/lock.ts';
import { lockPath, prepareWorkspace } from '../../workspace/workspace.ts';
import type { InstallOptions } from './installer.ts';

/**
 * The folder in `.conclave/environments` for `key`, which `fill` makes unless that has been done. It is shared by
 * all that have the same key, and is never changed. `proof` is a file in it that must still lead somewhere.
 */
export async function sharedFolder(
  key: unknown,
  proof: string,
  fill: (folder: string) => Promise<void>,
  { workspace, signal, onStep }: InstallOptions,
): Promise<string> {
  const digest = hash('sha256', JSON.stringify(key)).slice(0, 16);
  const folder = join(workspace.data, 'environments', digest);
  const stamp = join(folder, 'ready');
  const isReady = () => existsSync(stamp) && existsSync(join(folder, proof));
  if (isReady()) return folder;

  prepareWorkspace(workspace);
  const onWait = () => onStep('Waiting for another agent that installs the same packages');
  const make = async () => {
    if (isReady()) return;
    // What an interrupted install left cannot be trusted.
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    try {
      await fill(folder);
      writeFileSync(stamp, '');
    } catch (error) {
      rmSync(folder, { recursive: true, force: true });
      throw error;
    }
  };
  await withLock(lockPath(workspace, `environment-${digest}`), make, { onWait, signal });
  return folder;
}
