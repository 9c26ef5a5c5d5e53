import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { errorInfo } from '../base/errors.ts';
import { pinFolder } from '../base/node/pinned-folders.ts';
import { Deployment, type DeploymentOptions } from '../deployment/deployment.ts';
import { SharedLoom } from '../deployment/loom/sharing.ts';
import type { Variables } from '../launch/environment.ts';
import type { Channel } from '../link/channel.ts';
import { openLink } from '../link/host-link.ts';
import { startStore } from '../store/remote.ts';
import { openConfig, type WorkspaceConfig } from '../workspace/config.ts';
import { addressPath } from '../workspace/host-address.ts';
import { noSecrets } from '../workspace/secrets/secrets.ts';
import { prepareWorkspace, type Workspace } from '../workspace/workspace.ts';
import { progress } from './output.ts';

/** A deployment that lasts for one command. It records to the workspace's loom, with or without a host. */
export interface CommandDeployment {
  deployment: Deployment;
  shared: SharedLoom;
  close(): Promise<void>;
}

interface CommandOptions extends Pick<DeploymentOptions, 'approve'> {
  /** Given, a locked key ring is no failure: this is called, the agents get no secrets, and no turn is kept. */
  onKeyRingLocked?(): void;
}

export async function startCommandDeployment(
  workspace: Workspace,
  { approve, onKeyRingLocked }: CommandOptions = {},
): Promise<CommandDeployment> {
  // If the workspace is moved while the command runs, its turns must not go to a new one at the old path.
  if (existsSync(workspace.root)) pinFolder(workspace.root);
  let config: WorkspaceConfig;
  let isLocked = false;
  try {
    config = openConfig(workspace);
  } catch (error) {
    if (!onKeyRingLocked || errorInfo(error).code !== 'keyring_locked') throw error;
    onKeyRingLocked();
    isLocked = true;
    config = openConfig(workspace, noSecrets(error));
  }
  const deployment: Deployment = await Deployment.start({
    config,
    inherited: () => ({ ...process.env }) as Variables,
    shellWins: true,
    approve,
    openStore() {
      // Turns whose secrets could not be masked must stay out of the workspace's loom.
      if (isLocked) return startStore(join(deployment.linkFolder, 'conclave.db'));
      prepareWorkspace(workspace);
      return startStore(workspace.database);
    },
  });
  deployment.meter.warned.add(progress);
  const shared = new SharedLoom(deployment.loom, () => linkToApp(workspace));
  return { deployment, shared, close: () => deployment.close().then(() => shared.close()) };
}

async function linkToApp(workspace: Workspace): Promise<Channel | undefined> {
  if (!existsSync(addressPath(workspace))) return undefined;
  const host = await (await import('./connect.ts')).findHost(workspace);
  return host && openLink(await host.api.loom.invite().finally(host.close));
}
