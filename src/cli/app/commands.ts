import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Command } from 'commander';
import { packageRoot } from '../../base/node/paths.ts';
import { parsePort, parseSeconds, untilInterrupted, workspaceOf } from '../command.ts';
import { print, progress } from '../output.ts';
import { addServeOptions, type ServeOptions, serve } from './serve.ts';
import type { UpOptions } from './up.ts';

export function addAppCommands(program: Command): void {
  program
    .command('open', { isDefault: true })
    .description('open the desktop app (the default), or serve it where there can be no window')
    .option('--relay-port <n>', "the relay's port, in place of the setting", parsePort)
    .allowExcessArguments()
    .action(open);

  addServeOptions(
    program.command('serve').description("run the app with no window, and print the UI's address"),
  ).action(serve);

  const up = program
    .command('up')
    .description('serve the workspace and keep a team running, until a signal stops it')
    .argument('[group]', 'by default every group, or with no groups every agent')
    .option('--a2a-port <n>', 'serve the agents that answer over A2A, on loopback', parsePort)
    .option('--drain <seconds>', 'how long open requests get to finish at a stop', parseSeconds, 30);
  addServeOptions(up).action(async (group: string | undefined, options: UpOptions, command: Command) =>
    (await import('./up.ts')).up(group, options, workspaceOf(command)),
  );

  program
    .command('a2a-token')
    .description('print the bearer token of `up --a2a-port`')
    .option('--new', 'replace it; the old one stops working at once')
    .option('--json', 'print JSON')
    .action(async (options: { new?: boolean; json?: boolean }, command: Command) => {
      const { openSecrets } = await import('../../workspace/secrets/secrets.ts');
      const { A2A_TOKEN, ensureA2aToken } = await import('../../workspace/secrets/control-tokens.ts');
      const secrets = openSecrets(workspaceOf(command));
      if (options.new) secrets.delete(A2A_TOKEN);
      if (process.env[A2A_TOKEN])
        progress(`This is the value of ${A2A_TOKEN}, which comes before the stored token.`);
      print(options, { token: ensureA2aToken(secrets) }, ({ token }) => token);
    });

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
  if (process.getuid?.() === 0) {
    progress('conclave: Chromium refuses to start its sandbox as root, so the window runs without it.');
    args.push('--no-sandbox');
  }
  const app = spawn(electron, args, { stdio: 'inherit', env });
  void untilInterrupted().then(() => app.kill());
  const [code] = await once(app, 'exit');
  process.exitCode = code ?? 1;
}
