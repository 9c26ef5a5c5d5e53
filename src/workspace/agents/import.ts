import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, realpathSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, resolve, sep } from 'node:path';
import { text } from 'node:stream/consumers';
import { ConclaveError, errorInfo, systemCode } from '../../base/errors.ts';
import type { ImportReport } from '../../model/agents/edits.ts';
import { whileLocked } from '../shared-file.ts';
import type { Workspace } from '../workspace.ts';
import {
  agentName,
  findAgentFolders,
  isFolder,
  isGenerated,
  newAgentPath,
  readAgentFolder,
} from './folders.ts';
import { moveFolder, withStaging } from './staging.ts';
import { markUntrusted } from './trust.ts';

const cloneMs = 5 * 60_000;

const isGitUrl = (source: string): boolean =>
  /^(?:(?:https?|ssh|git|file):\/\/|[\w.-]+@[\w.-]+:)/.test(source);

export interface ImportRequest {
  /** A folder or a git URL. */
  source: string;
  /** For a source with one agent, this is its new name. For a source with several, it picks one. */
  name?: string;
}

export interface GitOptions {
  /** The environment that git runs in. */
  env?: NodeJS.ProcessEnv;
  /** Cancels the import, which then adds no agent. */
  signal?: AbortSignal;
}

type Skipped = ImportReport['skipped'];

/**
 * Copies agents into the workspace, untrusted, and returns their names. None of their code is run. Of several,
 * those whose names are taken are left out; it fails only when none can be added.
 */
export function importAgents(
  workspace: Workspace,
  { source, name }: ImportRequest,
  git: GitOptions = {},
): Promise<{ imported: string[]; skipped: Skipped }> {
  return withStaging(workspace, async (staging) => {
    // A URL may hold a password, which must not be written into the folder.
    const origin = source.replace(/(?<=^https?:\/\/)[^/]*@/, '');
    const root = isGitUrl(source)
      ? await clone(source, origin, staging, git)
      : localFolder(workspace, source);
    const { found, skipped } = withFreeNames(workspace, chooseAgents(root, origin, name));
    const drafts = found.map((each, index) => ({ ...each, draft: join(staging, `agent-${index}`) }));
    for (const { path, draft } of drafts) {
      const from = realpathSync(path);
      if ((realpathSync(staging) + sep).startsWith(from + sep)) {
        throw new ConclaveError('bad_source', 'This folder holds the workspace itself.', {
          where: { file: path },
        });
      }
      const filter = (file: string) => file === from || !isGenerated(basename(file));
      await cp(from, draft, { recursive: true, verbatimSymlinks: true, filter });
      markUntrusted(draft, origin);
    }
    git.signal?.throwIfAborted();
    const imported = whileLocked(workspace, () =>
      drafts.map(({ name, draft }) => {
        const target = newAgentPath(workspace.agents, name);
        moveFolder(draft, target);
        return agentName(basename(target));
      }),
    );
    return { imported, skipped };
  });
}

function withFreeNames<T extends { name: string }>(workspace: Workspace, agents: T[]) {
  const skipped: Skipped = [];
  const found = agents.filter(({ name }) => {
    try {
      return newAgentPath(workspace.agents, name);
    } catch (error) {
      if (agents.length === 1) throw error;
      skipped.push({ name, reason: errorInfo(error).message });
      return false;
    }
  });
  if (found.length > 0) return { found, skipped };
  throw new ConclaveError('name_taken', `None of its ${agents.length} agents is new. ${skipped[0]?.reason}`, {
    hint: 'To take one afresh, remove yours first, or import its own folder under another name.',
  });
}

function localFolder(workspace: Workspace, source: string): string {
  const path = resolve(workspace.root, source.replace(/^~(?=$|[\\/])/, homedir()));
  if (isFolder(path)) return path;
  throw new ConclaveError('bad_source', existsSync(path) ? 'This is a file.' : 'There is no such folder.', {
    where: { file: path },
    hint: "Give an agent's folder, a folder of agents, or a git URL.",
  });
}

function chooseAgents(root: string, origin: string, name?: string): { path: string; name: string }[] {
  const single = readAgentFolder(root);
  // A link in someone's repository must not bring in a folder from elsewhere on this machine.
  const inside = (path: string) => realpathSync(path).startsWith(realpathSync(root) + sep);
  const found =
    single.problem?.code === 'no_entry'
      ? [root, join(root, 'agents')]
          .filter(isFolder)
          .flatMap((parent) => findAgentFolders(parent))
          .filter(({ path }) => inside(path))
      : [single];
  const [first] = found;
  if (!first) {
    throw new ConclaveError('no_agents', `${origin} holds no agent.`, {
      hint: 'An agent is a folder with agent.ts, agent.py, dna.json or agent.json. Several may be in agents/agent_*.',
    });
  }
  if (found.length === 1) return [{ path: first.path, name: name ?? first.agent }];
  const chosen = found.filter(({ agent }) => name === undefined || agent === agentName(name));
  if (chosen.length > 0) return chosen.map(({ path, agent }) => ({ path, name: agent }));
  throw new ConclaveError(
    'unknown_agent',
    `${origin} holds ${found.length} agents, and none is named ${name}.`,
    {
      hint: 'Name one of them, or give no name to import them all.',
    },
  );
}

async function clone(url: string, origin: string, staging: string, git: GitOptions) {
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
