import { implement } from '@orpc/server';
import { agentsContract } from '../../../api/agents.ts';
import { ConclaveError } from '../../../base/errors.ts';
import { resourcePath } from '../../../base/node/paths.ts';
import { baseEnv } from '../../../launch/plan.ts';
import { instanceLabel, instanceName } from '../../../model/agents/agent.ts';
import { type AgentConfigFile, withDefaults } from '../../../model/agents/config.ts';
import { editAgentConfig, readAgentConfig } from '../../../workspace/agents/config.ts';
import { listFiles, readAgentFile, writeAgentFile } from '../../../workspace/agents/files.ts';
import { importAgents } from '../../../workspace/agents/import.ts';
import { copyAgent } from '../../../workspace/agents/templates.ts';
import { Trash } from '../../../workspace/agents/trash.ts';
import { markTrusted } from '../../../workspace/agents/trust.ts';
import type { Parts } from './parts.ts';

/** The routes that read and change agents' folders. */
export function folderRoutes({ supervisor, grants, workspace, limits }: Parts) {
  const api = implement(agentsContract);
  const trash = new Trash(workspace);
  const folderOf = (name: string) => supervisor.get(name).folder.path;

  function arrived(name: string) {
    grants.revokeFrom(name);
    return fresh(name);
  }

  function fresh(name: string) {
    supervisor.refresh();
    return supervisor.get(name).info();
  }

  function editConfig(name: string, edit: (config: AgentConfigFile) => AgentConfigFile): void {
    editAgentConfig(folderOf(name), edit, limits.get().configBytes);
    supervisor.reload();
  }

  return {
    config: {
      get: api.config.get.handler(({ input }) =>
        withDefaults(readAgentConfig(folderOf(input.name), limits.get().configBytes)),
      ),
      update: api.config.update.handler(({ input: { name, set, unset = [] } }) => {
        editConfig(name, (config) => {
          const next = { ...config, ...set };
          for (const field of unset) delete next[field];
          return next;
        });
        return supervisor.get(name).folder.config;
      }),
    },

    addInstances: api.addInstances.handler(({ input: { name, label, args, count } }) => {
      const { agent } = supervisor.get(name).folder;
      const added: string[] = [];
      editConfig(name, (config) => {
        const instances = new Map(Object.entries(config.instances ?? {}));
        if (label !== undefined && instances.has(label)) {
          throw new ConclaveError('name_taken', `${instanceName(agent, label)} exists already.`, {
            hint: 'Choose another label.',
          });
        }
        if (label !== undefined) added.push(label);
        for (let number = 2; added.length < count; number++) {
          if (!instances.has(`${number}`) && label !== `${number}`) added.push(`${number}`);
        }
        for (const each of added) instances.set(each, { args });
        return { ...config, instances: Object.fromEntries(instances) };
      });
      return added.map((each) => supervisor.get(instanceName(agent, each)).info());
    }),

    create: api.create.handler(async ({ input }) =>
      arrived(await copyAgent(workspace, resourcePath('templates', input.template), input.name)),
    ),
    import: api.import.handler(async ({ input }) => {
      const git = { env: await baseEnv(supervisor.context), signal: supervisor.closing };
      return (await importAgents(workspace, input, git)).map(arrived);
    }),
    trust: api.trust.handler(({ input }) => {
      markTrusted(folderOf(input.name));
      return fresh(input.name);
    }),

    remove: api.remove.handler(async ({ input }) => {
      const { name, agent, folder } = supervisor.get(input.name).info();
      const label = instanceLabel({ name, agent });
      const rows = supervisor.instances.filter((row) =>
        label ? row.name === name : row.folder.agent === agent,
      );
      await Promise.all(rows.map((row) => row.stop()));
      if (label) {
        editConfig(name, ({ instances: { [label]: _, ...instances } = {}, ...config }) => ({
          ...config,
          instances,
        }));
        return undefined;
      }
      const trashed = trash.add(folder);
      grants.revokeFrom(agent);
      supervisor.refresh();
      return trashed;
    }),

    trash: {
      list: api.trash.list.handler(() => trash.list()),
      restore: api.trash.restore.handler(({ input }) => arrived(trash.restore(input.id))),
      empty: api.trash.empty.handler(() => trash.empty()),
    },

    files: {
      list: api.files.list.handler(({ input }) => listFiles(folderOf(input.name))),
      read: api.files.read.handler(({ input }) => readAgentFile(folderOf(input.name), input.path)),
      write: api.files.write.handler(({ input: { name, path, text, revision } }) => {
        const saved = writeAgentFile(folderOf(name), path, text, revision);
        supervisor.reload();
        return { revision: saved };
      }),
    },
  };
}
