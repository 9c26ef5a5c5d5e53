import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ConclaveError } from '../../base/errors.ts';
import { findPrograms } from '../../base/node/programs.ts';
import { pythonVariable } from '../../model/agents/reports.ts';
import type { PythonNeeds } from '../../workspace/projects/python-needs.ts';

export interface Interpreter {
  /** The real program, past any shim such as pyenv's. */
  path: string;
  version: string;
}

const oldestMinor = 9;
const minors = [15, 14, 13, 12, 11, 10, 9];
const commands = [
  ...(process.platform === 'win32' ? ['py', 'python'] : ['python3', 'python']),
  ...minors.map((minor) => `python3.${minor}`),
];
// Python 2 can run this too. Code points keep a path clear of the console's encoding, and importing json would double the time.
const probe = 'import sys; print([[ord(c) for c in sys.executable], list(sys.version_info[:3])])';

const installHints: Partial<Record<NodeJS.Platform, string>> = {
  darwin: 'from python.org, or with `brew install python`',
  win32: 'from python.org, or with `winget install Python.Python.3.13`',
};

/** The first Python that is new enough, and that the project accepts. The version that it prefers comes first. */
export async function findPython(
  env: NodeJS.ProcessEnv = process.env,
  cwd?: string,
  { range, file, preferred }: PythonNeeds['python'] = {},
): Promise<Interpreter> {
  const named = env[pythonVariable];
  const accepts = range ? await acceptsVersions(range, file) : () => true;
  let tooOld: string | undefined;
  const refused = new Set<string>();
  for (const program of named ? [named] : candidates(env, preferred, range !== undefined)) {
    const found = await askOnce(program, env, cwd);
    if (!found) continue;
    const [path, [major, minor, patch]] = found;
    const version = `${major}.${minor}.${patch}`;
    if (major !== 3 || minor < oldestMinor) tooOld ??= `${program} is ${version}`;
    else if (accepts(version)) return { path, version };
    else refused.add(version);
  }
  if (refused.size > 0) {
    const have = `${named ? `${named} is` : 'this machine has only'} ${[...refused].join(', ')}`;
    throw new ConclaveError('no_python', `This project needs Python ${range}, and ${have}.`, {
      where: file ? { file } : undefined,
      hint: 'Install one that fits, from python.org or with `uv python install`, or name it as "python" in agent.json.',
      domain: 'config',
      retry: 'after_user_action',
    });
  }
  const reason = tooOld ?? (named ? `${named} does not run` : 'none was found');
  const where = installHints[process.platform] ?? 'with its venv module (`apt install python3 python3-venv`)';
  throw new ConclaveError('no_python', `This needs Python 3.${oldestMinor} or later, and ${reason}.`, {
    hint: named
      ? `Correct "python" in agent.json, or ${pythonVariable}.`
      : `Install it ${where}. TypeScript agents run without it.`,
    domain: 'config',
    retry: 'after_user_action',
  });
}

/** Those on the PATH. For a project that is particular, also those that pyenv and uv keep off it. */
function* candidates(
  env: NodeJS.ProcessEnv,
  preferred: string | undefined,
  hasRange: boolean,
): Generator<string> {
  const managed = (version: string) =>
    [
      join(env.PYENV_ROOT ?? join(homedir(), '.pyenv'), 'versions', `${version}.*`, 'bin', 'python'),
      join(
        env.UV_PYTHON_INSTALL_DIR ?? join(homedir(), '.local/share/uv/python'),
        `cpython-${version}.*`,
        'bin',
        'python',
      ),
    ].flatMap((pattern) => fs.globSync(pattern));
  if (preferred) yield* [...onPath(`python${preferred}`, env), ...managed(preferred)];
  for (const command of commands) yield* onPath(command, env);
  for (const minor of hasRange ? minors : []) yield* managed(`3.${minor}`);
}

async function acceptsVersions(range: string, file?: string): Promise<(version: string) => boolean> {
  const { satisfies, validRange } = await import('@renovatebot/pep440');
  // Poetry also writes `^3.10`, `~3.10`, `3.10.*` and alternatives.
  const alternatives = range.split('||').map((each) =>
    each
      .trim()
      .replace(/^\*$/, '>=3')
      .replace(/(?<=[\d*]) +(?=[<>=!])/g, ',')
      .replace(/\^ *(\d+)([\d.]*)/, '>=$1$2,==$1.*')
      .replace(/~ *(\d+\.\d+)([\d.]*)/, '>=$1$2,==$1.*')
      .replace(/^\d+\.\d+$/, '$&.*')
      .replace(/^\d/, '==$&'),
  );
  if (alternatives.every(validRange))
    return (version) => alternatives.some((each) => satisfies(version, each));
  throw new ConclaveError('bad_python_range', `"${range}" is not a range of Python's versions.`, {
    where: file ? { file } : undefined,
    hint: 'Write it as in ">=3.10".',
  });
}

export function findUv(env: NodeJS.ProcessEnv = process.env): string | undefined {
  return onPath('uv', env)[0];
}

/** Whether its pip can install into another environment, which began with 22.3. */
export function hasModernPip({ path }: Interpreter): Promise<boolean> {
  const check = 'import pip; assert [int(n) for n in pip.__version__.split(".")[:2]] >= [22, 3]';
  return promisify(execFile)(path, ['-Ic', check], { windowsHide: true }).then(
    () => true,
    () => false,
  );
}

export function onPath(command: string, env: NodeJS.ProcessEnv): readonly string[] {
  return findPrograms(command, env.PATH ?? env.Path ?? '');
}

type Answer = [path: string, version: [number, number, number]];

const asking = new Map<string, Promise<Answer | undefined>>();

/** Instances that start together share one answer. None is kept, since a shim may name another Python next time. */
function askOnce(program: string, env: NodeJS.ProcessEnv, cwd?: string): Promise<Answer | undefined> {
  const key = JSON.stringify([program, env, cwd]);
  const answer = asking.get(key) ?? ask(program, env, cwd).finally(() => asking.delete(key));
  asking.set(key, answer);
  return answer;
}

async function ask(program: string, env: NodeJS.ProcessEnv, cwd?: string): Promise<Answer | undefined> {
  try {
    const options = { env, cwd, timeout: 30_000, windowsHide: true };
    const { stdout } = await promisify(execFile)(program, ['-Sc', probe], options);
    const [path, version] = JSON.parse(stdout);
    return [String.fromCodePoint(...path), version];
  } catch {
    // A stub, such as the one that Windows ships, or a shim with nothing behind it.
    return undefined;
  }
}
