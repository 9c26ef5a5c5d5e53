import type { Command } from 'commander';
import { jsonOption } from '../output.ts';

const actions = () => import('./actions.ts');
const agentOption = [
  '--agent <name>',
  "that agent's cap, which its instances share; else the workspace's",
] as const;

export function addBudgetCommands(program: Command): void {
  const budget = program.command('budget').description('cap what models may cost in a day');

  budget
    .command('ls', { isDefault: true })
    .description("list the caps, today's spend and the warnings")
    .option(...jsonOption)
    .action(async (options, command) => (await actions()).list(options, command));

  budget
    .command('set')
    .description('set a daily cap, which running agents follow at once')
    .argument('<dollars>', 'US dollars a day, such as 5 or 0.50; 0 refuses every call that could cost money')
    .option(...agentOption)
    .option('--tokens <count>', 'the cap for models of unknown price; else 200,000 for each dollar')
    .option(...jsonOption)
    .action(async (dollars, options, command) => (await actions()).set(dollars, options, command));

  budget
    .command('clear')
    .description('remove a daily cap')
    .option(...agentOption)
    .option(...jsonOption)
    .action(async (options, command) => (await actions()).clear(options, command));

  budget
    .command('warn')
    .description('choose when to be warned')
    .argument('[dollars]', "the workspace's spend in a day, or off; at first 5")
    .option('--loop <answers>', 'how many answers in a row make a loop, or off; at first 50')
    .option(...jsonOption)
    .action(async (dollars, options, command) => (await actions()).warn(dollars, options, command));

  budget
    .command('pause')
    .description('pause the agents that keep answering each other')
    .option(...jsonOption)
    .action(async (options, command) => (await actions()).pause(options, command));

  budget
    .command('continue')
    .description('let the agents of a paused loop go on')
    .option(...jsonOption)
    .action(async (options, command) => (await actions()).resumeAgents(options, command));
}
