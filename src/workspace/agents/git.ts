import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ConclaveError, systemCode } from '../../base/errors.ts';

const cloneMs = 5 * 60_000;

export interface GitOptions {
  /** The environment that git runs in. */
  env?: NodeJS.ProcessEnv;
  /** Cancels the import, which then adds no agent. */
  signal?: AbortSignal;
}

/** Clones `url` under `staging`, and gives the folder. Errors call it `origin`, which has no password. */
export async function clone(url: string, origin: string, staging: string, git: GitOptions) {
  const repository =
    url
      .replace(/(?:\/?\.git)?\/*$/, '')
      .split(/[/:]/)
      .at(-1) ?? '';
  const target = join(staging, 'clone', repository.replace(/[^\p{L}\p{N}_-]/gu, '_') || 'repository');
  try {
    await runGit(['clone', '--quiet', '--depth=1', '--', url, target], git);
    return target;
  } catch (cause) {
    git.signal?.throwIfAborted();
    if (systemCode(cause) === 'ENOENT') {
      throw new ConclaveError('no_git', 'git was not found.', {
        hint: 'Install it, or import a folder instead.',
      });
    }
    const said =
      /^fatal: (.*)/m.exec((cause as { stderr?: string }).stderr ?? '')?.[1] ?? 'git did not finish';
    throw new ConclaveError(
      'clone_failed',
      `${origin} could not be cloned: ${said.replaceAll(url, origin)}`,
      {
        hint: 'Check the URL, and that `git clone` works on it without a password prompt.',
      },
    );
  }
}

/** Resolves once git has succeeded. A failure carries what it printed as `stderr`. */
async function runGit(args: string[], { env = process.env, signal }: GitOptions): Promise<void> {
  signal?.throwIfAborted();
  // A helper of git's does the download and outlives git, so a cancel must reach their whole process group.
  // Without a signal git stays in our group, where a terminal's Ctrl+C reaches it.
  const detached = signal !== undefined && process.platform !== 'win32';
  const child = spawn('git', args, {
    // No one could answer a prompt for a password.
    env: { GIT_SSH_COMMAND: 'ssh -o BatchMode=yes', ...env, GIT_TERMINAL_PROMPT: '0' },
    stdio: ['ignore', 'ignore', 'pipe'],
    detached,
  });
  const ended = once(child, 'exit');
  const printed = text(child.stderr);
  const kill = () => child.pid && process.kill(detached ? -child.pid : child.pid, 'SIGKILL');
  const deadline = setTimeout(kill, cloneMs);
  signal?.addEventListener('abort', kill);
  const [code] = await ended.finally(() => {
    clearTimeout(deadline);
    signal?.removeEventListener('abort', kill);
  });
  if (code !== 0)
    throw Object.assign(new Error('git failed'), { stderr: code === null ? '' : await printed });
}
