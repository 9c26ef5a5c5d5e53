import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { ConclaveError } from '../../base/errors.ts';
import { type Env, folderEnv } from '../../launch/environment.ts';
import type { Command } from '../../launch/executor/terminal-process.ts';
import { pythonVariable } from '../../launch/install/interpreter.ts';
import { installError, markInstalled, packageInstall } from '../../launch/install/npm.ts';
import { ownCommand, programPath } from '../../launch/plan.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import { becomeAgent } from '../../runner/process.ts';
import { installVariable } from '../../runner/python/offer.ts';
import { type AgentFolder, isFolder, readAgentFolder } from '../../workspace/agents/folders.ts';
import { openLimits } from '../../workspace/settings.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { progress } from '../output.ts';

export interface RunFlags {
  host?: string;
  port?: number;
  install?: boolean;
}

/** Runs an agent as the app would, with its `agent.json`, `.env` and packages, but in this process and terminal. */
export async function runInForeground(
  path: string,
  given: string[],
  { host, port, install }: RunFlags,
  workspace: Workspace,
): Promise<void> {
  // The runner has the words for a folder that is missing.
  if (!isFolder(path)) return becomeAgent(path, given);
  const limits = openLimits(workspace);
  const { configBytes, lineBytes } = limits.get();
  const folder = readAgentFolder(path, configBytes);
  if (folder.problem) throw ConclaveError.from({ where: { file: path }, ...folder.problem });
  const { config } = folder;
  const args = given.length > 0 ? given : config.args;
  await installPackages(folder);

  const env: Env = {
    [agentEnv.lineBytes]: String(lineBytes),
    ...folderEnv(path, workspace.root, configBytes),
    ...(process.env as Env),
    ...config.env,
    [agentEnv.workspace]: workspace.root,
    [agentEnv.agent]: folder.agent,
    ...(config.python && { [pythonVariable]: programPath(config.python, path) }),
    ...(install && { [installVariable]: 'yes' }),
    ...(host !== undefined && { [agentEnv.host]: host }),
    ...(port !== undefined && { [agentEnv.port]: String(port) }),
  };
  if (!config.command) {
    Object.assign(process.env, env);
    return becomeAgent(path, args);
  }

  const relay = { host: host ?? '127.0.0.1', port: port ?? 8888 };
  const run = { name: folder.agent, agent: folder.agent, folder: path, runId: '', offRelay: false };
  const told = { ...env, [agentEnv.host]: relay.host, [agentEnv.port]: String(relay.port) };
  const command = ownCommand(
    { workspace, limits },
    { ...folder, config: { ...config, args } },
    run,
    told,
    relay,
  );
  process.exitCode = await runToEnd(command, 'inherit');
}

async function installPackages({ path }: AgentFolder): Promise<void> {
  const install = packageInstall(path, process.env as Env);
  if (!install) return;
  progress("Installing the agent's packages.");
  const status = await runToEnd(install, process.stderr);
  if (status !== 0)
    throw installError(path, { code: 'exit_failure', message: `it ended with code ${status}.` });
  markInstalled(path);
}

async function runToEnd(
  { file, args, cwd, env }: Command,
  output: 'inherit' | NodeJS.WriteStream,
): Promise<number> {
  // On Windows npm is a batch file, which only a shell can start.
  const shell = /\.(cmd|bat)$/i.test(file);
  const child = spawn(shell ? `"${file}"` : file, args, {
    cwd,
    env,
    shell,
    stdio: ['inherit', output, 'inherit'],
  });
  // A terminal has already sent its Ctrl+C to both processes.
  const pass = (signal: NodeJS.Signals) => (signal === 'SIGINT' && process.stdin.isTTY) || child.kill(signal);
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
  for (const signal of signals) process.on(signal, pass);
  try {
    const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
    return code ?? 128 + constants.signals[signal];
  } finally {
    for (const signal of signals) process.off(signal, pass);
  }
}
