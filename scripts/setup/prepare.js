import { ensureInterface } from './build.js';
import { ensureBundle } from './bundle.js';
import { ensureElectron, hasDisplay } from './electron.js';
import { onFitNode } from './node.js';
import { ensurePackages } from './packages.js';
import { sandboxFault } from './sandbox.js';
import { announce, isCheckout, SetupError } from './tools.js';

/** Does the set-up that `command` needs, and then calls `run` with the folder of the bundle. */
export function prepareAndRun(command, run) {
  return onFitNode(async () => {
    if (isCheckout) ensurePackages();
    if (isCheckout && ['open', 'serve', 'up'].includes(command)) ensureInterface();
    if (command === 'open') offerWindow();
    process.env.CONCLAVE_BUNDLE = await ensureBundle();
    await run(process.env.CONCLAVE_BUNDLE);
  });
}

/** `open` shows a window when CONCLAVE_ELECTRON is set, and else serves the UI to a browser. */
function offerWindow() {
  try {
    if (!hasDisplay()) throw new SetupError('There is no display.');
    const electron = ensureElectron();
    const fault = sandboxFault(electron);
    if (fault) throw new SetupError(fault);
    process.env.CONCLAVE_ELECTRON = electron;
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    delete process.env.CONCLAVE_ELECTRON;
    announce(error.message);
    announce('The app will be served to your browser instead.');
  }
}
