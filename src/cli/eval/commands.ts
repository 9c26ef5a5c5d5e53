import { type Command, InvalidArgumentError } from 'commander';
import { parseCap } from '../amounts.ts';
import { parseCount, parseSeconds, workspaceOf } from '../command.ts';
import { jsonOption } from '../output.ts';

const running = () => import('./running.ts');
const stored = () => import('./stored.ts');
const files = () => import('./files.ts');

const FILE_HELP = "an evaluation's YAML file, or its name in evals/";
const RUN_HELP = "a run's number";
const capOption = [
  '--cap <dollars>',
  'for each run: make no model call once this is spent; calls in flight may pass it',
  parseCap,
] as const;
const junitOption = ['--junit <file>', 'write a JUnit report'] as const;
const allOption = ['--all', 'list every case, however many passed'] as const;
const repeatOption = [
  '--repeat <n>',
  "which of the case's repeats; else the first that did not pass",
  parseCount,
] as const;

export function addEvalCommands(program: Command): void {
  const evals = program
    .command('eval')
    .description('score an agent on cases, and compare runs')
    .addHelpText(
      'after',
      '\n`conclave eval FILE` is short for `conclave eval run FILE`, whose --help has its options.',
    );

  evals
    .command('run', { isDefault: true })
    .description('run an evaluation: 0 is a pass, 1 is under its threshold, 2 did not finish')
    .argument('<file>', FILE_HELP)
    .option('--agent <name>', "an agent's name or folder, in place of the file's")
    .option('--against <name>', 'run this agent too, and say whether the other is better')
    .option('--repeat <n>', 'run each case this many times', parseCount)
    .option('--case <id...>', 'only these cases')
    .option('--limit <n>', 'only the first cases', parseCount)
    .option('--concurrency <n>', 'how many cases run at once; 4 by default', parseCount)
    .option('--fresh', 'start the agents anew, with no state, for each case')
    .option('--timeout <seconds>', 'how long an answer may take; 120 by default', parseSeconds)
    .option('--threshold <score>', 'the least score that passes, from 0 to 1', parseShare)
    .option(...capOption)
    .option('--estimate', 'say what it would cost, and run nothing')
    .option(...junitOption)
    .option(...allOption)
    .option(...jsonOption)
    .action(async (file: string, flags, command: Command) =>
      (await running()).run(file, flags, workspaceOf(command)),
    );

  evals
    .command('resume')
    .description('run the cases that a cancelled, capped or killed run has left')
    .argument('<run>', RUN_HELP, parseCount)
    .option(...capOption)
    .option(...junitOption)
    .option(...allOption)
    .option(...jsonOption)
    .action(async (id: number, flags, command: Command) =>
      (await running()).resume(id, flags, workspaceOf(command)),
    );

  evals
    .command('rescore')
    .description("grade a run's answers by the scorers and targets as they are now, with no model call")
    .argument('<run>', RUN_HELP, parseCount)
    .option('--judge', 'ask the judge for the verdicts that it has not given')
    .option(...junitOption)
    .option(...allOption)
    .option(...jsonOption)
    .action(async (id: number, flags, command: Command) =>
      (await running()).rescore(id, flags, workspaceOf(command)),
    );

  evals
    .command('ls')
    .description("list the workspace's evaluations")
    .option(...jsonOption)
    .action(async (flags, command: Command) => (await files()).list(flags, workspaceOf(command)));

  evals
    .command('cases')
    .description("list an evaluation's cases as they were read, with their ids")
    .argument('<file>', FILE_HELP)
    .option(...jsonOption)
    .action(async (file: string, flags, command: Command) =>
      (await files()).cases(file, flags, workspaceOf(command)),
    );

  evals
    .command('add')
    .description('add a case, and with --agent begin the evaluation if there is none')
    .argument('<file>', FILE_HELP)
    .argument('<input...>', 'text, or a JSON object or list; several are a conversation')
    .option('--target <value>', 'what is expected')
    .option('--id <id>', 'a name for the case')
    .option('--agent <name>', 'the agent of a new evaluation')
    .option(...jsonOption)
    .action(async (file: string, inputs: string[], flags, command: Command) =>
      (await files()).add(file, inputs, flags, workspaceOf(command)),
    );

  evals
    .command('runs')
    .description('list runs, newest first')
    .argument('[file]', FILE_HELP)
    .option('--limit <n>', 'how many', parseCount, 20)
    .option(...jsonOption)
    .action(async (file: string | undefined, flags, command: Command) =>
      (await stored()).list(file, flags, workspaceOf(command)),
    );

  evals
    .command('show')
    .description("show a run, or one case's answer, grades and trail")
    .argument('<run>', RUN_HELP, parseCount)
    .argument('[case]', "a case's id")
    .option(...repeatOption)
    .option(...junitOption)
    .option(...allOption)
    .option(...jsonOption)
    .action(async (id: number, caseId: string | undefined, flags, command: Command) =>
      (await stored()).show(id, caseId, flags, workspaceOf(command)),
    );

  evals
    .command('compare')
    .description(
      'say which cases were fixed and broken between two runs, and whether that is more than chance',
    )
    .argument('<before>', RUN_HELP, parseCount)
    .argument('<after>', RUN_HELP, parseCount)
    .option(...jsonOption)
    .action(async (before: number, after: number, flags, command: Command) =>
      (await stored()).compare(before, after, flags, workspaceOf(command)),
    );

  evals
    .command('mark')
    .description('give your own verdict on a result, to see how often the judge agrees')
    .argument('<run>', RUN_HELP, parseCount)
    .argument('<case>', "a case's id")
    .argument('<verdict>', 'pass, fail or clear', parseVerdict)
    .option(...repeatOption)
    .option('--note <text>', 'why')
    .option(...jsonOption)
    .action(async (id: number, caseId: string, verdict: string, flags, command: Command) =>
      (await stored()).mark(id, caseId, verdict, flags, workspaceOf(command)),
    );

  evals
    .command('thread')
    .description("copy a result's turns to the loom, where `loom fork` takes them")
    .argument('<run>', RUN_HELP, parseCount)
    .argument('<case>', "a case's id")
    .option(...repeatOption)
    .option(...jsonOption)
    .action(async (id: number, caseId: string, flags, command: Command) =>
      (await stored()).thread(id, caseId, flags, workspaceOf(command)),
    );

  evals
    .command('cancel')
    .description('stop a run that the app or another command is running')
    .argument('<run>', RUN_HELP, parseCount)
    .option(...jsonOption)
    .action(async (id: number, flags, command: Command) =>
      (await stored()).cancel(id, flags, workspaceOf(command)),
    );

  evals
    .command('remove')
    .description('delete a run, with its answers and marks')
    .argument('<run>', RUN_HELP, parseCount)
    .option(...jsonOption)
    .action(async (id: number, flags, command: Command) =>
      (await stored()).remove(id, flags, workspaceOf(command)),
    );
}

function parseShare(text: string): number {
  if (text.trim() && Number(text) >= 0 && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError('Give a score from 0 to 1, such as 0.9.');
}

function parseVerdict(text: string): string {
  if (['pass', 'fail', 'clear'].includes(text)) return text;
  throw new InvalidArgumentError('Give pass, fail or clear.');
}
