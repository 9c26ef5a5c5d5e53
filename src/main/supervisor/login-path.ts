import { spawn } from 'node:child_process';
import { userInfo } from 'node:os';
import { delimiter } from 'node:path';
import type { Diagnosis } from '../../model/agents.ts';
import { sendSignal } from './process-tree.ts';

export interface LoginPath {
  path: string;
  /** Why `path` is only the one that the app was started with. */
  problem?: Diagnosis;
}

const deadlineMs = 4000;
const barePath = '/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin';
const fence = '__conclave_path__';

/**
 * The PATH that the user's terminal has. An app opened from the desktop inherits a bare one, without the
 * Python or npm that their profile adds. Never rejects, and ends a profile that hangs.
 */
export async function readLoginPath(signal: AbortSignal): Promise<LoginPath> {
  const own = process.env.PATH ?? '';
  if (process.platform === 'win32') return { path: own };
  const shell = process.env.SHELL || accountShell();
  try {
    const login = (await askShell(shell, signal)).split(delimiter);
    // What only we have at the front was put there on purpose, by an activated environment for one.
    const folders = own.split(delimiter);
    const front = folders.slice(
      0,
      Math.max(
        0,
        folders.findIndex((folder) => login.includes(folder)),
      ),
    );
    return { path: [...new Set([...front, ...login, ...folders])].filter(Boolean).join(delimiter) };
  } catch (error) {
    const problem: Diagnosis = {
      subject: 'Login shell',
      level: 'warning',
      message: `${shell} ${(error as Error).message}, so agents may miss programs that your terminal finds.`,
      hint: 'Look in your shell profile for a command that waits or fails, then reopen Conclave.',
    };
    return { path: own, problem };
  }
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
