import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Command } from 'commander';
import { packageRoot } from '../../base/node/paths.ts';
import { parseHostName, parsePort, untilInterrupted, workspaceOf } from '../command.ts';
import { describeRelay } from '../messages/commands.ts';
import { print, progress } from '../output.ts';

interface ServeOptions {
  port?: number;
  relayPort?: number;
  nats?: string;
  name?: string;
  allowControl?: boolean;
  json?: boolean;
}

export function addAppCommands(program: Command): void {
  program
    .command('open', { isDefault: true })
    .description('open the desktop app (the default), or serve it where there can be no window')
    .option('--relay-port <n>', "the relay's port, in place of the setting", parsePort)
    .allowExcessArguments()
    .action(open);

  program
    .command('serve')
    .description("run the app with no window, and print the UI's address")
    .option('--port <n>', "the UI's port; any free one by default", parsePort)
    .option('--relay-port <n>', "the relay's port, in place of the setting", parsePort)
    .option('--nats <url>', 'join the cluster on this NATS server')
    .option('--name <name>', "what the cluster's other hosts call this one", parseHostName)
    .option('--allow-control', 'obey those of them that hold the token from `conclave cluster token`')
    .option('--json', 'print JSON')
    .action(serve);

  program
    .command('url')
    .description("print the address of the running app's UI, for a browser")
    .option('--json', 'print JSON')
    .action(async (options: { json?: boolean }, command: Command) => {
      const { connectToHost } = await import('../connect.ts');
      const { url, close } = await connectToHost(workspaceOf(command));
      close();
      print(options, { url }, () => url);
    });
}

async function serve(options: ServeOptions, command: Command): Promise<void> {
  const { startHost } = await import('../../main/headless.ts');
  const workspace = workspaceOf(command);
  const interrupted = untilInterrupted();
  const host = await startHost({ ...options, workspace });
  progress(`Conclave is serving ${workspace.root}. Press Ctrl+C to stop.`);
  progress(describeRelay((await host.api.messages.relay.status()).state));
  if (options.allowControl)
    progress('Other hosts may control this one. `conclave cluster token` prints their token.');
  print(options, { url: host.url }, ({ url }) => url);
  void (await import('../approvals/announce.ts')).announceApprovals(host.api);
  await interrupted;
  await host.quit();
}

async function open(options: ServeOptions, command: Command): Promise<void> {
  // Being the default, this command is also where a mistyped one ends up.
  const [stray] = command.args;
  if (stray) {
    const { didYouMean } = await import('../../base/suggest.ts');
    const known = command.parent?.commands.map((each) => each.name()) ?? [];
    command.error(`There is no command "${stray}". ${didYouMean(stray, known) ?? 'See conclave --help.'}`);
  }
  // bin/conclave.js finds Electron, and has said why when there is none.
  const electron = process.env.CONCLAVE_ELECTRON;
  if (!electron) return serve(options, command);

  const { ELECTRON_RUN_AS_NODE: _, ...env } = process.env;
  const args = [join(packageRoot, 'out', 'main', 'index.js'), `--workspace=${workspaceOf(command).root}`];
  if (options.relayPort !== undefined) args.push(`--relay-port=${options.relayPort}`);
  // Chromium refuses to start its sandbox as root.
  if (process.getuid?.() === 0) args.push('--no-sandbox');
  const app = spawn(electron, args, { stdio: 'inherit', env });
  void untilInterrupted().then(() => app.kill());
  const [code] = await once(app, 'exit');
  process.exitCode = code ?? 1;
}
