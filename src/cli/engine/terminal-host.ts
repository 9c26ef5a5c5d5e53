import { askOnTerminal } from '../../engine/approval.ts';
import { configError } from '../../engine/errors.ts';
import { cancelEntity, type Host, hostOver } from '../../engine/host.ts';
import { hostLink } from '../../link/host-link.ts';
import { openJournal } from '../../main/host/loom/journal.ts';
import { openProviders } from '../../main/host/loom/providers.ts';
import { openSecrets, type Secrets } from '../../main/host/secrets.ts';
import { openSettings } from '../../main/host/settings.ts';
import { type ModelChoice, type Provider, providerFromEnvironment } from '../../model/providers.ts';
import { cancelRequest } from '../../model/runs.ts';
import { startStore } from '../../store/remote.ts';
import { prepareWorkspace, type Workspace } from '../../system/workspace.ts';
import { findHost } from '../connect.ts';
import { progress } from '../output.ts';
import type { CastOptions } from './options.ts';

export interface TerminalHost extends Host {
  /** The stored secrets, which must stay out of the output as they do out of the loom. */
  secrets: Secrets;
  close(): Promise<void>;
}

/** The workspace's loom and models. While its app runs, turns go through the app, which shows them live. */
export async function openTerminalHost(workspace: Workspace, options: CastOptions): Promise<TerminalHost> {
  prepareWorkspace(workspace);
  const secrets = openSecrets(workspace);
  const providers = openProviders({ settings: openSettings(workspace), secrets });
  const provider = async (choice: ModelChoice) =>
    pick(choice, options, (wanted) => providers.resolve(wanted, process.env));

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

/** Flags come first, then the environment, then the settings. */
function pick(
  choice: ModelChoice,
  options: CastOptions,
  fromSettings: (choice: ModelChoice) => Provider | null,
) {
  const { OPENAI_BASE_URL, OPENAI_MODEL } = process.env;
  const baseUrl = options.baseUrl || OPENAI_BASE_URL;
  const named = choice.provider !== undefined && !options.baseUrl;
  if (named || !(baseUrl || OPENAI_MODEL)) return fromSettings(choice);
  const provider =
    providerFromEnvironment(process.env, { model: choice.model, baseUrl }) ??
    (options.baseUrl ? null : fromSettings(choice));
  if (provider) return provider;
  throw configError('no_model', `No model is named for ${baseUrl}.`, 'Pass --model, or set OPENAI_MODEL.');
}
