import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { onHost } from '../../../../api/on-host.ts';
import { modulePath } from '../../../../base/node/paths.ts';
import { connectToHost } from '../../../../cli/connect.ts';
import { OWN_TOKEN } from '../../../../workspace/secrets/control-tokens.ts';
import { openSecrets } from '../../../../workspace/secrets/secrets.ts';
import { testHost, testWorkspace } from '../../test-support/test-host.ts';

export const tokenOf = ({ workspace }) => openSecrets(workspace).get(OWN_TOKEN);

/** A host in this process. Its `api` goes through the socket, as the window's and the command line's do. */
export async function member(name, options, ...examples) {
  const host = await testHost(testWorkspace(...examples), { name, ...options });
  const { api, close } = await connectToHost(host.workspace);
  onTestFinished(close);
  return { ...host, name, api };
}

/** `conclave serve --allow-control` in a process of its own, which can be killed. */
export async function servedMember(name, nats, workspace = testWorkspace()) {
  const flags = ['--workspace', workspace.root, '--relay-port', '0', '--nats', nats, '--name', name];
  const child = spawn(process.execPath, [modulePath('cli/main'), 'serve', '--allow-control', ...flags], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const exited = once(child, 'exit');
  const end = (signal) => child.kill(signal) && exited;
  onTestFinished(() => end('SIGTERM'));
  await Promise.race([once(child.stdout, 'data'), exited]);
  return { name, workspace, api: (await connectToHost(workspace)).api, kill: () => end('SIGKILL') };
}

/** Gives `controller` the token of `host`, and returns that host's API as seen from there. */
export async function control(controller, host) {
  await controller.api.cluster.unlock({ host: host.name, token: tokenOf(host) });
  return onHost(controller.api, host.name);
}

/** Follows the list of hosts, as the Cluster view does. The result gives each one's access by name. */
export async function watchAccess({ api }) {
  let hosts = [];
  const stream = await api.cluster.watch();
  (async () => {
    for await (const status of stream) hosts = status.hosts;
  })().catch(() => {});
  return () => Object.fromEntries(hosts.map(({ name, access }) => [name, access.type]));
}
