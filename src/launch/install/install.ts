import { existsSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { writeAtomically } from '../../base/node/files.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import { importRoots } from '../../workspace/projects/manifests.ts';
import { type Variables, withPythonStartup } from '../environment.ts';
import type { Command, InstallStep, LaunchPlan } from '../plan.ts';
import type { InstallOptions } from './installer.ts';
import type { PythonEnvironment } from './python.ts';

/**
 * Carries out a plan's install steps, and gives its command with what they have prepared, such as the Python that
 * each strand is to run on. Each installer is loaded only by a start that needs it.
 */
export async function install(plan: LaunchPlan, given: Omit<InstallOptions, 'env'>): Promise<Command> {
  let { command } = plan;
  for (const step of plan.installs) {
    const options = { ...given, env: { ...plan.installEnv, ...('env' in step && step.env) } };
    if (step.type === 'write') {
      writeAtomically(step.file, step.text, 0o600);
    } else if (step.type === 'unpack') {
      (await import('./unpack.ts')).unpack(step.folder, step.files);
    } else if (step.type === 'python') {
      const { extra, script, use } = step;
      const { preparePython } = await import('./python.ts');
      const wanted = { ...options, extra, script, inheritsPackages: use === 'command' };
      command = withPython(command, step, await preparePython(step.folder, wanted));
    } else if (step.type === 'script') {
      const { words, path } = await (await import('./npm.ts')).prepareScript(step, options);
      const [file = '', ...args] = [...words, ...command.args];
      command = { ...command, file, args, env: { ...command.env, PATH: path } };
    } else if (existsSync(join(step.folder, 'package.json'))) {
      await (await import('./npm.ts')).installPackages(step.folder, options);
    }
  }
  return command;
}

function withPython(
  command: Command,
  { folder, use }: InstallStep & { type: 'python' },
  { python, home, local }: PythonEnvironment,
): Command {
  const env: Variables = { ...command.env };
  if (use === 'agent' || use === 'strand') {
    const prepared = { ...JSON.parse(env[agentEnv.interpreters] ?? '{}'), [realpathSync(folder)]: python };
    env[agentEnv.interpreters] = JSON.stringify(prepared);
  } else if (home) {
    // The program's own children, such as a tool server that it starts with `python`, need the packages too.
    env.PATH = [dirname(python), env.PATH].filter(Boolean).join(delimiter);
    env.VIRTUAL_ENV = home;
  }
  // Strands share the agent's variables, so one's folders would be on the path of all.
  const roots = use === 'strand' ? [] : local.flatMap(importRoots);
  if (roots.some((root) => use === 'project' || root !== folder)) {
    env[agentEnv.importRoots] = roots.join(delimiter);
    env.PYTHONPATH = withPythonStartup(env);
  }
  return { ...command, env, file: use === 'project' ? python : command.file };
}
