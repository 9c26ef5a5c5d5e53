import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { documentFile } from '../../base/node/document.ts';
import { isAlive } from '../../base/node/process-alive.ts';
import type { Workspace } from '../workspace.ts';
import type { Vault } from './vault.ts';

const format = { version: 1, schema: z.object({ sealed: z.array(z.base64()) }) };

/** The values that this process has recorded, by file. */
const recorded = new Map<string, Set<string>>();

const folderOf = ({ data }: Workspace) => join(data, 'secrets-in-use');

/**
 * Records, encrypted, that this process has given `values` to an agent. A host or a command that starts later
 * then masks them while this process lives, even if they have been replaced or deleted since.
 */
export function recordInUse(workspace: Workspace, vault: Vault, values: string[]): void {
  const file = join(folderOf(workspace), `${process.pid}.json`);
  const before = recorded.get(file) ?? new Set();
  const all = new Set([...before, ...values]);
  if (all.size === before.size) return;
  const sealed = [...all].map((value) => vault.seal(Buffer.from(value)).toString('base64'));
  documentFile(file, format).write({ sealed });
  if (recorded.size === 0) process.once('exit', removeRecords);
  recorded.set(file, all);
}

/** The values that living processes have given to agents. Removes the records of those that were killed. */
export function valuesInUse(workspace: Workspace, vault: Vault): string[] {
  const folder = folderOf(workspace);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => /^\d+\.json$/.test(name)) : [];
  return names.flatMap((name) => {
    const file = join(folder, name);
    if (!isAlive(Number.parseInt(name, 10))) rmSync(file, { force: true });
    try {
      const sealed = documentFile(file, format).read()?.sealed ?? [];
      return sealed.map((text) => vault.unseal(Buffer.from(text, 'base64')).toString());
    } catch {
      // Its process has just ended, or the workspace has a new key.
      return [];
    }
  });
}

function removeRecords(): void {
  for (const file of recorded.keys()) rmSync(file, { force: true });
}
