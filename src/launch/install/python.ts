import { hash } from 'node:crypto';
import fs, { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { stringify } from 'smol-toml';
import { isRecord } from '../../base/json.ts';
import { readBytes } from '../../base/node/files.ts';
import {
  declares,
  hasHashes,
  impliedRequirements,
  packageName,
} from '../../workspace/agents/requirements.ts';
import { MAX_LOCK_BYTES, readPyproject, strings, tableAt } from '../../workspace/projects/manifests.ts';
import { type PythonNeeds, readPythonNeeds } from '../../workspace/projects/python-needs.ts';
import { sharedFolder } from './environments.ts';
import type { InstallOptions } from './installer.ts';
import { findPython, findUv, type Interpreter, onPath } from './interpreter.ts';
import { fetchTool, Venv, venvProgram } from './venv.ts';

export interface EnvironmentOptions extends InstallOptions {
  /** Packages to hold beyond what the folder asks for. They are installed after its lock file. */
  extra?: string[];
  /** The file that is started, which may name its own packages. By default `agent.py`. */
  script?: string;
  /** Lets it import the packages of the machine's Python too, as a `command` always could. */
  inheritsPackages?: boolean;
}

export interface PythonEnvironment {
  python: string;
  /** Missing when the project needs no packages, and runs on the machine's own Python. */
  home?: string;
  /** The folders of the project's own packages. */
  local: string[];
}

/** A requirement of the project's own folder, up to its extras. */
const OWN_PACKAGE = /^(?:(?:-e|--editable)[ =]*)?\.\/?(?=\[|$)/;
const localPath = /^(?:-e|--editable|-f|--find-links|[./\\])|file:|\.whl$/;
/** The lines of a requirements file that say where packages come from, or which versions are allowed. */
const installerOption =
  /^(?:-[ifc]|--(?:(?:extra-)?index-url|no-index|find-links|trusted-host|pre|constraint))\b/;

/** The interpreter that runs the agent in `folder`. */
export async function prepareEnvironment(folder: string, options: EnvironmentOptions): Promise<string> {
  return (await preparePython(folder, options)).python;
}

/**
 * Installs what the project in `folder` needs, and writes nothing there. Projects with the same needs share one
 * environment. Their own code is no part of it, so a scratch copy uses the original's.
 */
export async function preparePython(folder: string, options: EnvironmentOptions): Promise<PythonEnvironment> {
  const { extra = [], script = join(folder, 'agent.py'), inheritsPackages } = options;
  const needs = readPythonNeeds(folder, script);
  const { manager, declared, local } = needs;
  // A copy of the project's code in the environment would hide each later edit.
  const listed = needs.listed.map((line) => line.replace(OWN_PACKAGE, '-e .'));
  const base = await findPython(options.env, folder, needs.python);
  const named = [...listed, ...declared, ...extra];
  const added = [...extra, ...impliedRequirements(folder).filter((name) => !declares(named, name))];
  const own = local.flatMap(identityOf);
  if (!manager && named.length + added.length === 0) return { python: base.path, local };

  const lines = [...new Set([...named, ...added])].toSorted();
  const locked = manager && [needs.source, join(folder, 'pyproject.toml')].map(digestOf);
  const built = lines.some((line) => OWN_PACKAGE.test(line)) && buildInputsOf(folder);
  const particular = [locked, built, own.length > 0 && own, inheritsPackages].filter(Boolean);
  const needsFolder = lines.some((line) => localPath.test(line) && !OWN_PACKAGE.test(line));
  const key = [base, lines, needsFolder && folder, ...particular];
  const fill = async (home: string) => {
    const venv = new Venv(home, folder, options);
    const uv =
      findUv(options.env) ?? (manager?.name === 'uv' ? await fetchTool('uv', base, options) : undefined);
    options.onStep(`Making an environment with Python ${base.version}`);
    await venv.create(base, uv, inheritsPackages ? ['--system-site-packages'] : []);
    await installAll({ venv, folder, needs: { ...needs, listed }, base, uv }, added, options);
    for (const identity of own) recordAsInstalled(venv, identity);
  };
  const home = await sharedFolder(key, venvProgram('python'), fill, options);
  return { python: join(home, venvProgram('python')), home, local };
}

const digestOf = (file?: string) => file && hash('sha256', readBytes(file, MAX_LOCK_BYTES));

/** The files from which a build learns a project's dependencies. */
function buildInputsOf(folder: string): unknown[] {
  const names = ['setup.{py,cfg}', 'pyproject.toml', '*requirements*.{txt,in}', 'requirements/*.{txt,in}'];
  return fs
    .globSync(names, { cwd: folder })
    .sort()
    .map((name) => digestOf(join(folder, name)));
}

interface Build {
  venv: Venv;
  folder: string;
  needs: PythonNeeds;
  base: Interpreter;
  uv?: string;
}

async function installAll(build: Build, added: string[], options: InstallOptions): Promise<void> {
  const { venv, folder, uv = 'uv' } = build;
  const { manager, listed, declared, source } = build.needs;
  const pyproject = join(folder, 'pyproject.toml');
  const isPinned = source?.endsWith('.lock');
  if (!manager && !isPinned && !hasHashes(listed))
    return venv.install([...listed, ...declared, ...added], source);

  // A line with a hash makes pip demand one of every other, so the hashed lines are installed by themselves.
  const isApart = (line: string) =>
    !hasHashes([line]) && !line.startsWith('-') && !listed.includes('--require-hashes');
  const unhashed = hasHashes(listed) ? listed.filter(isApart) : [];
  await venv.install(
    listed.filter((line) => !unhashed.includes(line)),
    source,
  );
  if (manager)
    options.onStep(`Installing from ${manager.isLocked ? `${manager.name}.lock` : 'pyproject.toml'}`);
  if (manager?.name === 'poetry') await installWithPoetry(build, options);
  else if (manager?.isLocked) {
    const sync = [uv, 'sync', '--frozen', '--no-install-workspace', '--python', venv.python];
    await venv.run(sync, source, { UV_PROJECT_ENVIRONMENT: venv.home, VIRTUAL_ENV: venv.home });
  } else if (manager) await venv.installFrom(pyproject, pyproject);

  // A lock file may be older than pyproject.toml. What it has installed already satisfies the rest.
  const settings = listed.filter((line) => installerOption.test(line));
  if (manager?.name !== 'poetry') await venv.install([...settings, ...declared], pyproject);
  await venv.install([...settings, ...unhashed, ...added]);
}

async function installWithPoetry(
  { venv, folder, needs, base }: Build,
  options: InstallOptions,
): Promise<void> {
  const poetry = onPath('poetry', options.env)[0] ?? (await fetchTool('poetry', base, options));
  const project = needs.manager?.isLocked ? folder : unlockedCopy(folder, join(venv.home, 'project'));
  const install = [poetry, 'install', '--no-root', '--no-interaction', '--no-ansi', '--directory', project];
  await venv.run(install, needs.source, { VIRTUAL_ENV: venv.home });
}

/** Poetry writes a lock file where it finds none, so it is given a copy of `pyproject.toml` elsewhere. */
function unlockedCopy(folder: string, copy: string): string {
  const text = JSON.stringify(readPyproject(folder), (key, value) => {
    if (key === 'readme' || key === 'license') return undefined;
    return key === 'path' && typeof value === 'string' ? resolve(folder, value) : value;
  });
  mkdirSync(copy);
  writeFileSync(join(copy, 'pyproject.toml'), stringify(JSON.parse(text)));
  return copy;
}

interface Identity {
  name: string;
  version: string;
  entryPoints: Record<string, unknown>;
}

function identityOf(folder: string): Identity[] {
  const pyproject = readPyproject(folder);
  const { name, version } = { ...tableAt(pyproject, 'tool.poetry'), ...tableAt(pyproject, 'project') };
  const entryPoints = tableAt(pyproject, 'project.entry-points');
  return strings(name).map((each) => ({
    name: packageName(each),
    version: strings(version)[0] ?? '0',
    entryPoints,
  }));
}

/** Code often asks `importlib.metadata` for its own version or plug-ins, and a package that was never built has none. */
function recordAsInstalled({ home }: Venv, { name, version, entryPoints }: Identity): void {
  const stem = name.replaceAll('-', '_');
  const [packages = ''] = fs.globSync(['lib/*/site-packages', 'Lib/site-packages'], { cwd: home });
  if (fs.globSync(`${stem}-*.dist-info`, { cwd: join(home, packages) }).length > 0) return;
  const record = join(home, packages, `${stem}-${version.replace(/[^\w.+]/g, '_')}.dist-info`);
  mkdirSync(record);
  writeFileSync(join(record, 'METADATA'), `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`);
  const groups = Object.entries(entryPoints).filter(([, points]) => isRecord(points));
  writeFileSync(join(record, 'entry_points.txt'), stringify(Object.fromEntries(groups)).replaceAll('"', ''));
}
