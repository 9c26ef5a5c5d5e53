import type { Command } from 'commander';
import { parseMessageId, withHost, workspaceOf } from '../command.ts';
import { print } from '../output.ts';
import { addScenarioCommands } from '../trial/commands.ts';

export function addDebuggerCommands(program: Command): void {
  program
    .command('trace')
    .description('show what each agent did with a message, and why')
    .argument('[id]', 'a message; by default the last that an agent acted or failed on', parseMessageId)
    .option('--json', 'print the trail as JSON')
    .action(async (id: number | undefined, options, command: Command) => {
      const { printTrail } = await import('../../model/debugger/trail.ts');
      print(options, await withHost(command, (api) => api.debugger.trail({ id })), printTrail);
    });

  addScenarioCommands(program);

  program
    .command('mcp')
    .description('serve the workspace to a coding assistant, over MCP on standard input and output')
    .action(async (_options, command: Command) => {
      const { serveMcp } = await import('./mcp.ts');
      serveMcp(workspaceOf(command));
    });
}
