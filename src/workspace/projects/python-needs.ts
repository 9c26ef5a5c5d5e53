import fs, { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isRecord } from '../../base/json.ts';
import { declares, isProvided, listedRequirements, packageName } from '../agents/requirements.ts';
import {
  codeOf,
  memberPatterns,
  monorepoOf,
  poetryDependencies,
  readInlineMetadata,
  readJsonManifest,
  readPyproject,
  strings,
  tableAt,
} from './manifests.ts';

/** What a Python project says that it needs, wherever it says so. */
export interface PythonNeeds {
  /** The file that decides which versions are installed. */
  source?: string;
  /** The package manager that must read the project itself, and the folder that holds its lock file. */
  manager?: { name: 'uv' | 'poetry'; folder: string; isLocked: boolean };
  /** The lines of its requirements file. */
  listed: string[];
  /** The dependencies in `pyproject.toml`, or in the script's own metadata. */
  declared: string[];
  /** The folders of its own packages, itself first. They are imported where they lie, and are never built. */
  local: string[];
  /** The versions of Python that it accepts, and the one that `.python-version` prefers. */
  python: { range?: string; file?: string; preferred?: string };
}

/** `script` is the file that is started, whose inline metadata replaces all else. */
export function readPythonNeeds(folder: string, script?: string): PythonNeeds {
  const monorepo = monorepoOf(folder, 'python');
  const preferred = [folder, monorepo]
    .map((each) => /^\d+\.\d+/m.exec(codeOf(join(each, '.python-version')))?.[0])
    .find(Boolean);
  const inline = script && readInlineMetadata(script);
  if (inline) {
    const python = { range: strings(inline['requires-python'])[0], file: script, preferred };
    return {
      source: script,
      listed: [],
      declared: wanted(strings(inline.dependencies)),
      local: [folder],
      python,
    };
  }

  const file = join(folder, 'pyproject.toml');
  const pyproject = readPyproject(folder);
  const poetry = tableAt(pyproject, 'tool.poetry');
  const [range] = strings([
    tableAt(pyproject, 'project')['requires-python'],
    tableAt(poetry, 'dependencies').python,
  ]);
  const manager = managerOf(folder, monorepo);
  const lock = manager?.isLocked ? join(manager.folder, `${manager.name}.lock`) : undefined;
  const { local, listed, declared } = collect(folder, monorepo, !lock);
  const source = lock ?? [join(folder, 'requirements.txt'), file].find(existsSync);
  return { source, manager, listed, declared, local, python: { range, file, preferred } };
}

const wanted = (lines: string[]) => lines.filter((line) => !isProvided(line));

function managerOf(folder: string, monorepo: string): PythonNeeds['manager'] {
  if (!existsSync(join(folder, 'pyproject.toml'))) return undefined;
  if (existsSync(join(monorepo, 'uv.lock'))) return { name: 'uv', folder: monorepo, isLocked: true };
  if (existsSync(join(folder, 'poetry.lock'))) return { name: 'poetry', folder, isLocked: true };
  const pyproject = readPyproject(folder);
  // These tables have no meaning to pip. A name that they give a source must never be looked up in the registry.
  if (poetryDependencies(pyproject).length > 0) return { name: 'poetry', folder, isLocked: false };
  const { sources = {}, index } = tableAt(pyproject, 'tool.uv');
  const isRemote = (source: unknown) => !isRecord(source) || !(source.workspace || source.path);
  if (index || Object.values(sources ?? {}).some(isRemote)) return { name: 'uv', folder, isLocked: false };
  return undefined;
}

/** Follows the project's references to its own packages, and gathers what each of those depends on. */
function collect(folder: string, monorepo: string, readsRequirements: boolean) {
  const extrasOf = new Map<string, string[]>([[folder, []]]);
  const add = (path: string, line = '') => {
    const extras = /\[([^\]]*)\]/.exec(line)?.[1]?.split(',') ?? [];
    extrasOf.set(path, [...(extrasOf.get(path) ?? []), ...extras.map((extra) => extra.trim())]);
  };
  const listed = (readsRequirements ? listedRequirements(folder) : []).filter((line) => {
    const path = localPackage(line, folder);
    if (path) add(path, line);
    return !path;
  });
  const declared: string[] = [];
  for (const line of strings(readJsonManifest(folder, 'langgraph.json').dependencies)) {
    if (!line.startsWith('.')) declared.push(line);
    else if (resolve(folder, line) !== folder && existsSync(resolve(folder, line))) {
      add(resolve(folder, line));
      declared.push(...listedRequirements(resolve(folder, line)));
    }
  }

  const members = membersOf(monorepo);
  // The map grows as it is walked.
  for (const [path, extras] of extrasOf) {
    const pyproject = readPyproject(path);
    const own = new Map([...members, ...pathSources(path)]);
    for (const each of pathSources(path, 'tool.poetry.dependencies').values()) add(each);
    for (const line of dependenciesOf(pyproject, extras)) {
      const sibling = own.get(packageName(line)) ?? localPackage(line, path);
      if (sibling) add(sibling, line);
      else declared.push(line);
    }
  }
  return { local: [...extrasOf.keys()], listed: wanted(listed), declared: [...new Set(wanted(declared))] };
}

function dependenciesOf(pyproject: unknown, extras: string[]): string[] {
  const { name, dependencies } = tableAt(pyproject, 'project');
  const optional = tableAt(pyproject, 'project.optional-dependencies');
  const lines = [...strings(dependencies), ...extras.flatMap((extra) => strings(optional[extra]))];
  return lines.filter((line) => !declares(strings(name), packageName(line)));
}

/** The folder that a line such as `-e .` names, if that states its dependencies with no build. */
function localPackage(line: string, folder: string): string | undefined {
  const [, written] = /^(?:(?:-e|--editable)[ =]*|[\w.[\],-]+ *@ *)?((?:\.|\/|file:)[^[;]*)/.exec(line) ?? [];
  if (!written) return undefined;
  const named = written.trim();
  const path = named.startsWith('file://')
    ? fileURLToPath(named)
    : resolve(folder, named.replace(/^file:/, ''));
  return hasStaticDependencies(path) ? path : undefined;
}

function hasStaticDependencies(path: string): boolean {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return false;
  const { name, dynamic } = tableAt(readPyproject(path), 'project');
  return name !== undefined && !strings(dynamic).includes('dependencies');
}

/** The folders that a table of uv's or Poetry's gives for its packages, by their names. */
function pathSources(folder: string, table = 'tool.uv.sources'): Map<string, string> {
  return new Map(
    Object.entries(tableAt(readPyproject(folder), table)).flatMap(([name, source]) =>
      strings(isRecord(source) && source.path)
        .map((path) => [packageName(name), resolve(folder, path)] as const)
        .filter(([, path]) => existsSync(join(path, 'pyproject.toml'))),
    ),
  );
}

function membersOf(monorepo: string): Map<string, string> {
  const patterns = memberPatterns(monorepo, 'python');
  const folders = patterns.length > 0 ? ['.', ...fs.globSync(patterns, { cwd: monorepo })] : [];
  return new Map(
    folders.flatMap((each) => {
      const path = join(monorepo, each);
      return strings(tableAt(readPyproject(path), 'project').name).map(
        (name) => [packageName(name), path] as const,
      );
    }),
  );
}
