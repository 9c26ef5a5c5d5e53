import { resolve } from 'node:path';
import type { Command } from 'commander';
import { parsePort, pathOrAgent, workspaceOf } from '../command.ts';
import type { RunFlags } from './services.ts';

export function addRunCommands(program: Command): void {
  program
    .command('run')
    .description('run one agent in the foreground; naming it is trusting it')
    .argument('<folder>', "the agent's folder, or its name in the workspace")
    .argument('[args...]', 'after --, arguments for the agent')
    .option('--host <host>', 'the relay to join, whatever the agent names')
    .option('--port <n>', "that relay's port", parsePort)
    .option('--install', 'install a Python package that the agent lacks, without asking')
    .action(async (folder: string, args: string[], flags: RunFlags, command) => {
      const { runInForeground } = await import('./foreground.ts');
      const workspace = workspaceOf(command);
      await runInForeground(resolve(pathOrAgent(folder, workspace)), args, flags, workspace);
    });
}
