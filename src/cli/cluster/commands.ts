import { resolve } from 'node:path';
import type { Command } from 'commander';
import { z } from 'zod';
import { onHost } from '../../api/on-host.ts';
import { describeError } from '../../base/errors.ts';
import { accessWords, type ClusterStatus } from '../../model/cluster.ts';
import { reportStart } from '../agents/statuses.ts';
import { parseHostName, withAnyHost, workspaceOf } from '../command.ts';
import { readSecret } from '../input.ts';
import { type JsonOption, jsonOption, print, progress, table } from '../output.ts';

interface JoinFlags {
  name?: string;
  user?: string;
  askToken?: boolean;
  creds?: string;
  ca?: string;
  cert?: string;
  key?: string;
}

interface SendFlags extends JsonOption {
  as?: string;
  replace?: boolean;
  start?: boolean;
}

export function addClusterCommands(program: Command): void {
  const cluster = program
    .command('cluster')
    .description('join hosts over NATS; --on HOST then runs other commands there')
    // These commands act only from this host, and `workspaceOf` refuses `--on`.
    .hook('preAction', (_, action) => void workspaceOf(action));

  cluster
    .command('ls', { isDefault: true })
    .description("list the cluster's hosts")
    .option(...jsonOption)
    .action((options: JsonOption, command: Command) =>
      withAnyHost(command, async (api) => {
        const status = await api.cluster.status();
        print(options, status, listing);
        if (!status.link?.error) return;
        progress(describeError(status.link.error));
        process.exitCode = 1;
      }),
    );

  cluster
    .command('join <url>')
    .description('join the cluster on a NATS server, now and at every start of this workspace')
    .option('--name <name>', 'what the other hosts call this one', parseHostName)
    .option('--user <name>', "NATS's user; the password is typed unseen or piped in")
    .option('--ask-token', "NATS's token is typed unseen or piped in")
    .option('--creds <file>', 'a NATS credentials file')
    .option('--ca <file>', "the authority that signed the server's certificate")
    .option('--cert <file>', "this host's certificate")
    .option('--key <file>', 'its key')
    .action(join);

  cluster
    .command('leave')
    .description("leave the cluster that was joined; hosts' tokens are kept")
    .action(leave);

  cluster
    .command('token')
    .description('print the token that controls this host; whoever has it can run any code here')
    .option('--new', 'replace it, which cuts off all who hold the old one')
    .option(...jsonOption)
    .action(token);

  cluster
    .command('unlock')
    .description("store another host's token, typed unseen or piped in")
    .argument('<host>', 'its name', parseHostName)
    .action(async (host: string, _: unknown, command: Command) => {
      const given = await readSecret(`${host}'s token`);
      await withAnyHost(command, (api) => api.cluster.unlock({ host, token: given }));
      progress(`${host} accepted the token. Try: conclave ls --on ${host}`);
    });

  cluster
    .command('forget')
    .description("delete another host's token")
    .argument('<host>', 'its name', parseHostName)
    .action(forget);

  cluster
    .command('send')
    .description("send one of this workspace's agents to another host, as DNA")
    .argument('<agent>')
    .argument('<host>', 'the host that takes it', parseHostName)
    .option('--as <name>', 'its name there')
    .option('--replace', "stop an agent of that name, and move it to that host's trash")
    .option('--start', 'start it, and wait until it has connected or failed')
    .option(...jsonOption)
    .action(send);
}

async function join(url: string, flags: JoinFlags, command: Command): Promise<void> {
  const { name, user, askToken } = flags;
  const password =
    user || askToken ? await readSecret(user ? `${user}'s password` : "NATS's token") : undefined;
  const [credsFile, caFile, certFile, keyFile] = [flags.creds, flags.ca, flags.cert, flags.key].map(
    (file) => file && resolve(file),
  );
  await withAnyHost(command, async ({ cluster }) => {
    await cluster.join({ url, name, user, password, credsFile, caFile, certFile, keyFile });
    print({}, await cluster.status(), listing);
  });
}

async function token(options: JsonOption & { new?: boolean }, command: Command): Promise<void> {
  const { openSecrets } = await import('../../workspace/secrets/secrets.ts');
  const { whileLocked } = await import('../../workspace/shared-file.ts');
  const { newToken, OWN_TOKEN } = await import('../../workspace/secrets/control-tokens.ts');
  const workspace = workspaceOf(command);
  // No route of the API gives a secret out, so this works on the disk. A running host follows the change.
  const value = whileLocked(workspace, () => {
    const secrets = openSecrets(workspace);
    if (options.new || secrets.get(OWN_TOKEN) === undefined) secrets.set(OWN_TOKEN, newToken());
    return secrets.get(OWN_TOKEN) ?? '';
  });
  print(options, { token: value }, () => value);
}

async function forget(host: string, _: unknown, command: Command): Promise<void> {
  const { openSecrets } = await import('../../workspace/secrets/secrets.ts');
  const { forgetToken } = await import('../../workspace/secrets/control-tokens.ts');
  forgetToken(openSecrets(workspaceOf(command)), host);
}

async function leave(_: unknown, command: Command): Promise<void> {
  const workspace = workspaceOf(command);
  const host = await (await import('../connect.ts')).findHost(workspace);
  if (host) return void (await host.api.cluster.leave().finally(host.close));
  const { openSettings } = await import('../../workspace/settings.ts');
  openSettings(workspace).section('cluster', z.unknown()).set({});
}

function send(agent: string, host: string, flags: SendFlags, command: Command): Promise<void> {
  return withAnyHost(command, async (api) => {
    const sent = await api.cluster.send({ host, agent, name: flags.as, replace: flags.replace });
    for (const { path, reason } of sent.leftOut) progress(`Left out: ${path}. ${reason}`);
    if (!flags.start) return print(flags, sent, () => `${sent.agent} is on ${host}.`);
    const there = onHost(api, host);
    await reportStart(there, flags, there.agents.start({ names: [sent.agent], wait: true }));
  });
}

function listing({ link, hosts }: ClusterStatus): string {
  if (!link) return 'This host is not in a cluster. `conclave cluster join URL` joins one.';
  return table([
    ['NAME', 'ACCESS', 'VERSION', 'PLATFORM', 'DETAIL'],
    ...hosts.map(({ name, access, about, clash }) => [
      name,
      accessWords[access.type].toLowerCase(),
      about?.version ?? '',
      about?.platform ?? '',
      clash ? 'several hosts have this name; give each its own with --name' : '',
    ]),
  ]);
}
