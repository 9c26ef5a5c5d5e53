#!/usr/bin/env node
import { ensureInterface } from '../scripts/setup/build.js';
import { ensureElectron, hasDisplay } from '../scripts/setup/electron.js';
import { onFitNode } from '../scripts/setup/node.js';
import { ensurePackages } from '../scripts/setup/packages.js';
import { isCheckout, SetupError, say } from '../scripts/setup/tools.js';

await onFitNode(async () => {
  const command = commandName(process.argv.slice(2));
  if (isCheckout) ensurePackages();
  if (isCheckout && (command === 'open' || command === 'serve')) ensureInterface();
  if (command === 'open') offerWindow();
  // Not a named import, which a Node too old to be fit would fail on.
  (await import('node:module')).enableCompileCache();
  await import(isCheckout ? '../src/cli/main.ts' : '../dist/cli/main.js');
});

/** Only as much parsing as set-up needs: the real parser may not be installed yet. */
function commandName(args) {
  if (args.some((arg) => ['-h', '--help', '-V', '--version'].includes(arg))) return 'help';
  const takesValue = ['--workspace', '--relay-port'];
  return args.find((arg, at) => !arg.startsWith('-') && !takesValue.includes(args[at - 1])) ?? 'open';
}

/** `open` shows a window when CONCLAVE_ELECTRON is set, and else serves the UI to a browser. */
function offerWindow() {
  try {
    if (!hasDisplay()) throw new SetupError('There is no display.');
    process.env.CONCLAVE_ELECTRON = ensureElectron();
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    delete process.env.CONCLAVE_ELECTRON;
    say(error.message);
    say('The app will be served to your browser instead.');
  }
}
