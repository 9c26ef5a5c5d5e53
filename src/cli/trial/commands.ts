import type { Command } from 'commander';
import { parseMessageId, parseSeconds, pathOrAgent, workspaceOf } from '../command.ts';

const load = () => import('./actions.ts');

const PATIENCE_HELP =
  'how long to wait for a sender or a command that cannot report that it is done; 3 by default';
const TIMEOUT_HELP = 'how long a handler or a model call may take; 120 by default';

export function addScenarioCommands(program: Command): void {
  program
    .command('replay')
    .description('play a scenario to fresh agents, and fail if their answers changed')
    .argument('<file>', 'a scenario saved from the app')
    .option('--timeout <seconds>', 'how much longer than recorded an answer may take', parseSeconds, 10)
    .option('--real-time', 'keep the recorded pauses between inputs')
    .option('--live', 'call the model, in place of its recorded replies')
    .option('--patience <seconds>', PATIENCE_HELP, parseSeconds)
    .option('--json', 'print the result as JSON')
    .action(async (file: string, flags, command: Command) => {
      const isTimeoutGiven = command.getOptionValueSource('timeout') !== 'default';
      await (await load()).replay(file, { ...flags, isTimeoutGiven }, workspaceOf(command));
    });

  program
    .command('scenario')
    .description('keep traffic to replay as a test')
    .command('save')
    .description('write scenarios/NAME.json from the history, once replays show that it passes')
    .argument('<name>')
    .option('--from <id>', 'the first message; else the first since the agents connected', parseMessageId)
    .option('--to <id>', 'the last message, whose answers are included; else the newest', parseMessageId)
    .option(
      '--agents <names>',
      'the agents to test, with commas between; else all that were connected',
      parseList,
    )
    .option('--ignore <fields>', 'fields never to compare, beyond those that are seen to vary', parseList)
    .option('--replace', 'replace a scenario of the same name')
    .option('--timeout <seconds>', TIMEOUT_HELP, parseSeconds)
    .option('--patience <seconds>', PATIENCE_HELP, parseSeconds)
    .option('--json', 'print JSON')
    .action(async (name: string, flags, command: Command) =>
      (await load()).save(name, flags, workspaceOf(command)),
    );
}

export function addTrialCommand(dna: Command): void {
  dna
    .command('trial')
    .description(
      'run a merge and its parents on the same messages: 0 is the same, 1 differs, 2 compared nothing',
    )
    .argument('<result>', "an agent's folder or name, or a DNA file; naming it is trusting it")
    .requiredOption('--parents <source...>', "agents' folders or names, or DNA files")
    .requiredOption('--messages <file>', 'a JSON payload on each line')
    .option('--as-messages', 'send each as a message, even to an agent that answers asks')
    .option('--timeout <seconds>', TIMEOUT_HELP, parseSeconds)
    .option('--patience <seconds>', PATIENCE_HELP, parseSeconds)
    .option('--json', 'print JSON')
    .action(async (result: string, flags, command: Command) => {
      const workspace = workspaceOf(command);
      const parents = flags.parents.map((given: string) => pathOrAgent(given, workspace));
      await (await load()).trial(pathOrAgent(result, workspace), { ...flags, parents }, workspace);
    });
}

const parseList = (text: string) =>
  text
    .split(',')
    .map((each) => each.trim())
    .filter(Boolean);
