import { spawnSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isRoot } from './tools.js';

const PROBE_MS = 30_000;

/**
 * Why Chromium's sandbox cannot start for this user, with the remedy; undefined if it can. On Linux it needs user
 * namespaces, which Ubuntu restricts from 23.10, or else a helper that root owns. Electron is asked, since it sets
 * up the sandbox before it prints its version, and aborts if it cannot.
 */
export function sandboxFault(electron) {
  if (process.platform !== 'linux' || isRoot) return undefined;
  const { ELECTRON_RUN_AS_NODE: _, ...env } = process.env;
  const probe = spawnSync(electron, ['--version'], { env, encoding: 'utf8', timeout: PROBE_MS });
  return explainSandboxFault(probe, electron);
}

/** Reads the result of running `electron`. Any other failure is left for the real start to show. */
export function explainSandboxFault({ status, stderr }, electron) {
  if (
    status === 0 ||
    !/FATAL.*(?:sandbox|zygote|credentials\.cc)|Failed to move to new namespace/i.test(stderr)
  )
    return undefined;
  const helper = join(dirname(realpathSync(electron)), 'chrome-sandbox');
  const quoted = `'${helper.replaceAll("'", "'\\''")}'`;
  return `The window cannot open, because this system does not let Chromium start its sandbox. To allow that, run:

  sudo chown root:root ${quoted} && sudo chmod 4755 ${quoted}
`;
}
