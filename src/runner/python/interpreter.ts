import { realpathSync } from 'node:fs';
import { hostLink } from '../../link/host-link.ts';
import { agentEnv, pythonRequest } from '../../model/agents/reports.ts';

/**
 * The Python that runs the script in `folder`. The launch has prepared one for each folder that it knew of. One that
 * a merger loads later is asked of the deployment, whose installers get none of this process's secrets.
 */
export async function pythonFor(folder: string, extra: string[]): Promise<string> {
  const prepared: Record<string, string> = JSON.parse(process.env[agentEnv.interpreters] ?? '{}');
  const known = extra.length === 0 && prepared[realpathSync(folder)];
  return known || (hostLink()?.call(pythonRequest, { folder, extra }) ?? prepareHere(folder, extra));
}

async function prepareHere(folder: string, extra: string[]): Promise<string> {
  const { prepareEnvironment } = await import('../../launch/install/python.ts');
  const { localInstallOptions } = await import('../local-install.ts');
  return prepareEnvironment(folder, { ...localInstallOptions(), extra });
}
