import { openJournal } from '../../deployment/loom/journal.ts';
import { cancelEntity, type Host, hostOver } from '../../engine/host/host.ts';
import { askOnTerminal } from '../../engine/run/approval.ts';
import { hostLink } from '../../link/host-link.ts';
import { cancelRequest } from '../../model/engine/runs.ts';
import type { ModelChoice } from '../../model/llm/providers.ts';
import { startStore } from '../../store/remote.ts';
import { openSecrets, type Secrets } from '../../workspace/secrets/secrets.ts';
import { prepareWorkspace, type Workspace } from '../../workspace/workspace.ts';
import { findHost } from '../connect.ts';
import { progress } from '../output.ts';
import type { CastOptions } from './options.ts';
import { providerPicker } from './pick-provider.ts';

export interface TerminalHost extends Host {
  /** The stored secrets, which must stay out of the output as they do out of the loom. */
  secrets: Secrets;
  close(): Promise<void>;
}

/** The workspace's loom and models. While its app runs, turns go through the app, which shows them live. */
export async function openTerminalHost(workspace: Workspace, options: CastOptions): Promise<TerminalHost> {
  prepareWorkspace(workspace);
  const secrets = openSecrets(workspace);
  const pick = providerPicker(options, workspace, secrets);
  const provider = async (choice: ModelChoice) => pick(choice);

  const connection = await findHost(workspace);
  if (connection) Object.assign(process.env, await connection.api.loom.invite().finally(connection.close));
  const link = connection && hostLink();
  if (link) {
    const app = hostOver(link);
    link.handle(cancelRequest, cancelEntity);
    const askInApp: Host['approve'] = (request, signal) => {
      progress(`Waiting for you to approve ${request.call.gate} in the app.`);
      return app.approve(request, signal);
    };
    const approve = process.stdin.isTTY ? askOnTerminal : askInApp;
    return { ...app, agent: undefined, provider, approve, secrets, close: async () => link.close() };
  }

  const store = await startStore(workspace.database);
  const journal = openJournal({ store, secrets });
  return {
    provider,
    secrets,
    approve: askOnTerminal,
    report() {},
    close: () => store.close(),
    store: {
      append: (entries) => journal.append(entries),
      path: async (id) => journal.unmask(await store.loom.path(id), ''),
      list: async (query) => journal.unmask(await store.loom.list(query), ''),
      reward: (turnId, reward) => journal.mark(turnId, { reward }),
      rewards: (turnIds) => store.loom.rewards(turnIds),
    },
  };
}
