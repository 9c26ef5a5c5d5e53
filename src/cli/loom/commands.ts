import { type Command, Option } from 'commander';
import { commandTarget, parseCount, repeated, withAnyHost, withHost, workspaceOf } from '../command.ts';
import { addCastOptions, parseAmount } from '../engine/options.ts';

export function addLoomCommands(program: Command): void {
  const loom = program.command('loom').description('read, fork, export and import LLM threads');

  loom
    .command('ls')
    .description('list the latest threads, newest first')
    .option('--agent <name>', "only this agent's")
    .option('--search <words>', 'only those that hold these words')
    .option('-n, --limit <n>', 'how many; 100 by default', parseCount)
    .option('--json', 'print JSON')
    .action((options, command: Command) =>
      withAnyHost(command, async (api) => (await import('./list.ts')).listThreads(api, options)),
    );

  loom
    .command('show')
    .description("print a thread's turns, each with its id")
    .argument('[id]', 'a thread, or any turn in it; by default the newest thread')
    .option('--agent <name>', "with no id, this agent's newest")
    .option('--json', 'print JSON')
    .action((id: string | undefined, options, command: Command) =>
      withAnyHost(command, async (api) => (await import('./list.ts')).showThread(api, id, options)),
    );

  loom
    .command('export')
    .description('print the loom as JSON Lines, a turn on each, with secrets masked')
    .option('--thread <id>', 'only the thread that holds this turn or entity')
    .option('--agent <name>', "only this agent's threads")
    .addOption(
      new Option('--request <id>', 'only the threads that this request ran').conflicts(['thread', 'agent']),
    )
    .addOption(
      new Option('--format <name>', 'chat is training data, a conversation on each line')
        .choices(['turns', 'chat'])
        .default('turns'),
    )
    .option('-o, --output <file>', 'write to this file')
    .addOption(
      new Option('--otlp <url>', 'send traces to this collector instead').conflicts(['output', 'format']),
    )
    .option('--json', 'print JSON, as it does anyway')
    .action(async (options, command: Command) => {
      const { exportThreads, exportThreadsOf } = await import('./transfer.ts');
      const { workspace, on } = commandTarget(command);
      if (on === undefined) await exportThreads(workspace, options);
      else await withHost(command, (api) => exportThreadsOf(api, options));
    });

  loom
    .command('import')
    .description("add an export's turns to the loom: all of them, or none")
    .argument('<file>', 'from `conclave loom export`')
    .option('--json', 'print JSON')
    .action(async (file: string, options, command: Command) =>
      (await import('./transfer.ts')).importThreads(workspaceOf(command), file, options),
    );

  addCastOptions(loom.command('fork').description('go on from a turn in a new branch, and print its answer'))
    .argument('<turn>', "a turn's id, or an entity's for its last turn")
    .argument('[intent]', 'left out, the fork goes on with the intent that it had')
    .option(
      '--result <call=json>',
      "another result for one of that turn's calls, by its id or its tool's name",
      repeated,
    )
    .option('--message <text>', "of a recorded turn: in place of the user's last message")
    .option('--rerun', "run a recorded turn's program again, tools and all, and go live at that turn")
    .option('--input <line>', 'for a rerun: type this in place of what was typed then', repeated)
    .option(
      '--patience <seconds>',
      'for a rerun: how long to wait for a program that does not end',
      parseAmount,
    )
    .option('--times <n>', 'run the fork several times, and say how each ended', parseCount)
    .option('--json', 'print JSON')
    .action(async (turn: string, intent: string | undefined, options, command: Command) =>
      (await import('./fork.ts')).forkThread(workspaceOf(command), turn, intent, options),
    );

  loom
    .command('prompt')
    .description("name the prompt that made a turn, and its place in the agent's source")
    .argument('<turn>', "a turn's id, or an entity's for its last turn")
    .option('--json', 'print JSON')
    .action((turn: string, options, command: Command) =>
      withAnyHost(command, async (api) => (await import('./genes.ts')).showPrompt(api, turn, options)),
    );

  loom
    .command('keep')
    .description("show the diff that gives an agent a fork's prompt and model, and write it with --yes")
    .argument('<fork>', "a fork's id, or that of one of its turns")
    .option('-y, --yes', "write the change into the agent's source")
    .option('--json', 'print JSON')
    .action((fork: string, options, command: Command) =>
      withAnyHost(command, async (api) => (await import('./genes.ts')).keepChange(api, fork, options)),
    );
}
