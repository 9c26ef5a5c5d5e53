import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { modulePath } from '../../src/base/node/paths.ts';
import { startNats } from '../../src/relay/test-support/nats-process.ts';
import { OWN_TOKEN } from '../../src/workspace/secrets/control-tokens.ts';
import { openSecrets } from '../../src/workspace/secrets/secrets.ts';
import { test as base } from './index.ts';
import { scratchWorkspace } from './workspace.ts';

async function serve(name: string, nats: string, flags: string[]) {
  const workspace = scratchWorkspace();
  const args = ['--workspace', workspace.root, '--relay-port', '0', '--nats', nats, '--name', name, ...flags];
  const child = spawn(process.execPath, [modulePath('cli/main'), 'serve', ...args], {
    stdio: ['ignore', 'pipe', 'ignore'],
    env: { ...process.env, ...workspace.env },
  });
  const exited = once(child, 'exit');
  await Promise.race([once(child.stdout, 'data'), exited]);
  const token = openSecrets(workspace).get(OWN_TOKEN) ?? '';
  return { name, workspace, token, stop: () => child.kill() && exited };
}

export const test = base.extend<{
  /** A real NATS server. `serve` starts another host on it, which accepts control unless given other flags. */
  nats: Awaited<ReturnType<typeof startNats>> & {
    serve(name: string, flags?: string[]): ReturnType<typeof serve>;
  };
}>({
  nats: async ({ workspace }, use) => {
    const server = await startNats(workspace.root);
    const hosts = [];
    await use({
      ...server,
      async serve(name, flags = ['--allow-control']) {
        const host = await serve(name, server.address, flags);
        hosts.push(host);
        return host;
      },
    });
    await Promise.all(hosts.map((host) => host.stop()));
    await server.kill();
    for (const host of hosts) host.workspace.remove();
  },
});
