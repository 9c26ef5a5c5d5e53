import type { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { resourcePath } from '../../base/node/paths.ts';
import { requireInPlace } from '../../base/node/pinned-folders.ts';
import { describeIssues } from '../../base/validate.ts';
import {
  AgentGroup,
  type AgentInfo,
  instanceLabel,
  instanceName,
  NewAgent,
  type SecretList,
} from '../../model/agents/agent.ts';
import { type AgentConfig, type AgentConfigFile, withDefaults } from '../../model/agents/config.ts';
import {
  applyConfigChange,
  ConfigChange,
  type ImportReport,
  type ImportRequest,
  NewInstances,
  newLabels,
  removalEffects,
} from '../../model/agents/edits.ts';
import { openConfig, type WorkspaceConfig } from '../config.ts';
import { findEntries } from '../projects/entries.ts';
import { checkedEntry } from '../projects/served.ts';
import { whileLocked } from '../shared-file.ts';
import { prepareWorkspace, type Workspace } from '../workspace.ts';
import { editAgentConfig, readAgentConfig } from './config.ts';
import type { GitOptions } from './git.ts';
import { SavedGroups } from './groups.ts';
import { findInSource, importAgents } from './import.ts';
import { ListedClone } from './listed-clone.ts';
import { Removals } from './removals.ts';
import { type AgentRows, pickRow, stoppedRows } from './rows.ts';
import { copyAgent } from './templates.ts';
import { Trash } from './trash.ts';
import { markTrusted } from './trust.ts';

interface Named {
  name: string;
}

/**
 * Every change to a workspace's agents, groups and secrets. The host's routes call it, and so does the command
 * line when no host is running. Its methods have the names and arguments of those routes.
 */
export function openAgentEditor(
  { workspace, settings, secrets, limits, grants }: WorkspaceConfig,
  rows: AgentRows,
) {
  const groups = new SavedGroups(settings);
  const removals = new Removals(settings);
  const trash = new Trash(workspace);
  const clones = new ListedClone(workspace);
  const rowOf = (name: string) => pickRow(rows.list(), name);
  const rowsOf = (names: string[]) => {
    const all = rows.list();
    return names.map((name) => pickRow(all, name));
  };
  const rootOf = ({ root, folder }: AgentInfo) => root ?? folder;
  const configOf = ({ folder }: AgentInfo) => withDefaults(readAgentConfig(folder, limits.get().configBytes));

  function editConfig(row: AgentInfo, edit: (config: AgentConfigFile) => AgentConfigFile): AgentConfig {
    whileLocked(workspace, () => editAgentConfig(row.folder, edit, limits.get().configBytes));
    rows.filesChanged();
    return configOf(row);
  }

  /** A new agent inherits neither the secrets nor the logs of an earlier one that had its name. */
  function admit(name: string): AgentInfo {
    grants.revokeFrom(name);
    // Logs with no agent mean that one of this name was deleted by hand.
    if (trash.discardLogs(name)) removals.record(name);
    return rowOf(name);
  }

  /** A grant outlives a folder that was deleted by hand, so a name that holds one need not be an agent's. */
  const agentsOf = (names: string[], held: string[]) =>
    names.map((name) => (held.includes(name) ? name : rowOf(name).agent));

  return {
    list: async () => ({ agents: rows.list(), groups: groups.list() }),
    get: async ({ name }: Named) => rowOf(name),

    async create(given: NewAgent) {
      const { name, template, url } = checked(NewAgent, given);
      return admit(await copyAgent(workspace, resourcePath('templates', template), name, url));
    },

    async importNew(request: ImportRequest, git?: GitOptions): Promise<ImportReport> {
      const { imported, skipped } = await importAgents(workspace, request, clones, git);
      return { imported: imported.map(admit), skipped };
    },

    find: ({ source }: { source: string }, git?: GitOptions) => findInSource(workspace, source, clones, git),
    entries: async ({ name }: Named) => findEntries(rootOf(rowOf(name))),

    async trust({ name }: Named) {
      markTrusted(rowOf(name).folder);
      return rowOf(name);
    },

    async remove({ name }: Named) {
      const row = rowOf(name);
      const label = instanceLabel(row);
      requireInPlace(row.folder);
      await rows.stop(removalEffects(row, { agents: rows.list(), groups: [] }).removed);
      if (label !== undefined) {
        editConfig(row, ({ instances: { [label]: _, ...instances } = {}, ...config }) => ({
          ...config,
          instances,
        }));
        return undefined;
      }
      const trashed = whileLocked(workspace, () => {
        const entry = trash.add(row.folder);
        grants.revokeFrom(row.agent);
        removals.record(row.agent, entry.removedAt);
        return entry;
      });
      rows.filesChanged();
      return trashed;
    },

    async addInstances({ name, ...given }: Named & z.input<typeof NewInstances>) {
      const wanted = checked(NewInstances, given);
      const row = rowOf(name);
      let labels: string[] = [];
      editConfig(row, ({ instances = {}, ...config }) => {
        labels = newLabels(row.agent, Object.keys(instances), wanted);
        const added = Object.fromEntries(labels.map((label) => [label, { args: wanted.args }]));
        return { ...config, instances: { ...instances, ...added } };
      });
      return rowsOf(labels.map((label) => instanceName(row.agent, label)));
    },

    config: {
      get: async ({ name }: Named) => configOf(rowOf(name)),
      update: async ({ name, set, unset }: Named & { set: AgentConfigFile } & Pick<ConfigChange, 'unset'>) =>
        editConfig(rowOf(name), (config) => applyConfigChange({ ...config, ...set }, undefined, { unset })),
      async change({ name, ...given }: Named & ConfigChange) {
        const change = checked(ConfigChange, given);
        const row = rowOf(name);
        if (change.entry !== undefined) change.entry = checkedEntry(rootOf(row), change.entry);
        return editConfig(row, (config) => applyConfigChange(config, instanceLabel(row), change));
      },
    },

    trash: {
      list: async () => trash.list(),
      async restore({ id }: { id: string }) {
        const { agent, removedAt } = trash.restore(id);
        grants.revokeFrom(agent);
        removals.restored(agent, removedAt);
        return rowOf(agent);
      },
      empty: () => trash.empty(),
    },

    groups: {
      async save({ replaces, ...given }: AgentGroup & { replaces?: string }) {
        const group = checked(AgentGroup, given);
        const members = new Set(rowsOf(group.members).map(({ name }) => name));
        groups.save({ ...group, members: [...members] }, replaces);
      },
      remove: async ({ name }: Named) => groups.remove(name),
    },

    secrets: {
      list: async (): Promise<SecretList> => ({ secrets: grants.list(), keptIn: secrets.protection() }),
      set: async ({ name, value }: Named & { value: string }) => secrets.set(name, value),
      grant: async ({ name, agents }: Named & { agents: string[] }) =>
        grants.update(name, (held) => agentsOf(agents, held)),
      give: async ({ name, agents }: Named & { agents: string[] }) =>
        grants.update(name, (held) => [...held, ...agentsOf(agents, held)]),
      revoke: async ({ name, agents }: Named & { agents: string[] }) =>
        grants.update(name, (held) => {
          const revoked = agentsOf(agents, held);
          return held.filter((agent) => !revoked.includes(agent));
        }),
      remove: async ({ name }: Named) => grants.remove(name),
    },
  };
}

export type AgentEditor = ReturnType<typeof openAgentEditor>;

export function openEditorWithoutHost(workspace: Workspace): AgentEditor {
  prepareWorkspace(workspace);
  const config = openConfig(workspace);
  return openAgentEditor(config, stoppedRows(workspace, config.limits.get().configBytes));
}

/** With no host there is no route to check the input first. */
function checked<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  throw new ConclaveError('bad_input', describeIssues(parsed.error.issues));
}
