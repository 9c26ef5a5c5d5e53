import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ConclaveError, type ErrorInfo, errorInfo, systemCode } from '../../base/errors.ts';
import { fileError } from '../../base/node/files.ts';
import { requireInPlace } from '../../base/node/pinned-folders.ts';
import { didYouMean } from '../../base/suggest.ts';
import { type AgentKind, agentFolderPrefix, entryFiles } from '../../model/agents/agent.ts';
import { type AgentConfig, withDefaults } from '../../model/agents/config.ts';
import type { Workspace } from '../workspace.ts';
import { readAgentConfig } from './config.ts';
import { untrustedOrigin } from './trust.ts';

/** What is known of an agent from reading its folder, without running any of its code. */
export interface AgentFolder {
  agent: string;
  path: string;
  config: AgentConfig;
  kind?: AgentKind;
  /** The file that the runner starts from. */
  entry?: string;
  untrusted?: string;
  /** Why it cannot run. */
  problem?: ErrorInfo;
}

/** The name without `agent_`. It is normalised, since macOS decomposes the accents in a folder's name. */
export function agentName(given: string): string {
  return (given.startsWith(agentFolderPrefix) ? given.slice(agentFolderPrefix.length) : given).normalize();
}

export function readAgentFolder(path: string, configBytes?: number): AgentFolder {
  const [entry, kind] = Object.entries(entryFiles).find(([file]) => existsSync(join(path, file))) ?? [];
  const folder = { agent: agentName(basename(path)), path, untrusted: untrustedOrigin(path) };
  try {
    requireFolder(path);
    const config = withDefaults(readAgentConfig(path, configBytes));
    if (config.command) return { ...folder, config, kind: 'command' };
    if (entry) return { ...folder, config, kind, entry };
    throw new ConclaveError('no_entry', 'This folder has no agent.ts, agent.py or dna.json.', {
      hint: 'Add one, or name a command in agent.json.',
    });
  } catch (error) {
    return { ...folder, config: withDefaults({}), kind, problem: errorInfo(error) };
  }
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
  const wanted = agentName(name).replace(/#.*/, '');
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
