import { constants, existsSync, mkdirSync, realpathSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, posix, relative, resolve, sep } from 'node:path';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import type { AgentConfigFile } from '../../model/agents/config.ts';
import { type ImportReport, type ImportRequest, withEntry } from '../../model/agents/edits.ts';
import { clearEntry, type FoundProject, isGitUrl } from '../../model/agents/projects.ts';
import { findProjects, homeOfProject } from '../projects/find.ts';
import { checkedEntry } from '../projects/served.ts';
import { whileLocked } from '../shared-file.ts';
import type { Workspace } from '../workspace.ts';
import { editAgentConfig, readAgentConfig } from './config.ts';
import { copyFilter } from './copying.ts';
import { agentName, isFolder, isGenerated, isLinked, newAgentPath, readAgentFolder } from './folders.ts';
import { clone, type GitOptions } from './git.ts';
import type { ListedClone } from './listed-clone.ts';
import { moveFolder, withStaging } from './staging.ts';
import { markUntrusted } from './trust.ts';

type Skipped = ImportReport['skipped'];
type Chosen = FoundProject & { entry?: string };

interface Source {
  root: string;
  /** How the source is shown. */
  origin: string;
  found: FoundProject[];
  staging: string;
}

/** The agents and projects that a folder or a git URL offers. */
export function findInSource(
  workspace: Workspace,
  source: string,
  clones: ListedClone,
  git: GitOptions = {},
): Promise<FoundProject[]> {
  return withSource(workspace, { source }, clones, git, async ({ root, found }) => {
    if (isGitUrl(source)) clones.keep(source, root);
    return found;
  });
}

/**
 * Copies or links agents into the workspace, untrusted, and returns their names. None of their code is run. Of
 * several, those whose names are taken are left out; it fails only when none can be added.
 */
export async function importAgents(
  workspace: Workspace,
  request: ImportRequest,
  clones: ListedClone,
  git: GitOptions = {},
): Promise<{ imported: string[]; skipped: Skipped }> {
  if (request.link && isGitUrl(request.source)) {
    throw new ConclaveError('bad_source', 'A git URL cannot be linked.', {
      hint: 'Clone it and link that folder, or import a copy.',
    });
  }
  return withSource(workspace, request, clones, git, async (source) => {
    const { free, skipped } = withFreeNames(workspace, choose(source, request));
    const drafts = free.map((each, index) => ({ ...each, draft: join(source.staging, `agent-${index}`) }));
    for (const { draft, ...chosen } of drafts) {
      await writeDraft(draft, chosen, source, request.link);
      markUntrusted(draft, source.origin);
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

function withSource<T>(
  workspace: Workspace,
  { source: given, entry, asListed }: ImportRequest,
  clones: ListedClone,
  git: GitOptions,
  work: (source: Source) => Promise<T>,
) {
  return withStaging(workspace, async (staging) => {
    // A URL may hold a password, which must not be written into the folder.
    const origin = given.replace(/(?<=^https?:\/\/)[^/]*@/, '');
    const root = isGitUrl(given)
      ? (asListed && clones.take(given, staging)) || (await clone(given, origin, staging, git))
      : localFolder(workspace, given);
    const found = findProjects(root, workspace, entry !== undefined);
    if (found.length > 0) return work({ root, origin, found, staging });
    throw new ConclaveError('no_agents', `${origin} holds no agent, and no program to run.`, {
      hint: 'Give a Python or Node project, a folder with agent.ts, agent.py, dna.json or agent.json, or a folder of these. Or name what starts it with `conclave import --entry`.',
    });
  });
}

/** Makes the agent's folder: a copy of the project, or else only an `agent.json` that says where the project is. */
async function writeDraft(
  draft: string,
  chosen: Chosen,
  { root, staging }: Source,
  link?: boolean,
): Promise<void> {
  const folder = realpathSync(join(root, chosen.path));
  const own = readAgentFolder(folder);
  // Somebody else's agent.json must not bring in a folder from elsewhere on this machine.
  if (isLinked(own)) {
    throw new ConclaveError('bad_source', `This only links to ${own.root}.`, {
      where: { file: join(folder, 'agent.json') },
      hint: 'Import that folder itself.',
    });
  }
  // The guess is written down, so that a file that is added later cannot change what starts.
  const entry =
    chosen.entry === undefined ? clearEntry(chosen.entries) : checkedEntry(own.root, chosen.entry);
  let settings: AgentConfigFile | undefined;
  if (link) {
    mkdirSync(draft);
    settings = { ...readAgentConfig(folder), project: own.root };
  } else {
    const home = own.root === folder ? homeOfProject(folder) : folder;
    await copyFolder(home, draft, staging);
    if (home !== folder)
      settings = { ...readAgentConfig(folder), project: relative(home, folder).replaceAll(sep, '/') };
  }
  if (!settings && entry === undefined) return;
  editAgentConfig(draft, (config) =>
    entry === undefined ? (settings ?? config) : withEntry(settings ?? config, entry),
  );
}

async function copyFolder(from: string, to: string, staging: string): Promise<void> {
  if ((realpathSync(staging) + sep).startsWith(from + sep)) {
    throw new ConclaveError('bad_source', 'This folder holds the workspace itself.', {
      where: { file: from },
      hint: 'Link it instead.',
    });
  }
  const isMade = (path: string) => isGenerated(basename(path)) || existsSync(join(path, 'pyvenv.cfg'));
  const isCopied = copyFilter(from, 'Link it instead.');
  await cp(from, to, {
    recursive: true,
    verbatimSymlinks: true,
    mode: constants.COPYFILE_FICLONE,
    filter: (path) => path === from || (!isMade(path) && isCopied(path)),
  });
}

function withFreeNames(workspace: Workspace, agents: Chosen[]) {
  const skipped: Skipped = [];
  const free = agents.filter(({ name }) => {
    try {
      return newAgentPath(workspace.agents, name);
    } catch (error) {
      if (agents.length === 1) throw error;
      skipped.push({ name, reason: errorInfo(error).message });
      return false;
    }
  });
  if (free.length > 0) return { free, skipped };
  throw new ConclaveError('name_taken', `None of its ${agents.length} agents is new. ${skipped[0]?.reason}`, {
    hint: 'To take one afresh, remove yours first, or import its own folder under another name.',
  });
}

function localFolder(workspace: Workspace, source: string): string {
  const path = resolve(workspace.root, source.replace(/^~(?=$|[\\/])/, homedir()));
  if (isFolder(path)) return path;
  throw new ConclaveError('bad_source', existsSync(path) ? 'This is a file.' : 'There is no such folder.', {
    where: { file: path },
    hint: "Give a project's folder, a folder of them, or a git URL.",
  });
}

function choose({ found, origin }: Source, { name, pick, entry }: ImportRequest): Chosen[] {
  function named(wanted: string): FoundProject {
    const path = posix.normalize(wanted.replaceAll('\\', '/')).replace(/\/$/, '');
    const match =
      found.find((each) => each.path === path) ?? found.find((each) => each.name === agentName(wanted));
    if (match) return match;
    throw new ConclaveError(
      'unknown_agent',
      `${origin} holds ${plural(found.length, 'agent')}, and none is named ${wanted}.`,
      {
        hint: 'Name one of them, or give no name to import them all. `conclave import --list` lists them.',
      },
    );
  }
  const sameName = found.filter((each) => name !== undefined && each.name === agentName(name));
  const usual = sameName.length > 0 ? sameName : found.filter(({ byDefault }) => byDefault);
  const picked = pick && new Map(pick.map((each) => [named(each.path), each.entry]));
  const chosen: Chosen[] = picked ? [...picked].map(([each, entry]) => ({ ...each, entry })) : usual;
  const [only] = chosen;
  if (only && chosen.length === 1) return [{ ...only, name: name ?? only.name, entry: entry ?? only.entry }];
  if (name !== undefined && !pick) return [{ ...named(name), entry }];
  if (name === undefined && entry === undefined) return chosen;
  throw new ConclaveError(
    'bad_input',
    `A name or an entry is for one agent, and this takes ${chosen.length}.`,
    {
      hint: 'Pick one of them.',
    },
  );
}
