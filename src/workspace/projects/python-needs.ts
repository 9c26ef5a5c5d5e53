import fs, { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isRecord } from '../../base/json.ts';
import { declares, isProvided, listedRequirements, packageName } from '../agents/requirements.ts';
import {
  codeOf,
  hasSetupScript,
  memberPatterns,
  monorepoOf,
  poetryDependencies,
  readInlineMetadata,
  readJsonManifest,
  readPyproject,
  strings,
  tableAt,
} from './manifests.ts';
import { readPinned } from './pinned.ts';

/** What a Python project says that it needs, wherever it says so. */
export interface PythonNeeds {
  /** The file that decides which versions are installed. */
  source?: string;
  /** The package manager that must read the project itself, and the folder that holds its lock file. */
  manager?: { name: 'uv' | 'poetry'; folder: string; isLocked: boolean };
  /** The lines of its requirements file, or what PDM's or Pipenv's files have in its place. */
  listed: string[];
  /** The dependencies in `pyproject.toml`, or in the script's own metadata. */
  declared: string[];
  /** Those to which it gives a source of their own. Only uv can fetch them: the registry's are strangers'. */
  sourced: string[];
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
      sourced: [],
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
  const locked = lockedBy(folder, monorepo);
  const pinned = locked ? undefined : readPinned(folder);
  const lines = locked ? [] : (pinned?.lines ?? requirementsOf(folder));
  const { local, listed, declared, sourced } = collect(folder, monorepo, lines);
  const manager = locked ?? neededManager(folder, sourced);
  const lock = locked && join(locked.folder, `${locked.name}.lock`);
  const source = lock ?? pinned?.file ?? [join(folder, 'requirements.txt'), file].find(existsSync);
  const python = { range, file, preferred: preferred ?? pinned?.python };
  return { source, manager, listed, declared, sourced, local, python };
}

const wanted = (lines: string[]) => lines.filter((line) => !isProvided(line));

function lockedBy(folder: string, monorepo: string): PythonNeeds['manager'] {
  if (!existsSync(join(folder, 'pyproject.toml'))) return undefined;
  if (existsSync(join(monorepo, 'uv.lock'))) return { name: 'uv', folder: monorepo, isLocked: true };
  if (existsSync(join(folder, 'poetry.lock'))) return { name: 'poetry', folder, isLocked: true };
  return undefined;
}

/** The manager whose own tables the project uses, which have no meaning to pip. */
function neededManager(folder: string, sourced: string[]): PythonNeeds['manager'] {
  const pyproject = readPyproject(folder);
  if (poetryDependencies(pyproject).length > 0) return { name: 'poetry', folder, isLocked: false };
  const needsUv = sourced.length > 0 || tableAt(pyproject, 'tool.uv').index !== undefined;
  return needsUv ? { name: 'uv', folder, isLocked: false } : undefined;
}

/** The lines of `requirements.txt`. A project with none, whose dependencies only a build can tell, is built. */
function requirementsOf(folder: string): string[] {
  if (existsSync(join(folder, 'requirements.txt'))) return listedRequirements(folder);
  const isBuilt = hasSetupScript(folder) || tableAt(readPyproject(folder), 'project').name !== undefined;
  const isPoetrys = poetryDependencies(readPyproject(folder)).length > 0;
  return isBuilt && !isPoetrys && !hasStaticDependencies(folder) ? ['-e .'] : [];
}

/** Follows the project's references to its own packages, and gathers what each of those depends on. */
function collect(folder: string, monorepo: string, requirements: string[]) {
  const extrasOf = new Map<string, string[]>([[folder, []]]);
  const add = (path: string, line = '') => {
    const extras = /\[([^\]]*)\]/.exec(line)?.[1]?.split(',') ?? [];
    extrasOf.set(path, [...(extrasOf.get(path) ?? []), ...extras.map((extra) => extra.trim())]);
  };
  const listed = requirements.filter((line) => {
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

  const sourced: string[] = [];
  const members = membersOf(monorepo);
  // The map grows as it is walked.
  for (const [path, extras] of extrasOf) {
    const pyproject = readPyproject(path);
    const own = new Map([...members, ...pathSources(path)]);
    const withSource = [monorepo, path].flatMap((each) =>
      Object.keys(tableAt(readPyproject(each), 'tool.uv.sources')),
    );
    for (const each of pathSources(path, 'tool.poetry.dependencies').values()) add(each);
    for (const line of dependenciesOf(pyproject, extras)) {
      const sibling = own.get(packageName(line)) ?? localPackage(line, path);
      if (sibling) add(sibling, line);
      else (declares(withSource, packageName(line)) ? sourced : declared).push(line);
    }
  }
  return {
    local: [...extrasOf.keys()],
    sourced: wanted(sourced),
    listed: wanted(listed),
    declared: [...new Set(wanted(declared))],
  };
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
