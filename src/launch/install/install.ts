import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../../base/node/files.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import type { Command, LaunchPlan } from '../plan.ts';
import type { InstallOptions } from './installer.ts';

/**
 * Carries out a plan's install steps, and gives its command with the Python that each strand is to run on.
 * Each installer is loaded only by a start that needs it.
 */
export async function install(plan: LaunchPlan, given: Omit<InstallOptions, 'env'>): Promise<Command> {
  const interpreters: Record<string, string> = {};
  for (const step of plan.installs) {
    const options = { ...given, env: { ...plan.installEnv, ...('env' in step && step.env) } };
    if (step.type === 'write') {
      writeAtomically(step.file, step.text, 0o600);
    } else if (step.type === 'unpack') {
      (await import('./unpack.ts')).unpack(step.folder, step.files);
    } else if (step.type === 'python') {
      const { prepareEnvironment } = await import('./python.ts');
      interpreters[realpathSync(step.folder)] = await prepareEnvironment(step.folder, options);
    } else if (existsSync(join(step.folder, 'package.json'))) {
      await (await import('./npm.ts')).installPackages(step.folder, options);
    }
  }
  const { command } = plan;
  if (Object.keys(interpreters).length === 0) return command;
  return { ...command, env: { ...command.env, [agentEnv.interpreters]: JSON.stringify(interpreters) } };
}
