import { installerVariables, type Variables } from '../launch/environment.ts';
import type { InstallOptions } from '../launch/install/installer.ts';
import { locateWorkspace } from '../workspace/workspace.ts';

/** How a program that uses a merger as a library installs packages, having no deployment to ask. */
export function localInstallOptions(): InstallOptions {
  return {
    workspace: locateWorkspace(),
    env: installerVariables(process.env as Variables, {}, []),
    sharesTerminal: true,
    onStep() {},
    onOutput: (text) => process.stderr.write(text),
  };
}
