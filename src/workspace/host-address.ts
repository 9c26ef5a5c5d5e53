import { join } from 'node:path';
import { z } from 'zod';
import { documentFile } from '../base/node/document.ts';
import type { Workspace } from './workspace.ts';

export const addressPath = (workspace: Workspace): string => join(workspace.data, 'host.json');

/** The lock that the one process which records in the workspace holds. */
export const hostLockPath = (workspace: Workspace): string => join(workspace.data, 'host.lock');

/** Where a running host tells the command line how to reach it. */
export function addressFile(workspace: Workspace) {
  const schema = z.object({ pid: z.number(), origin: z.string(), token: z.string() });
  return documentFile(addressPath(workspace), { version: 1, schema });
}
