import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join, resolve, sep } from 'node:path';
import { ConclaveError, type ErrorInfo, errorInfo, systemCode } from '../../base/errors.ts';
import { fileError } from '../../base/node/files.ts';
import { requireInPlace } from '../../base/node/pinned-folders.ts';
import { didYouMean } from '../../base/suggest.ts';
import { type AgentKind, agentFolderPrefix, agentOfInstance } from '../../model/agents/agent.ts';
import { type AgentConfig, withDefaults } from '../../model/agents/config.ts';
import type { Served } from '../../model/agents/serving.ts';
import type { Program } from '../projects/entries.ts';
import { readStart, runnerEntry } from '../projects/start.ts';
import type { Workspace } from '../workspace.ts';
import { readAgentConfig } from './config.ts';
import { untrustedOrigin } from './trust.ts';

/** What is known of an agent from reading its folder, without running any of its code. */
export interface AgentFolder {
  agent: string;
  /** Holds `agent.json` and the mark of trust. It is all that goes when the agent is removed. */
  path: string;
  /** Holds its code. It is `path`, unless `agent.json` names a `project`. */
  root: string;
  config: AgentConfig;
  kind?: AgentKind;
  /** The file that the runner starts from, relative to `root`; or a project's file or script. */
  entry?: string;
  /** What a project's entry runs. */
  program?: Program;
  /** The object that answers for it. `entry` is that object's file. */
  served?: Served;
  /** Set when its source shows that it has no use for the relay, so that it is up once it runs. */
  staysOffRelay?: boolean;
  untrusted?: string;
  /** Why it cannot run. */
  problem?: ErrorInfo;
}

/** The name without `agent_`. It is normalised, since macOS decomposes the accents in a folder's name. */
export function agentName(given: string): string {
  return (given.startsWith(agentFolderPrefix) ? given.slice(agentFolderPrefix.length) : given).normalize();
}

export function readAgentFolder(path: string, configBytes?: number): AgentFolder {
  const folder = { agent: agentName(basename(path)), path, root: path, untrusted: untrustedOrigin(path) };
  let config = withDefaults({});
  try {
    requireFolder(path);
    config = withDefaults(readAgentConfig(path, configBytes));
    folder.root = resolve(path, config.project ?? '.');
    if (config.project !== undefined) requireProject(folder.root, path);
    return { ...folder, config, ...readStart(folder.root, config) };
  } catch (error) {
    return { ...folder, config, kind: runnerEntry(folder.root)?.kind, problem: errorInfo(error) };
  }
}

/** The folder of the code of the agent in `path`. */
export const projectRoot = (path: string): string => resolve(path, readAgentConfig(path).project ?? '.');

/** Whether its code lies outside its own folder, and so is not ours to write to or to remove. */
export function isLinked({ path, root }: Pick<AgentFolder, 'path' | 'root'>): boolean {
  if (root === resolve(path)) return false;
  // A symbolic link within the folder may lead out of it.
  const real = (folder: string) =>
    (existsSync(root) && existsSync(path) ? realpathSync(folder) : resolve(folder)) + sep;
  return !real(root).startsWith(real(path));
}

/** The part of an agent's row that its folder decides. */
export function describeFolder(folder: AgentFolder) {
  const { agent, path, root, kind, entry, served, config, untrusted } = folder;
  const elsewhere = config.project !== undefined && { root, linked: isLinked(folder) };
  return {
    agent,
    folder: path,
    ...elsewhere,
    kind,
    entry: served ? `${served.file}:${served.name}` : (config.serve ?? entry),
    description: config.description,
    isServed: folder.served && true,
    instrument: config.instrument,
    untrusted,
  };
}

function requireProject(root: string, path: string): void {
  if (isFolder(root)) return;
  throw new ConclaveError('no_project', `Its project is no longer at ${root}.`, {
    where: { file: join(path, 'agent.json') },
    hint: 'Put the folder back, or correct "project" in agent.json.',
  });
}

function requireFolder(path: string): void {
  if (isFolder(path)) return;
  throw new ConclaveError('not_a_folder', existsSync(path) ? 'This is a file.' : 'There is no such folder.', {
    hint: "Name the agent's folder.",
  });
}

/** Every `agent_*` folder directly inside `parent`, by name. */
export function findAgentFolders(parent: string, configBytes?: number): AgentFolder[] {
  let names: string[];
  try {
    requireInPlace(parent);
    names = readdirSync(parent);
  } catch (cause) {
    if (systemCode(cause) === 'ENOENT') return [];
    throw fileError(cause, parent);
  }
  return names
    .filter((name) => name.startsWith(agentFolderPrefix) && name !== agentFolderPrefix)
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .map((name) => join(parent, name))
    .filter(isFolder)
    .map((path) => readAgentFolder(path, configBytes));
}

/** The folder of the workspace's agent, or instance, of this name. Throws `unknown_agent`, with a suggestion. */
export function findAgent({ agents }: Workspace, name: string): AgentFolder {
  const folders = findAgentFolders(agents);
  const wanted = agentOfInstance(agentName(name));
  const found = folders.find(({ agent }) => agent === wanted);
  if (found) return found;
  throw new ConclaveError('unknown_agent', `There is no agent named ${wanted}.`, {
    where: { file: agents },
    hint:
      didYouMean(
        wanted,
        folders.map(({ agent }) => agent),
      ) ?? 'Name its workspace with --workspace.',
  });
}

/** Whether this names a folder that a tool makes inside an agent's folder, and can make again. */
export function isGenerated(name: string): boolean {
  return /^(?:node_modules|__pycache__|\.git|\.?venv|\.(?:mypy|ruff|pytest)_cache)$/.test(name);
}

/** Whether a folder holds code, though its name may be one that agents keep data under, such as `state`. */
export const isSourcePackage = (path: string): boolean =>
  ['__init__.py', 'index.ts', 'index.js'].some((name) => existsSync(join(path, name)));

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** Where a new agent of this name would go. Refuses a name that is taken, or that some system cannot store. */
export function newAgentPath(parent: string, given: string): string {
  const name = agentName(given.trim());
  if (!/^[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_ .-]{0,78}[\p{L}\p{M}\p{N}_])?$/u.test(name)) {
    throw new ConclaveError('bad_name', `"${given}" cannot name an agent.`, {
      hint: 'Use up to 80 letters, digits, spaces, dots, - and _, with a letter or digit at each end.',
    });
  }
  const path = join(parent, agentFolderPrefix + name);
  if (existsSync(path)) {
    throw new ConclaveError('name_taken', `There is already an agent named ${name}.`, {
      hint: 'Choose another name.',
    });
  }
  return path;
}
