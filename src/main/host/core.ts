import { ConclaveError } from '../../base/errors.ts';
import { tryLock } from '../../base/node/lock.ts';
import { pinFolder } from '../../base/node/pinned-folders.ts';
import { type RemoteStore, startStore } from '../../store/remote.ts';
import { openConfig, type WorkspaceConfig } from '../../workspace/config.ts';
import { hostLockPath } from '../../workspace/host-address.ts';
import { prepareWorkspace, type Workspace } from '../../workspace/workspace.ts';

export interface HostOptions {
  workspace: Workspace;
  /** The port of the API and the UI. The default is any free one. */
  port?: number;
  /** Overrides the relay's setting for this run. */
  relayPort?: number;
  /** The NATS server that joins this relay to others. */
  nats?: string;
  /** What the other hosts of its cluster call this one. */
  name?: string;
  /** Lets other hosts of the cluster use this host's API, if they hold its token. */
  allowControl?: boolean;
  /** Serves the agents that answer over A2A, on this port of loopback. */
  a2aPort?: number;
}

/** What every service of the host is given. */
export interface Core extends WorkspaceConfig {
  options: HostOptions;
  store: RemoteStore;
}

/** Makes this process the only one that records in the workspace, until the result is called. */
export function claimWorkspace(workspace: Workspace, hint: string): () => void {
  prepareWorkspace(workspace);
  // A command takes the lock for a moment, to learn whether a host that does not answer is alive.
  const release = tryLock(hostLockPath(workspace), 200);
  if (release) {
    const releases = [release, pinFolder(workspace.root), pinFolder(workspace.data)];
    return () => {
      for (const each of releases) each();
    };
  }
  throw new ConclaveError('workspace_in_use', 'Another Conclave is already running this workspace.', {
    where: { file: workspace.root },
    hint,
  });
}

export async function openCore(options: HostOptions): Promise<Core> {
  const { workspace } = options;
  return { ...openConfig(workspace), options, store: await startStore(workspace.database) };
}
