import { createHash, hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { readBytes, readText, writeAtomically } from '../../base/node/files.ts';
import { withLock } from '../../base/node/lock.ts';
import { lockFiles } from '../../model/agents/projects.ts';
import { MAX_LOCK_BYTES, monorepoOf, readJsonManifest, tableAt } from '../../workspace/projects/manifests.ts';
import { lockPath, prepareWorkspace } from '../../workspace/workspace.ts';
import type { InstallOptions } from './installer.ts';
import { findManager, quietNpm, runManager } from './node-managers.ts';

/**
 * Installs what the folder's `package.json` names, unless that has been done since it last changed. A member of a
 * monorepo is installed from the monorepo's folder.
 */
export async function installPackages(folder: string, options: InstallOptions): Promise<void> {
  const root = monorepoOf(folder, 'node');
  const wanted = { ...nodeDependencies(root), ...nodeDependencies(folder) };
  const stamp = stampIn(folder);
  const isInstalled = () =>
    existsSync(stamp) && existsSync(join(root, 'node_modules')) && readText(stamp) === digest([root, folder]);
  if (Object.keys(wanted).length === 0 || isInstalled()) return;
  if (typeof wanted.conclave === 'string' && !/[:/]/.test(wanted.conclave)) {
    throw new ConclaveError(
      'bad_dependency',
      'A registry package named "conclave" would be somebody else\'s.',
      {
        where: { file: join(folder, 'package.json') },
        hint: 'Remove it: agents import conclave without installing it.',
      },
    );
  }

  const { name, program, install, path } = await findManager(root, options);
  const [lock = 'package.json'] =
    Object.entries(lockFiles).find(([file, owner]) => owner === name && existsSync(join(root, file))) ?? [];
  options.onStep(`Installing the packages of ${lock}`);
  async function installOnce(): Promise<void> {
    if (isInstalled()) return;
    // Without CI, pnpm asks before it replaces packages. In production, npm would leave out tools such as tsx.
    const settings = { ...quietNpm, CI: '1', NODE_ENV: 'development', YARN_ENABLE_TELEMETRY: '0' };
    await runManager([program, ...install], root, {
      ...options,
      env: { ...options.env, ...settings, PATH: path },
    });
    writeAtomically(stamp, digest([root, folder]));
  }
  // Instances of one agent, and the members of a monorepo, share the folder and may be started together.
  prepareWorkspace(options.workspace);
  const lockName = `packages-${hash('sha256', root).slice(0, 16)}`;
  await withLock(lockPath(options.workspace, lockName), installOnce, { signal: options.signal });
}

const stampIn = (folder: string) => join(folder, 'node_modules', '.conclave-installed');

/** Whether the packages that are installed in `folder` are just those that `copy` asks for. */
export const hasPackagesFor = (folder: string, copy: string): boolean =>
  existsSync(stampIn(folder)) && readText(stampIn(folder)) === digest([copy]);

/** The words that run one of the project's scripts, after its `build` script if asked, and the PATH that they need. */
export async function prepareScript(
  { folder, script, builds }: { folder: string; script: string; builds: boolean },
  options: InstallOptions,
): Promise<{ words: string[]; path: string }> {
  const { name, program, path } = await findManager(monorepoOf(folder, 'node'), options);
  if (builds) {
    options.onStep('Running its build script');
    const env = { ...options.env, ...quietNpm, PATH: path };
    await runManager([program, 'run', 'build'], folder, { ...options, env }, 'Its build script failed');
  }
  // A manager's own report of a failure would follow the program's, and be taken for the cause.
  const run = { npm: ['run', '--silent', script, '--'], pnpm: ['--silent', 'run', script] }[name as string];
  return { words: [program, ...(run ?? ['run', script])], path };
}

function nodeDependencies(folder: string): Record<string, unknown> {
  const manifest = readJsonManifest(folder, 'package.json');
  const lists = ['dependencies', 'devDependencies', 'optionalDependencies'];
  return Object.assign({}, ...lists.map((list) => tableAt(manifest, list)));
}

function digest(folders: string[]): string {
  const sum = createHash('sha256');
  for (const folder of new Set(folders)) {
    const files = ['package.json', ...Object.keys(lockFiles)].map((name) => join(folder, name));
    for (const file of files.filter(existsSync)) sum.update(readBytes(file, MAX_LOCK_BYTES));
  }
  return sum.digest('hex');
}
