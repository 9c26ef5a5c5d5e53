import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { sharedFolder } from './environments.ts';
import { type InstallOptions, runInstaller } from './installer.ts';
import { findUv, hasModernPip, type Interpreter } from './interpreter.ts';

/** Where a program is within an environment. */
export const venvProgram = (name: string): string =>
  process.platform === 'win32' ? join('Scripts', `${name}.exe`) : join('bin', name);

/** A virtual environment that is being filled. */
export class Venv {
  readonly home: string;
  readonly #cwd: string;
  readonly #options: InstallOptions;
  #install: string[] = [];

  /** Installers run in `cwd`, from which the paths in requirements start. */
  constructor(home: string, cwd: string, options: InstallOptions) {
    this.home = home;
    this.#cwd = cwd;
    this.#options = options;
  }

  get python(): string {
    return join(this.home, venvProgram('python'));
  }

  /** Makes it empty, with `uv` or else with Python's own tools. */
  async create(base: Interpreter, uv: string | undefined, flags: string[] = []): Promise<void> {
    // Giving an environment its own pip takes longer than most installs.
    const borrow = !uv && (await hasModernPip(base));
    const pip = borrow ? [base.path, '-Ium', 'pip', '--python', this.python] : [this.python, '-Ium', 'pip'];
    this.#install = uv
      ? [uv, 'pip', 'install', '--python', this.python]
      : [...pip, 'install', '--disable-pip-version-check', '--no-input', '--no-compile'];
    const make = uv
      ? [uv, 'venv', '--quiet', '--no-project', '--python', base.path]
      : [base.path, '-Im', 'venv', ...(borrow ? ['--without-pip'] : [])];
    const failure = await this.#failureOf([...make, ...flags, this.home]);
    if (!failure) return;
    throw new ConclaveError('no_venv', `Python could not make an environment: ${failure}`, {
      hint: "Install Python's venv module (`apt install python3-venv`), or uv.",
      retry: 'after_user_action',
    });
  }

  /** Installs the lines of a requirements file. A failure points at `source`. */
  async install(lines: string[], source?: string): Promise<void> {
    const names = lines
      .filter((line) => !/^-(?!e|-editable)/.test(line))
      .map((line) => line.replace(/\s+--.*/, ''));
    if (names.length === 0) return;
    const list = join(this.home, 'requirements.txt');
    // Without a byte-order mark, pip reads the file in the system's encoding.
    writeFileSync(list, `\ufeff${lines.join('\n')}\n`);
    this.#options.onStep(`Installing ${names.length > 6 ? `${names.length} packages` : names.join(', ')}`);
    await this.installFrom(list, source);
  }

  installFrom(file: string, source?: string): Promise<void> {
    return this.run([...this.#install, '-r', file], source);
  }

  /** Runs a package manager. Throws `install_failed`, with its reason. */
  async run(words: string[], source?: string, env = {}): Promise<void> {
    const failure = await this.#failureOf(words, env);
    if (!failure) return;
    throw new ConclaveError('install_failed', `The packages could not be installed: ${failure}`, {
      where: source ? { file: source } : undefined,
      hint: 'Check the names, the versions and the network, then start the agent again.',
      retry: 'after_user_action',
    });
  }

  async #failureOf(words: string[], env = {}): Promise<string | undefined> {
    const options = { ...this.#options, env: { ...this.#options.env, ...env } };
    const { exit, output } = await runInstaller(words, this.#cwd, options);
    if (exit.code === 0) return undefined;
    const last = output
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean)
      .slice(-20);
    const from = last.findLastIndex((line) => /^(?:error\b|×|The virtual environment|Because )/i.test(line));
    const reason = last
      .slice(from)
      .join(' ')
      .replace(/^(?:error:|×)\s*/i, '')
      .replace(/(?<=version solving failed).*/, '')
      .slice(0, 400);
    return `${reason.replace(/\.$/, '') || `${words[0]} ended with code ${exit.code}`}.`;
  }
}

/** The path of uv or Poetry, in an environment of its own, for a user who does not have it. */
export async function fetchTool(
  name: 'uv' | 'poetry',
  base: Interpreter,
  options: InstallOptions,
): Promise<string> {
  const fill = async (home: string) => {
    const venv = new Venv(home, options.workspace.data, options);
    await venv.create(base, findUv(options.env));
    await venv.install([name]);
  };
  return join(await sharedFolder(['tool', name, base], venvProgram(name), fill, options), venvProgram(name));
}
