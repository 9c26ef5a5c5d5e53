#!/usr/bin/env node
import { isFit, readyBundle } from '../scripts/setup/ready.js';

const command = commandName(process.argv.slice(2));
const needsOnlyCode = !['open', 'serve', 'up'].includes(command) && !process.env.CONCLAVE_RELAUNCHED;
const ready = needsOnlyCode && isFit(process.versions.node) && readyBundle();
if (ready) await run(ready);
else await (await import('../scripts/setup/prepare.js')).prepareAndRun(command, run);

async function run(bundle) {
  process.getBuiltinModule('node:module').enableCompileCache();
  await import(process.getBuiltinModule('node:url').pathToFileURL(`${bundle}/cli-main.mjs`).href);
}

/** Only as much parsing as set-up needs: the real parser may not be installed yet. */
function commandName(args) {
  if (args.some((arg) => ['-h', '--help', '-V', '--version'].includes(arg))) return 'help';
  const takesValue = ['--workspace', '--relay-port'];
  return args.find((arg, at) => !arg.startsWith('-') && !takesValue.includes(args[at - 1])) ?? 'open';
}
