import { existsSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import which from 'which';
import { ConclaveError } from '../base/errors.ts';
import { isRecord } from '../base/json.ts';
import { readJson, writeAtomically } from '../base/node/files.ts';
import { modulePath } from '../base/node/paths.ts';
import type { RunContext } from '../main/supervisor/context.ts';
import type { RunIdentity } from '../main/supervisor/seams.ts';
import { instanceLabel } from '../model/agents/agent.ts';
import { agentEnv } from '../model/agents/reports.ts';
import type { Endpoint } from '../relay/address.ts';
import { type AgentFolder, isFolder } from '../workspace/agents/folders.ts';
import { type Env, folderEnv, inheritedEnv } from './environment.ts';
import type { Command } from './executor/terminal-process.ts';
import { pythonVariable } from './install/interpreter.ts';

/** The part of `agent.json` that shapes one instance's process. */
export function launchSettings({ config }: AgentFolder, row: { name: string; agent: string }) {
  const label = instanceLabel(row);
  const own = label === undefined ? undefined : config.instances[label];
  const { command, cwd, python, relay } = config;
  return { command, cwd, python, relay, args: own?.args ?? config.args, env: { ...config.env, ...own?.env } };
}

/** The environment with nothing of the agent's in it. Install scripts get this one, and so no secrets. */
export async function baseEnv({ loginPath }: Pick<RunContext, 'loginPath'>): Promise<Env> {
  return inheritedEnv((await loginPath).path);
}

export async function agentEnvironment(
  context: Pick<RunContext, 'workspace' | 'limits' | 'loginPath' | 'envProviders'>,
  folder: AgentFolder,
  run: RunIdentity,
  relay: Endpoint | undefined,
): Promise<Env> {
  const settings = launchSettings(folder, run);
  let env: Env = {
    PYTHONUNBUFFERED: '1',
    ...(await baseEnv(context)),
    ...folderEnv(folder.path, context.workspace.root, context.limits.get().configBytes),
    ...settings.env,
  };
  for (const provide of context.envProviders) env = { ...env, ...(await provide({ ...run, env })) };
  return {
    ...env,
    [agentEnv.workspace]: context.workspace.root,
    [agentEnv.agent]: run.name,
    [agentEnv.lineBytes]: String(context.limits.get().lineBytes),
    ...(settings.python && { [pythonVariable]: programPath(settings.python, folder.path) }),
    ...(relay && { [agentEnv.host]: relay.host, [agentEnv.port]: String(relay.port) }),
    ...(run.offRelay && { [agentEnv.offRelay]: '1' }),
  };
}

export function runnerCommand(folder: AgentFolder, run: RunIdentity, env: Env): Command {
  const { args } = launchSettings(folder, run);
  return {
    file: process.execPath,
    args: [modulePath('runner/main'), folder.path, ...(args.length > 0 ? ['--', ...args] : [])],
    cwd: folder.path,
    env: process.versions.electron ? { ...env, ELECTRON_RUN_AS_NODE: '1' } : env,
  };
}

/** The `command` of `agent.json`. It runs as it is written, with no shell. */
export function ownCommand(
  { workspace, limits }: Pick<RunContext, 'workspace' | 'limits'>,
  folder: AgentFolder,
  run: RunIdentity,
  env: Env,
  relay: Endpoint | undefined,
): Command {
  const settings = launchSettings(folder, run);
  const where = { file: join(folder.path, 'agent.json') };
  const cwd = resolve(folder.path, settings.cwd ?? '.');
  if (!isFolder(cwd)) {
    throw new ConclaveError('bad_cwd', `There is no folder ${cwd} to run in.`, {
      where,
      hint: 'Correct "cwd".',
    });
  }

  const config = join(workspace.data, 'run', `${run.name}.config.json`);
  if (relay) {
    const own = clientConfig(folder, limits.get().configBytes);
    writeAtomically(config, JSON.stringify({ ...own, ...relay }, null, 2), 0o600);
  }
  const fields: Record<string, string> = relay ? { host: relay.host, port: String(relay.port), config } : {};
  const [program = '', ...args] = [...(settings.command ?? []), ...settings.args].map((word) =>
    word.replace(/\{(host|port|config)\}/g, (text, name: string) => fields[name] ?? text),
  );

  const file = which.sync(programPath(program, cwd), { path: env.PATH, nothrow: true });
  if (!file) {
    throw new ConclaveError('no_program', `"${program}" was not found, or cannot be executed.`, {
      where,
      hint: 'Install it, or give its full path. "command" is a list: the program, then each argument.',
    });
  }
  return { file, args, cwd, env: relay ? { ...env, CONCLAVE_CONFIG: config } : env };
}

/** A bare name is left for PATH; a relative path starts from `from`. */
export function programPath(program: string, from: string): string {
  return isAbsolute(program) || !/[\\/]/.test(program) ? program : resolve(from, program);
}

function clientConfig({ path }: AgentFolder, maxBytes: number): object {
  const file = join(path, 'configs', 'client_config.json');
  const config = existsSync(file) ? readJson(file, maxBytes) : undefined;
  return isRecord(config) ? config : {};
}
