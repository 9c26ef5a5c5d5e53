import { implement } from '@orpc/server';
import { agentsContract } from '../../../api/agents.ts';
import type { ImportRequest } from '../../../model/agents/edits.ts';
import { openAgentEditor } from '../../../workspace/agents/editor.ts';
import {
  listFiles,
  makeAgentFolder,
  readAgentFile,
  removeAgentFile,
  renameAgentFile,
  writeAgentFile,
} from '../../../workspace/agents/files.ts';
import { whileLocked } from '../../../workspace/shared-file.ts';
import type { AgentsContext } from './context.ts';

/** The routes that change agents' folders, groups and secrets. */
export function editRoutes(context: AgentsContext) {
  const { supervisor, workspace } = context;
  const api = implement(agentsContract);
  const folderOf = (name: string) => supervisor.get(name).folder.root;

  const editor = openAgentEditor(context, {
    list() {
      supervisor.refresh();
      return supervisor.list();
    },
    async stop(names) {
      const instances = names.map((name) => supervisor.get(name));
      await Promise.all(instances.map((instance) => instance.stop()));
      for (const { output } of instances) output.log.flush();
    },
    filesChanged: () => supervisor.reload(),
  });

  function changeFiles<T>(name: string, change: (folder: string) => T): T {
    // The file may be agent.json, which a command can be changing at this moment.
    const result = whileLocked(workspace, () => change(folderOf(name)));
    supervisor.reload();
    return result;
  }

  const gitOptions = async (cancel?: AbortSignal) => ({
    env: await context.deployment.inherited(),
    signal: AbortSignal.any([supervisor.closing, ...(cancel ? [cancel] : [])]),
  });
  const importNew = async (request: ImportRequest, cancel?: AbortSignal) =>
    editor.importNew(request, await gitOptions(cancel));

  return {
    create: api.create.handler(({ input }) => editor.create(input)),
    importNew: api.importNew.handler(({ input, signal }) => importNew(input, signal)),
    import: api.import.handler(async ({ input, signal }) => (await importNew(input, signal)).imported),
    find: api.find.handler(async ({ input, signal }) => editor.find(input, await gitOptions(signal))),
    entries: api.entries.handler(({ input }) => editor.entries(input)),
    trust: api.trust.handler(({ input }) => editor.trust(input)),
    remove: api.remove.handler(({ input }) => editor.remove(input)),
    addInstances: api.addInstances.handler(({ input }) => editor.addInstances(input)),

    config: {
      get: api.config.get.handler(({ input }) => editor.config.get(input)),
      update: api.config.update.handler(({ input }) => editor.config.update(input)),
      change: api.config.change.handler(({ input }) => editor.config.change(input)),
    },

    trash: {
      list: api.trash.list.handler(() => editor.trash.list()),
      restore: api.trash.restore.handler(({ input }) => editor.trash.restore(input)),
      empty: api.trash.empty.handler(() => editor.trash.empty()),
    },

    groups: {
      save: api.groups.save.handler(({ input }) => editor.groups.save(input)),
      remove: api.groups.remove.handler(({ input }) => editor.groups.remove(input)),
    },

    secrets: {
      list: api.secrets.list.handler(() => editor.secrets.list()),
      set: api.secrets.set.handler(({ input }) => editor.secrets.set(input)),
      grant: api.secrets.grant.handler(({ input }) => editor.secrets.grant(input)),
      give: api.secrets.give.handler(({ input }) => editor.secrets.give(input)),
      revoke: api.secrets.revoke.handler(({ input }) => editor.secrets.revoke(input)),
      remove: api.secrets.remove.handler(({ input }) => editor.secrets.remove(input)),
    },

    files: {
      list: api.files.list.handler(({ input }) => listFiles(folderOf(input.name), input.emptyFolders)),
      read: api.files.read.handler(({ input }) => readAgentFile(folderOf(input.name), input.path)),
      write: api.files.write.handler(({ input: { name, path, text, revision } }) => ({
        revision: changeFiles(name, (folder) => writeAgentFile(folder, path, text, revision)),
      })),
      makeFolder: api.files.makeFolder.handler(({ input: { name, path } }) =>
        changeFiles(name, (folder) => makeAgentFolder(folder, path)),
      ),
      rename: api.files.rename.handler(({ input: { name, path, to } }) => ({
        path: changeFiles(name, (folder) => renameAgentFile(folder, path, to)),
      })),
      remove: api.files.remove.handler(({ input: { name, path } }) =>
        changeFiles(name, (folder) => removeAgentFile(folder, path)),
      ),
    },
  };
}
