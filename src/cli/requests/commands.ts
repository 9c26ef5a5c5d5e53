import { type Command, Option } from 'commander';
import { formatDate } from '../../base/format.ts';
import { parseCount, withAnyHost } from '../command.ts';
import { type JsonOption, jsonOption, print, table } from '../output.ts';

export function addRequestCommands(program: Command): void {
  const requests = program.command('requests').description('see all that one ask caused, and what it cost');

  requests
    .command('ls', { isDefault: true })
    .description('list the latest requests, newest first')
    .option('-n, --limit <n>', 'how many; 50 by default', parseCount)
    .option(...jsonOption)
    .action(async (options: JsonOption & { limit?: number }, command: Command) => {
      const found = await withAnyHost(command, (api) => api.requests.list(options));
      print(options, found, () =>
        found.length === 0
          ? 'No requests yet. `conclave ask AGENT TEXT` makes one.'
          : table([
              ['ID', 'TIME', 'FROM', 'TO', 'PAYLOAD'],
              ...found.map(({ id, at, asker, agent, line }) => [id, formatDate(at), asker, agent, line]),
            ]),
      );
    });

  requests
    .command('show')
    .description("draw a request's asks, turns and tool calls, with each agent's cost")
    .argument('<id>', 'as `conclave requests` lists it')
    .addOption(
      new Option('--as <drawing>', 'how to draw it').choices(['waterfall', 'sequence']).default('waterfall'),
    )
    .option(...jsonOption)
    .action(async (id: string, options: JsonOption & { as: 'waterfall' | 'sequence' }, command: Command) => {
      const { drawRequest } = await import('./draw.ts');
      const report = await withAnyHost(command, (api) => api.requests.get({ id }));
      print(options, report, () => drawRequest(report, options.as));
    });
}
