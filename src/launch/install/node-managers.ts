import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { findProgram } from '../../base/node/programs.ts';
import { lockFiles } from '../../model/agents/projects.ts';
import { codeOf, readJsonManifest, strings } from '../../workspace/projects/manifests.ts';
import { explainExit } from '../executor/explain-exit.ts';
import { sharedFolder } from './environments.ts';
import { type InstallOptions, runInstaller } from './installer.ts';

/** The package manager that a project is made for. */
export interface NodeManager {
  name: (typeof lockFiles)[keyof typeof lockFiles];
  /** The path of its executable. */
  program: string;
  /** The arguments that install from the lock file, and neither write nor change one. */
  install: string[];
  /** The PATH on which it, and Node, are found. */
  path: string;
}

export const quietNpm = {
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_progress: 'false',
  npm_config_update_notifier: 'false',
};

/** Finds the manager of the project whose lock file is in `folder`, and fetches it if the user does not have it. */
export async function findManager(folder: string, options: InstallOptions): Promise<NodeManager> {
  const { name, install, release } = wantedManager(folder);
  const path = [options.env.PATH, dirname(process.execPath)].join(delimiter);
  const find = (tool: string, within = path) => findProgram(tool, within);
  // The `yarn` on a PATH is most often version 1, which cannot read a later one's lock file.
  const own = !release.startsWith('@yarnpkg') && find(name);
  if (own) return { name, program: own, install, path };
  const npm = find('npm');
  if (!npm) {
    throw new ConclaveError('no_npm', 'This agent needs npm, which was not found.', {
      where: { file: join(folder, 'package.json') },
      hint: 'Install Node.js, which includes npm.',
    });
  }

  const fill = async (home: string) => {
    options.onStep(`Fetching ${name}`);
    const env = { ...options.env, ...quietNpm, PATH: path };
    await runManager([npm, 'install', '--no-save', '--prefix', home, release], home, { ...options, env });
  };
  const programs = join('node_modules', '.bin');
  const bin = join(await sharedFolder(['tool', release], join(programs, name), fill, options), programs);
  return { name, program: find(name, bin) ?? name, install, path: [bin, path].join(delimiter) };
}

function wantedManager(folder: string): Pick<NodeManager, 'name' | 'install'> & { release: string } {
  const [declared = ''] = strings(readJsonManifest(folder, 'package.json').packageManager);
  const [, named, pinned] = /^(npm|pnpm|yarn|bun)@(\d+\.\d+\.\d+)/.exec(declared) ?? [];
  const locks = Object.entries(lockFiles).filter(([file]) => existsSync(join(folder, file)));
  const implied = existsSync(join(folder, 'pnpm-workspace.yaml')) ? 'pnpm' : 'npm';
  const name = (named as NodeManager['name'] | undefined) ?? locks[0]?.[1] ?? implied;
  const [lock] = locks.find(([, owner]) => owner === name) ?? [];
  const text = lock ? codeOf(join(folder, lock)) : '';
  if (name === 'pnpm') {
    const major = { 5: 7, 6: 8 }[/^lockfileVersion: '?(\d)/.exec(text)?.[1] ?? ''] ?? 10;
    return {
      name,
      install: ['install', lock ? '--frozen-lockfile' : '--no-lockfile'],
      release: `pnpm@${pinned ?? major}`,
    };
  }
  if (name !== 'yarn')
    return { name, install: ['install', '--no-save'], release: `${name}@${pinned ?? 'latest'}` };
  if (pinned ? pinned.startsWith('1.') : !/^__metadata:/m.test(text))
    return { name, install: ['install', '--pure-lockfile', '--non-interactive'], release: 'yarn@1' };
  return {
    name,
    install: ['install', ...(lock ? ['--immutable'] : [])],
    release: `@yarnpkg/cli-dist@${pinned ?? 4}`,
  };
}

/** The codes with which pnpm and Yarn refuse to change a lock file. Their last lines do not say so. */
const STALE_LOCK = /\b(?:ERR_PNPM_OUTDATED_LOCKFILE|YN0028)\b/;

/** Throws `install_failed`, with the manager's own reason. */
export async function runManager(
  words: string[],
  folder: string,
  options: InstallOptions,
  failed = 'Its packages could not be installed',
): Promise<void> {
  const { exit, output } = await runInstaller(words, folder, options);
  if (exit.code === 0) return;
  const file = join(folder, 'package.json');
  if (STALE_LOCK.test(output)) {
    throw new ConclaveError('install_failed', `${failed}: its lock file does not match package.json.`, {
      where: { file },
      hint: "Run its package manager's install in the project, which brings the lock file up to date.",
    });
  }
  throw new ConclaveError('install_failed', `${failed}: ${explainExit(exit, output).message}`, {
    where: existsSync(file) ? { file } : undefined,
    hint: 'The terminal has the details.',
  });
}
