import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import which from 'which';
import { ConclaveError } from '../../base/errors.ts';
import { pythonVariable } from '../../model/agents/reports.ts';

export interface Interpreter {
  /** The real program, past any shim such as pyenv's. */
  path: string;
  version: string;
}

const oldestMinor = 9;
const commands = [
  ...(process.platform === 'win32' ? ['py', 'python'] : ['python3', 'python']),
  ...[14, 13, 12, 11, 10, 9].map((minor) => `python3.${minor}`),
];
// Python 2 can run this too. Code points keep a path clear of the console's encoding, and importing json would double the time.
const probe = 'import sys; print([[ord(c) for c in sys.executable], list(sys.version_info[:3])])';

const installHints: Partial<Record<NodeJS.Platform, string>> = {
  darwin: 'from python.org, or with `brew install python`',
  win32: 'from python.org, or with `winget install Python.Python.3.13`',
};

/** The first Python that is new enough. */
export async function findPython(env: NodeJS.ProcessEnv = process.env, cwd?: string): Promise<Interpreter> {
  const named = env[pythonVariable];
  const programs = named ? [named] : commands.flatMap((command) => onPath(command, env));
  let tooOld: string | undefined;
  for (const program of programs) {
    const found = await askOnce(program, env, cwd);
    if (!found) continue;
    const [path, [major, minor, patch]] = found;
    const version = `${major}.${minor}.${patch}`;
    if (major === 3 && minor >= oldestMinor) return { path, version };
    tooOld ??= `${program} is ${version}`;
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

function onPath(command: string, env: NodeJS.ProcessEnv): readonly string[] {
  const path = env.PATH ?? env.Path;
  return (path && which.sync(command, { path, all: true, nothrow: true })) || [];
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
