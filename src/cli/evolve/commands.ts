import type { Command } from 'commander';
import { InvalidArgumentError } from 'commander';
import { parseCap } from '../amounts.ts';
import { parseCount, pathOrAgent, workspaceOf } from '../command.ts';
import { jsonOption } from '../output.ts';

const load = () => import('./actions.ts');
const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

function parseSeed(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number, such as 0 or 42.');
}

/** Adds the options of a command that writes a child. */
const writing = (command: Command): Command =>
  command
    .option('-o, --output <folder>', 'the folder to make for the child')
    .option('--carry-env', "copy its parent's .env into the child")
    .option('--grant <secret>', "grant the child one of its parent's secrets; may be repeated", repeated)
    .option(...jsonOption);

export function addEvolveCommands(program: Command): void {
  writing(
    program
      .command('evolve')
      .description("search among the parents' genes for a child that scores better, and write the best")
      .argument('<evaluation>', "an evaluation's file or name")
      .requiredOption(
        '--parents <source...>',
        "agents' folders or names, or DNA files; naming one is trusting it",
      )
      .option('--budget <cases>', 'the most cases to run, the held-out ones included', parseCount)
      .option('--dollars <amount>', 'the most to spend on models', parseCap)
      .option('--seed <n>', 'decides which cases are held out, and which children are tried', parseSeed, 0)
      .option(
        '--try <id=value>',
        'another prompt, model or description for a gene; may be repeated',
        repeated,
      )
      .option('--keep <id>', 'a gene that must not vary; may be repeated', repeated)
      .option('--vary <id>', "a hook or a fuse's winner that may vary; may be repeated", repeated)
      .option('--fuse', 'also try the parents as one flow with one state')
      .option('--propose [model]', 'let a model read failing cases and propose prompts and descriptions')
      .option('--provider <name>', "the provider of that model; else the workspace's default")
      .option('--dry-run', 'print the genes and the estimate, and run nothing'),
  ).action(async (evaluation: string, flags, command: Command) => {
    const workspace = workspaceOf(command);
    const parents = flags.parents.map((given: string) => pathOrAgent(given, workspace));
    await (await load()).evolve(evaluation, { ...flags, parents }, workspace);
  });

  const evolutions = program
    .command('evolutions')
    .description('look at, resume and remove the searches that evolve began');
  evolutions
    .command('ls')
    .description('list them, the newest first')
    .option(...jsonOption)
    .action(async (flags, command: Command) => (await load()).list(flags, workspaceOf(command)));
  writing(
    evolutions
      .command('show')
      .description('print its children and what each gene changed; with -o, write a child')
      .argument('<id>', 'its number', parseCount)
      .option('--child <n>', 'the child to write; else the best', parseCount),
  ).action(async (id: number, flags, command: Command) =>
    (await load()).show(id, flags, workspaceOf(command)),
  );
  writing(
    evolutions
      .command('resume')
      .description('go on with one that was paused or interrupted')
      .argument('<id>', 'its number', parseCount),
  ).action(async (id: number, flags, command: Command) =>
    (await load()).resume(id, flags, workspaceOf(command)),
  );
  evolutions
    .command('remove')
    .description('delete its journal')
    .argument('<id>', 'its number', parseCount)
    .option(...jsonOption)
    .action(async (id: number, flags, command: Command) =>
      (await load()).remove(id, flags, workspaceOf(command)),
    );
}
