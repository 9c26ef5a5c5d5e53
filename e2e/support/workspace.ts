import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { packageRoot } from '../../src/base/node/paths.ts';
import { locateWorkspace } from '../../src/workspace/workspace.ts';

/** A workspace in a temporary folder, whose path has a space and an accent. */
export function scratchWorkspace() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'conclave é-')));
  const workspace = locateWorkspace(join(home, 'workshop'));
  mkdirSync(workspace.agents, { recursive: true });
  return {
    ...workspace,
    /** Keeps the app out of the developer's profile, key ring and shell set-up. */
    env: { XDG_CONFIG_HOME: join(home, 'config'), CONCLAVE_KEYRING: 'off', SHELL: '/bin/sh' },
    /** Copies in the project's example agents of these names. */
    add(...names: string[]) {
      for (const name of names) {
        const folder = `agent_${name}`;
        cpSync(join(packageRoot, 'agents', folder), join(workspace.agents, folder), { recursive: true });
      }
    },
    /** Writes a file, named from the workspace's root. */
    write(path: string, content: string | Uint8Array) {
      const file = join(workspace.root, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content);
      return file;
    },
    remove: () => rmSync(home, { recursive: true, force: true, maxRetries: 5 }),
  };
}

export type ScratchWorkspace = ReturnType<typeof scratchWorkspace>;
