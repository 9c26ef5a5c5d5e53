import { spawnSync } from 'node:child_process';
import { announce, isRoot, runStep, SetupError, which } from './tools.js';

/** Installs the Debian packages behind whichever of these commands are missing. */
export function ensureCommands(packagesByCommand) {
  const missing = Object.keys(packagesByCommand).filter((command) => !which(command));
  if (missing.length > 0) install(missing.map((command) => packagesByCommand[command]));
}

export function ensureLibraries(electron) {
  if (process.platform !== 'linux') return;
  if (!spawnSync('ldd', [electron], { encoding: 'utf8' }).stdout?.includes('not found')) return;
  install(['libgtk-3-0', 'libnss3', 'libasound2', 'libgbm1'].map(currentName));
}

/** Ubuntu 24.04 and Debian 13 added `t64` to some libraries' names, and apt refuses the old name of one of them. */
function currentName(library) {
  const { status, stdout } = spawnSync('apt-cache', ['show', `${library}t64`], { encoding: 'utf8' });
  return status === 0 && stdout ? `${library}t64` : library;
}

function install(packages) {
  if (!isRoot || !which('apt-get')) {
    throw new SetupError(
      `Some system packages are missing. On Debian or Ubuntu, run: sudo apt-get install ${packages.join(' ')}`,
    );
  }
  announce(`installing ${packages.join(', ')} with apt-get`);
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  runStep('apt-get', ['update', '-qq'], { env });
  runStep('apt-get', ['install', '-y', '-qq', '--no-install-recommends', ...packages], { env });
}
