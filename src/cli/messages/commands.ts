import { type Command, Option } from 'commander';
import { describeError } from '../../base/errors.ts';
import type { RelayState } from '../../model/messages/relay.ts';
import {
  commandTarget,
  parseCount,
  parseHostName,
  parsePort,
  untilInterrupted,
  withHost,
  workspaceOf,
} from '../command.ts';
import { readInput } from '../input.ts';
import { print, progress } from '../output.ts';
import type { MessagesOptions } from './history.ts';

interface RelayFlags {
  port?: number;
  host?: string;
  config?: string;
  record: boolean;
  nats?: string;
  name?: string;
  wsPort?: number;
  wsHost?: string;
  tlsCert?: string;
  tlsKey?: string;
  json?: boolean;
}

export function addTrafficCommands(program: Command): void {
  program
    .command('relay')
    .description('run the relay alone')
    .option('--port <n>', '8888 by default; 0 takes any free port', parsePort)
    .option('--host <address>', 'listen beyond this machine, as on 0.0.0.0; there is no authentication')
    .option('--config <file>', "Summoner's server_config.json; flags win over it")
    .option('--no-record', "do not store messages in the workspace's history")
    .option('--nats <url>', 'join the relays on this NATS server')
    .option('--name <name>', 'what their peers see in place of 127.0.0.1', parseHostName)
    .option('--ws-port <n>', 'take WebSocket peers too; CONCLAVE_RELAY_TOKEN sets their token', parsePort)
    .option('--ws-host <address>', 'where WebSocket listens; 127.0.0.1 by default')
    .option('--tls-cert <file>', 'a PEM certificate for WebSocket')
    .option('--tls-key <file>', 'its key')
    .option('--json', 'print JSON')
    .action(relay);

  program
    .command('send')
    .description("send a message to every peer on the running app's relay")
    .argument('<json>', 'the payload, or - to read it from standard input')
    .option('--raw', 'send the text as the very line, with no envelope')
    .option('--json', 'print JSON')
    .action(send);

  program
    .command('messages')
    .description('print the latest messages, oldest first')
    .argument('[filter...]', 'words and terms, such as from:seller kind:offer; put -- before a -term')
    .option('-n, --limit <n>', 'how many; 100 by default', parseCount)
    .addOption(new Option('--all', 'the whole history').conflicts('limit'))
    .option('-f, --follow', 'go on printing as messages arrive')
    .addOption(new Option('--format <format>', 'for export').choices(['jsonl', 'csv']).conflicts('json'))
    .option('--json', 'print JSON: an array, or with --follow one message a line')
    .showHelpAfterError('(a term that starts with - goes after --)')
    .action(async (filter: string[], options: MessagesOptions, command: Command) => {
      const { printMessages } = await import('./history.ts');
      await printMessages(commandTarget(command), filter.join(' '), options);
    });
}

export function describeRelay(state: RelayState): string {
  if (state.type === 'down') {
    return `There is no relay. ${describeError(state.error)} Set its port in the UI, or pass --relay-port.`;
  }
  if (state.type !== 'listening') return `Agents use someone else's relay, at ${state.address}.`;
  const addresses = [state.address, state.webSocketUrl].filter(Boolean).join(' and ');
  return [
    `The relay is listening on ${addresses}`,
    ...state.warnings.map((warning) => `Warning: ${warning}`),
  ].join('\n');
}

async function relay(flags: RelayFlags, command: Command): Promise<void> {
  const { startStandaloneRelay } = await import('../../main/headless.ts');
  const { openLimits } = await import('../../workspace/settings.ts');
  const { readServerConfig } = await import('../../relay/server-config.ts');
  const { readTls } = await import('../../relay/tls-files.ts');
  const { wsPort, wsHost, tlsCert, tlsKey } = flags;
  if (wsPort === undefined && (wsHost || tlsCert || tlsKey)) {
    command.error('--ws-host, --tls-cert and --tls-key are for WebSocket. Add --ws-port.');
  }
  const workspace = workspaceOf(command);
  const limits = openLimits(workspace).get();
  const config = flags.config ? readServerConfig(flags.config, limits.configBytes) : undefined;
  const token = process.env.CONCLAVE_RELAY_TOKEN;
  const interrupted = untilInterrupted();
  const { address, port, webSocketUrl, warnings, close } = await startStandaloneRelay({
    ...limits,
    ...config?.options,
    host: flags.host ?? config?.options.host,
    port: flags.port ?? config?.options.port,
    webSocket:
      wsPort === undefined
        ? undefined
        : { port: wsPort, host: wsHost, token, tls: readTls(tlsCert, tlsKey, '.') },
    workspace,
    record: flags.record,
    nats: flags.nats,
    name: flags.name,
    log: progress,
  });
  for (const warning of [...(config?.warnings ?? []), ...warnings]) progress(`Warning: ${warning}`);
  print(flags, { address, port, webSocketUrl }, () =>
    describeRelay({ type: 'listening', address, webSocketUrl, warnings: [] }),
  );
  await interrupted;
  await close();
}

async function send(
  given: string,
  flags: { raw?: boolean; json?: boolean },
  command: Command,
): Promise<void> {
  const { exportedMessage } = await import('../../model/messages/export.ts');
  const text = given === '-' ? await readInput() : given;
  await withHost(command, async ({ messages }) => {
    const message = await messages.send({ text, raw: flags.raw });
    const { state, peers, bridge } = await messages.relay.status();
    if (state.type === 'listening' && peers.length === 0 && !bridge)
      progress('No peer is connected, so nobody heard it.');
    print(flags, exportedMessage(message), ({ id }) => `Sent as message ${id}.`);
  });
}
