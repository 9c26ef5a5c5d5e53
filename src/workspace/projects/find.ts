import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, posix, relative, resolve, sep } from 'node:path';
import { readableEntries } from '../../base/node/source-files.ts';
import { agentFolderPrefix } from '../../model/agents/agent.ts';
import { type EntryChoice, type FoundProject, lockFiles } from '../../model/agents/projects.ts';
import { agentName, isFolder, isGenerated, readAgentFolder } from '../agents/folders.ts';
import type { Workspace } from '../workspace.ts';
import { findEntries } from './entries.ts';
import { hasManifest, monorepoOf } from './manifests.ts';
import { readPythonNeeds } from './python-needs.ts';
import { holdsRelayAgent, runnerEntry } from './start.ts';

const MAX_DEPTH = 5;
const MAX_FOLDERS = 5000;
const NOT_SEARCHED = /^(?:\..*|site-packages|tests?|dist|build|vendor|state|logs|strands)$/;

type Found = Pick<FoundProject, 'path' | 'entries' | 'installsFrom'> & {
  /** Whether it was written as an agent, and is not only a folder that has a program. */
  isAgent: boolean;
};

/**
 * The agents and projects in `root`, which may be one itself. Nothing is run. With `hasEntry`, the user has named what
 * starts it, so a folder in which none is found is taken for a project.
 */
export function findProjects(root: string, workspace: Workspace, hasEntry = false): FoundProject[] {
  const found = search(root);
  if (hasEntry && found.length === 0) found.push({ path: '.', entries: [], isAgent: false });
  const [own] = found.filter(({ path }) => path === '.');
  const agents = found.filter(({ isAgent }) => isAgent);
  const within = found.filter((each) => each !== own);
  const members = within.filter(({ path }) =>
    (['python', 'node'] as const).some(
      (language) => monorepoOf(join(root, path), language) === resolve(root),
    ),
  );
  // What lies within a project is most often its examples or its web page.
  const usual = members.length > 0 ? members : own ? [own] : within;
  const byDefault =
    agents.length > 0 && !(own && hasManifest(root) && !agents.some(isListedAgent)) ? agents : usual;

  const nameOf = (path: string, depth: number) =>
    join(root, path).split(sep).slice(-depth).map(asName).join('-').slice(-80) || 'project';
  return found.map((each) => {
    const { isAgent: _, ...project } = each;
    const isUnique = (depth: number) =>
      found.every((other) => other === each || nameOf(other.path, depth) !== nameOf(each.path, depth));
    const name = nameOf(each.path, isListedAgent(each) ? 1 : ([1, 2, 3, 4].find(isUnique) ?? MAX_DEPTH + 1));
    const taken = existsSync(join(workspace.agents, agentFolderPrefix + name));
    return { ...project, name, byDefault: byDefault.includes(each), taken };
  });
}

/** The folder that must be copied for the project in `folder` to install: its monorepo, or one with all its packages. */
export function homeOfProject(folder: string): string {
  const needed = [monorepoOf(folder, 'node'), monorepoOf(folder, 'python'), ...localPackages(folder)];
  let home = folder;
  // A package that is not in the same repository stays behind, since the common folder could be the user's home.
  while (!needed.every((path) => (path + sep).startsWith(home + sep))) {
    if (existsSync(join(home, '.git')) || dirname(home) === home)
      return needed.slice(0, 2).sort()[0] ?? folder;
    home = dirname(home);
  }
  return needed.includes(home) || isInRepository(home) ? home : folder;
}

const isInRepository = (folder: string): boolean =>
  existsSync(join(folder, '.git')) || (dirname(folder) !== folder && isInRepository(dirname(folder)));

function localPackages(folder: string): string[] {
  return existsSync(join(folder, 'pyproject.toml')) && !holdsRelayAgent(folder)
    ? readPythonNeeds(folder).local
    : [];
}

const isListedAgent = ({ path }: Found) => /^(?:agents\/)?agent_[^/]+$/.test(path);

const asName = (folder: string) =>
  agentName(folder)
    .replace(/[^\p{L}\p{M}\p{N}_ .-]+/gu, '_')
    .replace(/^[ .-]+|[ .-]+$/g, '');

function search(root: string): Found[] {
  const found: Found[] = [];
  const real = realpathSync(root);
  /** `isOwned` is whether the folder is within a project, whose own code it then is unless it says otherwise. */
  const queue = [{ path: '.', isOwned: false }];
  for (const [visited, { path, isOwned }] of queue.entries()) {
    if (visited === MAX_FOLDERS) break;
    const folder = join(root, path);
    const project = examine(folder, path, isOwned);
    if (project) found.push(project);
    if (project?.isAgent || path.split('/').length >= MAX_DEPTH) continue;
    const names = readableEntries(folder).map(({ name }) => name);
    for (const name of names.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))) {
      const inner = join(folder, name);
      if (isGenerated(name) || NOT_SEARCHED.test(name) || !isFolder(inner)) continue;
      // A link in someone's repository must not bring in a folder from elsewhere on this machine.
      if (!realpathSync(inner).startsWith(real + sep) || existsSync(join(inner, 'pyvenv.cfg'))) continue;
      queue.push({ path: posix.join(path, name), isOwned: isOwned || project !== undefined });
    }
  }
  return found;
}

function examine(folder: string, path: string, isOwned: boolean): Found | undefined {
  const isNamedAgent = basename(folder).startsWith(agentFolderPrefix) && runnerEntry(folder) !== undefined;
  if (isNamedAgent || holdsRelayAgent(folder) || saysHowItStarts(folder))
    return { path, entries: [], isAgent: true };
  if (isOwned && !hasManifest(folder)) return undefined;
  try {
    const entries = findEntries(folder);
    // Without a manifest, a folder whose programs are all in its subfolders is only a collection of them.
    const isOwn = ({ entry }: EntryChoice) =>
      hasManifest(folder) || /^(?:src\/)?[^/]+$|^[^/]+\/__main__/.test(entry);
    if (!entries.some(isOwn) && !runnerEntry(folder)) return undefined;
    return { path, entries, installsFrom: installsFrom(folder), isAgent: false };
  } catch (error) {
    // One faulty project of a repository must not hide the others. Its own row will show the fault.
    if (path === '.') throw error;
    return { path, entries: [], isAgent: false };
  }
}

function saysHowItStarts(folder: string): boolean {
  if (!existsSync(join(folder, 'agent.json'))) return false;
  const { config, problem } = readAgentFolder(folder);
  const isOurs = basename(folder).startsWith(agentFolderPrefix) && problem !== undefined;
  return isOurs || Boolean(config.command ?? config.entry ?? config.serve ?? config.project);
}

function installsFrom(folder: string): string | undefined {
  const ofNode = [...Object.keys(lockFiles), 'package.json'].map((name) =>
    join(monorepoOf(folder, 'node'), name),
  );
  const file = readPythonNeeds(folder).source ?? ofNode.find(existsSync);
  return file && relative(folder, file).replaceAll(sep, '/');
}
