import { basename } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { type AgentInfo, instanceName } from '../../model/agents/agent.ts';
import type { Workspace } from '../workspace.ts';
import { agentName, describeFolder, findAgentFolders } from './folders.ts';

/** The agent list, with a row for each agent and instance: a running host's, or else one read from the disk. */
export interface AgentRows {
  /** The rows as the folders now stand. */
  list(): AgentInfo[];
  /** Resolves once the processes of these rows have ended and their logs are written. */
  stop(names: string[]): Promise<void>;
  /** Called after an agent's files were changed, which may restart it. */
  filesChanged(): void;
}

/** The rows of a workspace that no host is running, where every agent is stopped. */
export function stoppedRows(workspace: Workspace, configBytes: number): AgentRows {
  return {
    list: () =>
      findAgentFolders(workspace.agents, configBytes).flatMap((folder) =>
        [undefined, ...Object.keys(folder.config.instances)].map(
          (label): AgentInfo => ({
            name: instanceName(folder.agent, label),
            ...describeFolder(folder),
            status: folder.problem ? { type: 'broken', error: folder.problem } : { type: 'stopped' },
            restarts: 0,
          }),
        ),
      ),
    stop: async () => {},
    filesChanged() {},
  };
}

/** The row that a user means by `given`, with or without `agent_`. */
export function pickRow(rows: AgentInfo[], given: string): AgentInfo {
  const named = (name: string) => rows.find((row) => row.name === name);
  const row = named(given.normalize()) ?? named(agentName(given));
  if (row) return row;
  const names = rows.map(({ name }) => name);
  throw unknownAgent(given, names);
}

export function unknownAgent(given: string, known: string[]): ConclaveError {
  return new ConclaveError('unknown_agent', `There is no agent named "${given}".`, {
    hint: didYouMean(agentName(basename(given)), known) ?? '`conclave ls` lists them.',
  });
}
