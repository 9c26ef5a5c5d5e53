import { cpSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { packageRoot } from '../../../base/node/paths.ts';
import { locateWorkspace } from '../../../workspace/workspace.ts';
import { startHost } from '../host.ts';

/** A workspace with copies of the named examples, gone when the test ends. Its path has a space and an accent. */
export function testWorkspace(...examples: string[]) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'conclave é-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const name of examples) {
    cpSync(join(packageRoot, 'agents', `agent_${name}`), join(root, 'agents', `agent_${name}`), {
      recursive: true,
    });
  }
  return locateWorkspace(root);
}

/** A real host on free ports, closed when the test ends. */
export async function testHost(workspace = testWorkspace(), options = {}) {
  const host = await startHost({ workspace, relayPort: 0, ...options });
  onTestFinished(() => host.close());
  return { ...host, workspace };
}
