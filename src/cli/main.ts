// Trials and tests start agents by the hundred, and scripts poll `ls`. So these two load none of the other commands.
import { pathToFileURL } from 'node:url';
import { modulePath } from '../base/node/paths.ts';
import { servicesThread } from './run/services-thread.ts';

const args = process.argv.slice(2);
const command = args.find(
  (arg, at) => !arg.startsWith('-') && !['--workspace', '--on'].includes(args[at - 1] ?? ''),
);
if (command === 'run') servicesThread();

if (!(command === 'ls' && (await listQuickly()))) {
  const { program } = await (command === 'run' ? import('./run/program.ts') : import('./program.ts'));
  await (await import('./execute.ts')).execute(program);
}

/** It is loaded by its path, since it is bundled alone. */
async function listQuickly(): Promise<boolean> {
  const quick: typeof import('./agents/quick-list.ts') = await import(
    pathToFileURL(modulePath('cli/agents/quick-list')).href
  );
  return quick.listQuickly(args);
}
