import { Limits } from '../../model/limits.ts';
import { type RemoteStore, startStore } from '../../store/remote.ts';
import type { Workspace } from '../../system/workspace.ts';
import { openSecrets, type Secrets } from './secrets.ts';
import { openSettings, type Section, type Settings } from './settings.ts';

export interface HostOptions {
  workspace: Workspace;
  /** Of the API and the UI; any free one by default. */
  port?: number;
  /** Overrides the relay's setting for this run. */
  relayPort?: number;
  /** The NATS server that joins this relay to others. */
  nats?: string;
  /** What the other hosts of its cluster call this one. */
  name?: string;
  /** Serves the API to those of them that hold its token. */
  allowControl?: boolean;
}

/** What every service of the host is given. */
export interface Core {
  options: HostOptions;
  workspace: Workspace;
  settings: Settings;
  limits: Section<Limits>;
  secrets: Secrets;
  store: RemoteStore;
}

export async function openCore(options: HostOptions): Promise<Core> {
  const { workspace } = options;
  const settings = openSettings(workspace);
  const limits = settings.section('limits', Limits);
  const secrets = openSecrets(workspace);
  return { options, workspace, settings, limits, secrets, store: await startStore(workspace.database) };
}
