// Everything in this folder runs before any package is installed, and on Node 20.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const isWindows = process.platform === 'win32';
export const isRoot = process.getuid?.() === 0;

/** A checkout is bundled from its source; an installed copy has only the build. */
export const isCheckout = existsSync(join(root, 'src')) && !root.includes(`${sep}node_modules${sep}`);

/** A failure whose message is all that the user needs. */
export class SetupError extends Error {}

export function announce(line) {
  process.stderr.write(`conclave: ${line}\n`);
}

export function cachePath(...parts) {
  const base =
    process.env.XDG_CACHE_HOME || (isWindows && process.env.LOCALAPPDATA) || join(homedir(), '.cache');
  return join(base, 'conclave', ...parts);
}

export function which(name) {
  const endings = isWindows ? ['.exe', '.cmd'] : [''];
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.flatMap((folder) => endings.map((ending) => join(folder, name + ending))).find(existsSync);
}

/** Runs a step quietly and returns what it printed. Standard output may be carrying a protocol. */
export function runStep(command, args, options = {}) {
  const shell = isWindows && command === 'npm';
  const result = spawnSync(command, args, {
    cwd: root,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
    shell,
    ...options,
  });
  if (result.status === 0) return result.stdout;
  const output = result.error?.message ?? `${result.stdout}${result.stderr}`.trim().slice(-4000);
  throw new SetupError(`\`${[command, ...args].join(' ')}\` failed:\n${output}`);
}

/** Fills `folder` whole or not at all, so that an interrupted set-up is never taken for a finished one. */
export function createFolder(folder, fill) {
  const draft = `${folder}.${process.pid}.tmp`;
  mkdirSync(dirname(folder), { recursive: true });
  try {
    fill(draft);
    renameSync(draft, folder);
  } catch (error) {
    // Another set-up may have filled it meanwhile.
    if (!existsSync(folder)) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** Does `work` unless `file` says that it was last finished for this same `key`. */
export function unlessDone(file, key, work) {
  if (existsSync(file) && readFileSync(file, 'utf8') === key) return;
  rmSync(file, { force: true });
  work();
  writeFileSync(file, key);
}

export function readProjectJson(...parts) {
  return JSON.parse(readFileSync(join(root, ...parts), 'utf8'));
}

/** The script behind one of a package's commands, to be run by this Node on any system. */
export function binOf(name, command = name) {
  const { bin } = readProjectJson('node_modules', name, 'package.json');
  return join(root, 'node_modules', name, typeof bin === 'string' ? bin : bin[command]);
}
