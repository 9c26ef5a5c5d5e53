import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { withLock } from '../../base/node/lock.ts';
import { requirementsOf } from '../../workspace/agents/requirements.ts';
import { prepareWorkspace } from '../../workspace/workspace.ts';
import { type InstallOptions, runInstaller } from './installer.ts';
import { findPython, findUv, hasModernPip, type Interpreter } from './interpreter.ts';

export interface EnvironmentOptions extends InstallOptions {
  /** Packages to hold beyond what the folder asks for. */
  extra?: string[];
}

const localPath = /^(?:-e|--editable|-f|--find-links|[./\\])|file:|\.whl$/;

/**
 * The interpreter that runs the agent in `folder`. Agents with the same requirements share one environment,
 * which is made once and never changed; an agent with none runs on the machine's own Python.
 */
export async function prepareEnvironment(folder: string, options: EnvironmentOptions): Promise<string> {
  const requirements = requirementsOf(folder, options.extra);
  const python = await findPython(options.env, folder);
  if (requirements.length === 0) return python.path;

  const { workspace, signal } = options;
  const key = [python, requirements.toSorted(), requirements.some((line) => localPath.test(line)) && folder];
  const digest = createHash('sha256').update(JSON.stringify(key)).digest('hex').slice(0, 16);
  const home = join(workspace.data, 'environments', digest);
  const program = join(home, process.platform === 'win32' ? 'Scripts/python.exe' : 'bin/python');
  const stamp = join(home, 'ready');
  const isReady = () => existsSync(stamp) && existsSync(program);
  if (isReady()) return program;

  prepareWorkspace(workspace);
  const onWait = () => options.onStep('Waiting for another agent that installs the same packages');
  const install = async () => {
    if (isReady()) return;
    // What an interrupted install left cannot be trusted.
    rmSync(home, { recursive: true, force: true });
    mkdirSync(home, { recursive: true });
    try {
      await build({ folder, home, program, python, requirements }, options);
      writeFileSync(stamp, '');
    } catch (error) {
      rmSync(home, { recursive: true, force: true });
      throw error;
    }
  };
  await withLock(join(workspace.data, 'locks', `environment-${digest}`), install, { onWait, signal });
  return program;
}

interface Build {
  folder: string;
  home: string;
  program: string;
  python: Interpreter;
  requirements: string[];
}

/** The commands that make an empty environment and install into it, with the fastest tool at hand. */
async function toolsFor({ home, program, python }: Build, env: NodeJS.ProcessEnv) {
  const uv = findUv(env);
  if (uv) {
    return {
      make: [uv, 'venv', '--quiet', '--no-project', '--python', python.path, home],
      install: [uv, 'pip', 'install', '--python', program],
    };
  }
  // Giving an environment its own pip takes longer than most installs.
  const borrow = await hasModernPip(python);
  const pip = borrow ? [python.path, '-Ium', 'pip', '--python', program] : [program, '-Ium', 'pip'];
  return {
    make: [python.path, '-Im', 'venv', ...(borrow ? ['--without-pip'] : []), home],
    install: [...pip, 'install', '--disable-pip-version-check', '--no-input', '--no-compile'],
  };
}

async function build(plan: Build, options: EnvironmentOptions) {
  const { folder, home, python, requirements } = plan;
  options.onStep(`Making an environment with Python ${python.version}`);
  const { make, install } = await toolsFor(plan, options.env);
  const unmade = await run(make, folder, options);
  if (unmade) {
    throw new ConclaveError('no_venv', `Python could not make an environment: ${unmade}`, {
      hint: "Install Python's venv module (`apt install python3-venv`), or uv.",
      retry: 'after_user_action',
    });
  }

  const list = join(home, 'requirements.txt');
  // Without a byte-order mark, pip reads the file in the system's encoding.
  writeFileSync(list, `\ufeff${requirements.join('\n')}\n`);
  options.onStep(`Installing ${requirements.filter((line) => !line.startsWith('-')).join(', ')}`);
  const failure = await run([...install, '-r', list], folder, options);
  if (failure) {
    const file = join(folder, 'requirements.txt');
    throw new ConclaveError('install_failed', `The packages could not be installed: ${failure}`, {
      where: existsSync(file) ? { file } : undefined,
      hint: 'Check the names, the versions and the network, then start the agent again.',
      retry: 'after_user_action',
    });
  }
}

/** Resolves with the reason when the tool fails. */
async function run(words: string[], cwd: string, options: InstallOptions): Promise<string | undefined> {
  const { exit, output } = await runInstaller(words, cwd, options);
  if (exit.code === 0) return undefined;
  const last = output
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean)
    .slice(-20);
  const from = last.findLastIndex((line) => /^(?:error\b|×|The virtual environment)/i.test(line));
  const reason = last
    .slice(from)
    .join(' ')
    .replace(/^(?:error:|×)\s*/i, '')
    .slice(0, 400);
  return `${reason.replace(/\.$/, '') || `${words[0]} ended with code ${exit.code}`}.`;
}
