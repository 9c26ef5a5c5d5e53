import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import which from 'which';
import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { readBytes, readJson, readText, writeAtomically } from '../../base/node/files.ts';
import { withLock } from '../../base/node/lock.ts';
import { explainExit } from '../executor/explain-exit.ts';
import { type InstallOptions, runInstaller } from './installer.ts';

const lockFiles = { 'pnpm-lock.yaml': 'pnpm', 'yarn.lock': 'yarn', 'package-lock.json': 'npm' };
const maxLockBytes = 64 * 1024 * 1024;

const stampFile = (folder: string) => join(folder, 'node_modules', '.conclave-installed');

/** Installs what the folder's `package.json` names, unless that has been done since it last changed. */
export async function installPackages(folder: string, options: InstallOptions): Promise<void> {
  const file = join(folder, 'package.json');
  const wanted = dependencies(file);
  const isInstalled = () => existsSync(stampFile(folder)) && readText(stampFile(folder)) === digest(folder);
  if (Object.keys(wanted).length === 0 || isInstalled()) return;
  if (typeof wanted.conclave === 'string' && !/[:/]/.test(wanted.conclave)) {
    throw new ConclaveError(
      'bad_dependency',
      'A registry package named "conclave" would be somebody else\'s.',
      {
        where: { file },
        hint: 'Remove it: agents import conclave without installing it.',
      },
    );
  }

  const path = [options.env.PATH, dirname(process.execPath)].join(delimiter);
  const find = (tool: string) => which.sync(tool, { path, nothrow: true });
  const locked = Object.entries(lockFiles).find(([name]) => existsSync(join(folder, name)))?.[1];
  const tool = (locked && find(locked)) || find('npm');
  if (!tool) {
    throw new ConclaveError('no_npm', 'This agent has packages to install, and npm was not found.', {
      where: { file },
      hint: 'Install Node.js, which includes npm.',
    });
  }
  const quiet = {
    npm_config_audit: 'false',
    npm_config_fund: 'false',
    npm_config_progress: 'false',
    npm_config_update_notifier: 'false',
  };

  async function install(program: string): Promise<void> {
    if (isInstalled()) return;
    const env = { ...options.env, ...quiet, PATH: path };
    const { exit, output } = await runInstaller([program, 'install'], folder, { ...options, env });
    if (exit.code === 0) return writeAtomically(stampFile(folder), digest(folder));
    const { message } = explainExit(exit, output);
    throw new ConclaveError('install_failed', `Its packages could not be installed: ${message}`, {
      where: { file },
      hint: 'Check their names and versions, and the network. The terminal has the details.',
    });
  }

  options.onStep('Installing the packages of package.json');
  // Instances of one agent share its folder, and may be started together.
  const lock = join(folder, 'node_modules', '.conclave-lock');
  await withLock(lock, () => install(tool), { signal: options.signal });
}

function dependencies(file: string): Record<string, unknown> {
  const manifest = readJson(file);
  if (!isRecord(manifest)) return {};
  const lists = [manifest.dependencies, manifest.devDependencies, manifest.optionalDependencies];
  return Object.assign({}, ...lists.filter(isRecord));
}

function digest(folder: string): string {
  const hash = createHash('sha256');
  for (const name of ['package.json', ...Object.keys(lockFiles)]) {
    if (existsSync(join(folder, name))) hash.update(readBytes(join(folder, name), maxLockBytes));
  }
  return hash.digest('hex');
}
