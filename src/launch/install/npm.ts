import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import which from 'which';
import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { readBytes, readJson, readText, writeAtomically } from '../../base/node/files.ts';
import type { Env } from '../environment.ts';
import type { Command } from '../executor/terminal-process.ts';

const lockFiles = { 'pnpm-lock.yaml': 'pnpm', 'yarn.lock': 'yarn', 'package-lock.json': 'npm' };
const maxLockBytes = 64 * 1024 * 1024;

const stampFile = (folder: string) => join(folder, 'node_modules', '.conclave-installed');

/** The command that installs what the folder's `package.json` names; undefined when there is nothing to do. */
export function packageInstall(folder: string, env: Env): Command | undefined {
  const file = join(folder, 'package.json');
  if (!existsSync(file)) return undefined;
  const wanted = dependencies(file);
  if (Object.keys(wanted).length === 0) return undefined;
  if (existsSync(stampFile(folder)) && readText(stampFile(folder)) === digest(folder)) return undefined;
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

  const path = [env.PATH, dirname(process.execPath)].join(delimiter);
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
  return { file: tool, args: ['install'], cwd: folder, env: { ...env, ...quiet, PATH: path } };
}

export function installError(folder: string, { message }: ErrorInfo): ConclaveError {
  return new ConclaveError('install_failed', `Its packages could not be installed: ${message}`, {
    where: { file: join(folder, 'package.json') },
    hint: 'Check their names and versions, and the network. The terminal has the details.',
  });
}

export function markInstalled(folder: string): void {
  writeAtomically(stampFile(folder), digest(folder));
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
