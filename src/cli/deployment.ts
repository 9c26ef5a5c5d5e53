import { existsSync } from 'node:fs';
import { pinFolder } from '../base/node/pinned-folders.ts';
import { Deployment, type DeploymentOptions } from '../deployment/deployment.ts';
import { SharedLoom } from '../deployment/loom/sharing.ts';
import type { Variables } from '../launch/environment.ts';
import type { Channel } from '../link/channel.ts';
import { openLink } from '../link/host-link.ts';
import { startStore } from '../store/remote.ts';
import { openConfig } from '../workspace/config.ts';
import { addressPath } from '../workspace/host-address.ts';
import { prepareWorkspace, type Workspace } from '../workspace/workspace.ts';
import { progress } from './output.ts';

/** A deployment that lasts for one command. It records to the workspace's loom, with or without a host. */
export interface CommandDeployment {
  deployment: Deployment;
  shared: SharedLoom;
  close(): Promise<void>;
}

export async function startCommandDeployment(
  workspace: Workspace,
  approve?: DeploymentOptions['approve'],
): Promise<CommandDeployment> {
  // If the workspace is moved while the command runs, its turns must not go to a new one at the old path.
  if (existsSync(workspace.root)) pinFolder(workspace.root);
  const deployment = await Deployment.start({
    config: openConfig(workspace),
    inherited: () => ({ ...process.env }) as Variables,
    shellWins: true,
    approve,
    openStore() {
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
