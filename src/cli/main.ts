// Trials and tests start agents by the hundred, so `run` loads none of the other commands, and its thread starts first.
import { servicesThread } from './run/services-thread.ts';

const args = process.argv.slice(2);
const isRun =
  args.find((arg, at) => !arg.startsWith('-') && !['--workspace', '--on'].includes(args[at - 1] ?? '')) ===
  'run';
if (isRun) servicesThread();

const { program } = await (isRun ? import('./run/program.ts') : import('./program.ts'));
await (await import('./execute.ts')).execute(program);
