import { isAbsolute, join, resolve } from 'node:path';
import type { Limits } from '../base/limits.ts';
import { modulePath } from '../base/node/paths.ts';
import { entryFiles, instanceLabel } from '../model/agents/agent.ts';
import { agentEnv, pythonVariable } from '../model/agents/reports.ts';
import { servingEntry } from '../model/agents/serving.ts';
import type { Endpoint } from '../model/messages/relay.ts';
import { type AgentFolder, isLinked } from '../workspace/agents/folders.ts';
import { requireTrust } from '../workspace/agents/trust.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { installerVariables, type Variables } from './environment.ts';
import { planProgram, reportFile } from './program.ts';
import type { Project } from './project.ts';

export interface Command {
  file: string;
  args: string[];
  cwd: string;
  env: Variables;
}

/** What must be on the disk before an agent starts. A step that finds its work done does nothing. */
export type InstallStep =
  | ({ type: 'unpack' } & NonNullable<Project['packed']>)
  | { type: 'npm'; folder: string; env?: Variables }
  | { type: 'python'; folder: string; use: PythonUse; script?: string; extra?: string[]; env?: Variables }
  /** Finds the package manager that runs a script of `package.json`, and has it build first if `builds`. */
  | { type: 'script'; folder: string; script: string; builds: boolean }
  | { type: 'write'; file: string; text: string };

/** What runs on a Python environment: our runtime's agent or strand, a project's entry, or whatever a command starts. */
type PythonUse = 'agent' | 'strand' | 'project' | 'command';

export interface LaunchPlan {
  installs: InstallStep[];
  /** The environment of the installers, which has no secrets. */
  installEnv: Variables;
  /** Its program is as the project names it: `locate` finds it once the installs are done. */
  command: Command;
}

/** What the user, and the deployment, give one start of an agent. */
export interface LaunchInputs {
  /** The instance, such as `Door` or `Door#2`. */
  name: string;
  workspace: Workspace;
  /** A folder that is removed with the deployment, for the config file of a `command`. */
  tempFolder: string;
  limits: Limits;
  inherited: Variables;
  /** Set where the user has a shell at hand, whose variables then win over `.env` and the secrets. */
  shellWins?: boolean;
  /** The secrets that were granted to it. */
  secrets: Variables;
  /** The names of all stored secrets, which no installer may inherit. */
  secretNames: string[];
  /** Where it must connect, whatever its code names. */
  relay?: Partial<Endpoint>;
  /** In place of those in `agent.json`. */
  args?: string[];
  /** On top of all else that the user has set. */
  env?: Variables;
}

const DEFAULT_RELAY: Endpoint = { host: '127.0.0.1', port: 8888 };

/** Decides how a project is installed and started. It reads and writes nothing. Throws `untrusted`. */
export function planLaunch(project: Project, inputs: LaunchInputs): LaunchPlan {
  requireTrust(project, inputs.name);
  const { name, workspace, limits, inherited, secrets, relay } = inputs;
  const settings = launchSettings(project, name);
  const python = settings.python && { [pythonVariable]: programPath(settings.python, project.root) };
  const notInShell = (variables: Variables) =>
    Object.fromEntries(Object.entries(variables).filter(([key]) => !(inputs.shellWins && key in inherited)));
  const own = { ...notInShell(project.dotenv), ...settings.env, ...python };
  const env: Variables = {
    PYTHONUNBUFFERED: '1',
    // Python would otherwise leave `__pycache__` folders in a project that is not ours.
    ...(isLinked(project) && { PYTHONPYCACHEPREFIX: join(workspace.data, 'environments', 'bytecode') }),
    ...inherited,
    ...own,
    ...notInShell(secrets),
    [agentEnv.workspace]: workspace.root,
    [agentEnv.agent]: name,
    [agentEnv.command]: JSON.stringify([process.execPath, modulePath('cli/main')]),
    [agentEnv.lineBytes]: (inputs.shellWins && inherited[agentEnv.lineBytes]) || String(limits.lineBytes),
    ...inputs.env,
    ...relayVariables(relay),
  };

  const installs = installSteps(project, { ...settings.env, ...python, ...inputs.env });
  const installEnv = installerVariables(inherited, { ...own, ...inputs.env }, inputs.secretNames);
  const args = inputs.args ?? settings.args;
  const { root, program, entry } = project;
  if (program) {
    const report = reportFile(inputs.tempFolder, name);
    const { steps, command } = planProgram(program, { ...project, args, env, report });
    return { installs: [...installs, ...steps], installEnv, command };
  }
  if (project.served) {
    const { file, text } = servingEntry(project.agent, project.served);
    const path = join(inputs.tempFolder, name, file);
    return {
      installs: [...installs, { type: 'write', file: path, text }],
      installEnv,
      command: ownModuleCommand('runner/main', [root, '--', ...args], root, {
        ...env,
        [agentEnv.entry]: path,
      }),
    };
  }
  if (!settings.command) {
    const isNamed = entry !== undefined && (settings.entry !== undefined || !(entry in entryFiles));
    const runnerEnv = isNamed ? { ...env, [agentEnv.entry]: entry } : env;
    return {
      installs,
      installEnv,
      command: ownModuleCommand('runner/main', [root, '--', ...args], root, runnerEnv),
    };
  }

  const [file = '', ...rest] = [...settings.command, ...args];
  const command = { file, args: rest, cwd: resolve(root, settings.cwd ?? '.'), env };
  if (!relay) return { installs, installEnv, command };
  const endpoint = { host: relay.host ?? DEFAULT_RELAY.host, port: relay.port ?? DEFAULT_RELAY.port };
  const config = join(inputs.tempFolder, `${name}.config.json`);
  const text = JSON.stringify({ ...project.clientConfig, ...endpoint }, null, 2);
  return {
    installs: [...installs, { type: 'write', file: config, text }],
    installEnv,
    command: withRelay(command, endpoint, config),
  };
}

/** The part of `agent.json` that shapes one instance's process. */
export function launchSettings({ agent, config }: AgentFolder, name: string) {
  const label = instanceLabel({ name, agent });
  const own = label === undefined ? undefined : config.instances[label];
  const { command, cwd, python, relay, project, entry, serve, packages, instrument } = config;
  const [args, env] = [own?.args ?? config.args, { ...config.env, ...own?.env }];
  return { command, cwd, python, relay, project, entry, serve, packages, instrument, args, env };
}

/** The command that runs one of Conclave's own modules on this Node, which may be Electron's. */
export function ownModuleCommand(module: string, args: string[], cwd: string, env: Variables): Command {
  const asNode = process.versions.electron && { ELECTRON_RUN_AS_NODE: '1' };
  return { file: process.execPath, args: [modulePath(module), ...args], cwd, env: { ...env, ...asNode } };
}

/** A bare name is left for PATH; a relative path starts from `from`. */
export function programPath(program: string, from: string): string {
  return isAbsolute(program) || !/[\\/]/.test(program) ? program : resolve(from, program);
}

/** A strand's installer also gets the installers' settings among the strand's variables, unless `overrides` has them. */
function installSteps({ packed, sources, root, kind, config }: Project, overrides: Variables): InstallStep[] {
  const packages = sources.map(({ path: folder, language, script, packages: extra, env }): InstallStep => {
    const step = { folder, ...(env && { env: installerVariables({}, { ...env, ...overrides }, []) }) };
    if (language !== 'python') return { type: 'npm', ...step };
    if (folder !== root) return { type: 'python', use: 'strand', script, extra, ...step };
    const use = kind === 'project' || kind === 'command' ? kind : 'agent';
    return { type: 'python', use, script, extra: config.packages, ...step };
  });
  return packed ? [{ type: 'unpack', ...packed }, ...packages] : packages;
}

function relayVariables({ host, port }: Partial<Endpoint> = {}): Variables {
  return {
    ...(host !== undefined && { [agentEnv.host]: host }),
    ...(port !== undefined && { [agentEnv.port]: String(port) }),
  };
}

/** Fills in `{host}`, `{port}` and `{config}`. No shell ever sees the words. */
function withRelay({ file, args, cwd, env }: Command, relay: Endpoint, config: string): Command {
  const fields = { host: relay.host, port: String(relay.port), config };
  const fill = (word: string) =>
    word.replace(/\{(host|port|config)\}/g, (_, name: keyof typeof fields) => fields[name]);
  return {
    file: fill(file),
    args: args.map(fill),
    cwd,
    env: { ...env, ...relayVariables(relay), CONCLAVE_CONFIG: config },
  };
}
