import { spawn } from 'node:child_process';
import { userInfo } from 'node:os';
import { delimiter } from 'node:path';
import { Listeners } from '../base/node/feed.ts';
import type { Diagnosis } from '../model/agents/agent.ts';
import { inheritedVariables, type Variables } from './environment.ts';
import { sendSignal } from './executor/process-tree.ts';

const patienceMs = 4000;
const deadlineMs = 60_000;
const barePath = '/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin';
const fence = '__conclave_path__';

interface LoginPath {
  path: string;
}

type LoginProblem = Pick<Diagnosis, 'message' | 'hint'>;

/** The PATH that the user's terminal has, for a host that was opened from the desktop and has a bare one. */
export class LoginShell {
  /** Emits why agents may miss programs, and undefined once that is over. */
  readonly problems = new Listeners<[LoginProblem | undefined]>();
  readonly #closing = new AbortController();
  #asking?: Promise<LoginPath>;

  /** The environment that agents inherit. The shell is asked once, since a brief command has no use for it. */
  async inherited(): Promise<Variables> {
    this.#asking ??= readLoginPath(this.#closing.signal, (problem) => this.problems.emit(problem));
    return inheritedVariables((await this.#asking).path);
  }

  close(): void {
    this.#closing.abort();
  }
}

/**
 * Adds the folders that the user's shell profile puts on the PATH, such as those of Python or npm.
 * Never rejects, and waits only a few seconds: the answer of a slower
 * profile is put into the result when it comes. `report` gets the problem, and undefined once that is over.
 */
async function readLoginPath(
  signal: AbortSignal,
  report: (problem: LoginProblem | undefined) => void,
): Promise<LoginPath> {
  const result = { path: process.env.PATH ?? '' };
  if (process.platform === 'win32' || signal.aborted) return result;
  const shell = process.env.SHELL || accountShell();
  const done = Promise.withResolvers<void>();
  const complain = (reason: string) => {
    report({
      message: `${shell} ${reason}, so agents may miss programs that your terminal finds.`,
      hint: 'Look in your shell profile for a command that waits or fails, then reopen Conclave.',
    });
    done.resolve();
  };
  const timer = setTimeout(complain, patienceMs, `did not start within ${patienceMs / 1000} seconds`);
  void askShell(shell, signal)
    .finally(() => clearTimeout(timer))
    .then(
      (login) => {
        result.path = mergePaths(result.path.split(delimiter), login.split(delimiter)).join(delimiter);
        report(undefined);
        done.resolve();
      },
      (error: Error) => complain(error.message),
    );
  await done.promise;
  return result;
}

/**
 * What only we have was put there on purpose, by an activated environment or a version manager. So it stays
 * ahead of all that it was ahead of, and what led our PATH leads the result.
 */
export function mergePaths(own: string[], login: string[]): string[] {
  const firstShared = own.findIndex((folder) => login.includes(folder));
  const merged = own.reduceRight((folders, folder, at) => {
    if (folders.includes(folder)) return folders;
    const next = at < firstShared ? 0 : folders.findIndex((other) => own.includes(other, at));
    return folders.toSpliced(next === -1 ? folders.length : next, 0, folder);
  }, login);
  return [...new Set(merged)].filter(Boolean);
}

function accountShell(): string {
  try {
    return userInfo().shell || '/bin/sh';
  } catch {
    // A container may run as a user with no account.
    return '/bin/sh';
  }
}

async function askShell(shell: string, signal: AbortSignal): Promise<string> {
  // Detached: an interactive shell would take over our terminal, and its own group can be ended whole.
  const child = spawn(shell, ['-ilc', `echo ${fence}; printenv PATH; echo ${fence}`], {
    detached: true,
    env: { ...process.env, PATH: barePath },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const answer = Promise.withResolvers<string>();
  const giveUp = () => {
    const { pid } = child;
    // Not SIGKILL at once: a version manager that dies in mid-step leaves a lock that stalls every later shell.
    if (pid) {
      sendSignal(-pid, 'SIGHUP');
      setTimeout(sendSignal, 250, -pid, 'SIGKILL');
    }
    answer.reject(new Error(`did not start within ${deadlineMs / 1000} seconds`));
  };
  const timer = setTimeout(giveUp, deadlineMs);
  signal.addEventListener('abort', giveUp);

  let output = '';
  child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
    output = (output + chunk).slice(-65_536);
    const [, path, rest] = output.split(fence);
    if (path && rest !== undefined) answer.resolve(path.trim());
  });
  child.on('error', (error) => answer.reject(new Error(`could not be started (${error.message})`)));
  child.on('close', () => answer.reject(new Error('ended without giving its PATH')));
  try {
    return await answer.promise;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
    child.stdout.destroy();
  }
}
