// Instrumentors are installed in a folder of their own, so that a project's environment stays as its lock file has it.

import { execFile } from 'node:child_process';
import { existsSync, globSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { resourcePath } from '../../base/node/paths.ts';
import { findPrograms } from '../../base/node/programs.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import { readJsonManifest } from '../../workspace/projects/manifests.ts';
import { type Variables, withPythonStartup } from '../environment.ts';
import { sharedFolder } from '../install/environments.ts';
import type { InstallOptions } from '../install/installer.ts';
import { findUv } from '../install/interpreter.ts';
import { findManager, quietNpm, runManager } from '../install/node-managers.ts';
import { Venv, venvProgram } from '../install/venv.ts';
import type { Command } from '../plan.ts';
import { type Instrumentor, instrumentorsFor, nodeInstrumentors, pythonInstrumentors } from './table.ts';

/** The instrumentors of one language, once they are installed. */
interface Installed {
  folder: string;
  rows: Instrumentor[];
}

/**
 * Installs the instrumentor of each framework that the installed program in `root` has. Gives the variables that
 * start them in its processes.
 */
export async function instrument(
  command: Command,
  root: string,
  options: InstallOptions,
): Promise<Variables> {
  const python = await forPython(command, options).catch(explainFailure);
  const node = await forNode(root, options).catch(explainFailure);
  if (!python && !node) {
    const known = `In Python: ${labelsOf(pythonInstrumentors)}. In Node: ${labelsOf(nodeInstrumentors)}.`;
    options.onOutput(
      `Its spans are on, but it has none of the packages that have an instrumentor here. ${known}\n`,
    );
    return {};
  }
  const { NODE_OPTIONS = '' } = command.env;
  const settings = (installed?: Installed) =>
    installed && { folder: installed.folder, modules: installed.rows.map(({ module }) => module) };
  const start = pathToFileURL(resourcePath('instrument', 'node', 'start.mjs'));
  return {
    [agentEnv.instrument]: JSON.stringify({ python: settings(python), node: settings(node) }),
    ...(python && { PYTHONPATH: withPythonStartup(command.env) }),
    ...(node && { NODE_OPTIONS: `${NODE_OPTIONS} --import=${start.href}`.trim() }),
  };
}

const LIST_PACKAGES = `import sys, importlib.metadata as m
print("python", sys.implementation.cache_tag)
for each in m.distributions(): print(each.metadata["Name"], each.version)`;

async function forPython(command: Command, options: InstallOptions): Promise<Installed | undefined> {
  const python = interpreterOf(command);
  if (!python) return undefined;
  const versions = new Map<string, string>();
  const { env, signal } = options;
  const listed = await promisify(execFile)(python, ['-c', LIST_PACKAGES], {
    env,
    signal,
    windowsHide: true,
    cwd: dirname(python),
  });
  for (const [name = '', version = ''] of listed.stdout.split('\n').map((line) => line.trim().split(' ')))
    versions.set(name.toLowerCase().replace(/[_.]/g, '-'), version);
  const rows = instrumentorsFor(pythonInstrumentors, (name) => versions.has(name));
  if (rows.length === 0) return undefined;

  // The program's own copies of these are the ones imported, so what is installed may need none that is newer.
  const shared = ['opentelemetry-api', 'opentelemetry-sdk', 'wrapt'].filter((name) => versions.has(name));
  const wanted = [
    ...rows.flatMap((row) => row.installs),
    ...shared.map((name) => `${name}<=${versions.get(name)}`),
  ];
  const key = ['instrumentors', wanted, versions.get('python'), rows.map((row) => versions.get(row.package))];
  const fill = async (home: string) => {
    const venv = new Venv(home, home, options);
    await venv.create({ path: python, version: versions.get('python') ?? '' }, findUv(env));
    await venv.install([...new Set(wanted)]);
  };
  const home = await sharedFolder(key, venvProgram('python'), fill, options);
  const [packages = ''] = globSync(['lib/*/site-packages', 'Lib/site-packages'], { cwd: home });
  return { folder: join(home, packages), rows };
}

/** The Python that Conclave prepared for the program, or else the one that its command would find. */
function interpreterOf({ file, env }: Command): string | undefined {
  if (/^python[\d.]*(?:\.exe)?$/.test(basename(file)) && isAbsolute(file)) return file;
  const [prepared] = Object.values<string>(JSON.parse(env[agentEnv.interpreters] ?? '{}'));
  const isNode = file === process.execPath || /^(?:node|np[mx]|pnpm|yarn)\b/i.test(basename(file));
  if (prepared || isNode) return prepared;
  const path = [...(isAbsolute(file) ? [dirname(file)] : []), env.PATH].join(delimiter);
  return ['python3', 'python'].flatMap((name) => findPrograms(name, path))[0];
}

async function forNode(root: string, options: InstallOptions): Promise<Installed | undefined> {
  const searched = createRequire(join(root, 'package.json')).resolve.paths('package') ?? [];
  const locate = (name: string) => {
    const found = searched.map((folder) => join(folder, name)).find(existsSync);
    return found && realpathSync(found);
  };
  const majorOf = (name: string) =>
    Number.parseInt(`${readJsonManifest(locate(name) ?? root, 'package.json').version}`, 10);
  const rows = instrumentorsFor(nodeInstrumentors, (name) => locate(name) !== undefined).filter(
    (row) => !(majorOf(row.package) < (row.since ?? 0)),
  );
  if (rows.length === 0) return undefined;

  const wanted = [...new Set(rows.flatMap((row) => row.installs))];
  const shared = rows
    .filter((row) => row.sharesPackage)
    .map((row) => [row.package, locate(row.package) ?? ''] as const);
  const fill = async (folder: string) => {
    writeFileSync(join(folder, 'package.json'), '{}');
    // A module can import packages only from where it lies.
    writeFileSync(join(folder, 'load.mjs'), 'export const load = (name) => import(name);\n');
    options.onStep(`Installing the instrumentor for ${rows.map(({ label }) => label).join(' and ')}`);
    const { program, path } = await findManager(folder, options);
    const words = [program, 'install', '--ignore-scripts', '--legacy-peer-deps', ...wanted];
    const env = { ...options.env, ...quietNpm, PATH: path };
    await runManager(words, folder, { ...options, env }, 'npm failed');
    for (const [name, target] of shared) {
      const link = join(folder, 'node_modules', name);
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(target, link, 'junction');
    }
  };
  return { folder: await sharedFolder(['instrumentors', wanted, shared], 'load.mjs', fill, options), rows };
}

const labelsOf = (table: Instrumentor[]) =>
  table.map(({ label, since }) => (since ? `${label} ${since} or later` : label)).join(', ');

function explainFailure(cause: unknown): never {
  const { code, message } = errorInfo(cause);
  if (code !== 'install_failed') throw cause;
  throw new ConclaveError(code, `Its instrumentor is not ready. ${message}`, {
    hint: 'Check the network and start it again, or switch its spans off. The terminal has the details.',
    retry: 'after_user_action',
    cause,
  });
}
