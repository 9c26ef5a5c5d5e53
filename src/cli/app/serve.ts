import type { Command } from 'commander';
import type { Host, HostOptions } from '../../main/headless.ts';
import { parseHostName, parsePort, untilInterrupted, workspaceOf } from '../command.ts';
import { describeRelay } from '../messages/commands.ts';
import { type JsonOption, jsonOption, print, progress } from '../output.ts';

export type ServeOptions = Omit<HostOptions, 'workspace'> & JsonOption;

export function addServeOptions(command: Command): Command {
  return command
    .option('--port <n>', "the UI's port; any free one by default", parsePort)
    .option('--relay-port <n>', "the relay's port, in place of the setting", parsePort)
    .option('--nats <url>', 'join the cluster on this NATS server')
    .option('--name <name>', "what the cluster's other hosts call this one", parseHostName)
    .option('--allow-control', "obey the cluster's hosts that hold the token from `conclave cluster token`")
    .option(...jsonOption);
}

/** Starts a host with no window, and says so. */
export async function startServing(options: HostOptions): Promise<Host> {
  const { startHost } = await import('../../main/headless.ts');
  const host = await startHost(options);
  progress(`Conclave is serving ${options.workspace.root}. Press Ctrl+C to stop.`);
  progress(describeRelay((await host.api.messages.relay.status()).state));
  if (options.allowControl)
    progress('Other hosts may control this one. `conclave cluster token` prints their token.');
  void (await import('../approvals/announce.ts')).announceApprovals(host.api);
  return host;
}

export async function serve(options: ServeOptions, command: Command): Promise<void> {
  const workspace = workspaceOf(command);
  const interrupted = untilInterrupted();
  const host = await startServing({ ...options, workspace });
  print(options, { url: host.url }, ({ url }) => url);
  await interrupted;
  await host.quit();
}
