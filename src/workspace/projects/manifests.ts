// The files in which a project describes itself. Each reader takes what it knows and ignores the rest.
import { existsSync, statSync } from 'node:fs';
import { dirname, join, posix, relative, sep } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { defaultLimits } from '../../base/limits.ts';
import { readBytes, readJson, readText } from '../../base/node/files.ts';
import { decodeLossily, lineAt } from '../../base/text.ts';

type Table = Record<string, unknown>;

export const MAX_LOCK_BYTES = 64 * 1024 * 1024;

/** The table at a dotted path, or an empty one. */
export function tableAt(table: unknown, path: string): Table {
  const found = path.split('.').reduce((value, key) => (isRecord(value) ? value[key] : undefined), table);
  return isRecord(found) ? found : {};
}

export const strings = (value: unknown): string[] =>
  [value].flat().filter((each): each is string => typeof each === 'string');

/** A source file's text, to search for names, which are ASCII. Empty for one that is missing or too large. */
export function codeOf(file: string): string {
  try {
    return statSync(file).isFile() ? decodeLossily(readBytes(file, defaultLimits.dnaBytes)) : '';
  } catch {
    return '';
  }
}

/** Whether the folder's `setup.py` builds a package. Projects give that name to modules of their own too. */
export const hasSetupScript = (folder: string): boolean =>
  /\b(?:setuptools|distutils)\b/.test(codeOf(join(folder, 'setup.py')));

/** A `pyproject.toml` that only configures tools, as at the top of a collection, describes no project. */
export const hasManifest = (folder: string): boolean =>
  ['requirements.txt', 'Pipfile', 'langgraph.json', 'package.json'].some((name) =>
    existsSync(join(folder, name)),
  ) ||
  hasSetupScript(folder) ||
  /^\[(?:project|tool\.(?:poetry|uv))\b/m.test(codeOf(join(folder, 'pyproject.toml')));

export function parseToml(text: string, file: string, linesAbove = 0): Table {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const reason = error.message.split('\n')[0]?.replace(/^Invalid TOML document: /, '');
    throw new ConclaveError('bad_toml', `This is not valid TOML: ${reason}.`, {
      where: { file, line: linesAbove + error.line },
      hint: 'Correct that line.',
    });
  }
}

export function readPyproject(folder: string): Table {
  const file = join(folder, 'pyproject.toml');
  return existsSync(file) ? parseToml(readText(file), file) : {};
}

export function readJsonManifest(folder: string, name: 'package.json' | 'langgraph.json'): Table {
  const file = join(folder, name);
  const json = existsSync(file) ? readJson(file) : undefined;
  return isRecord(json) ? json : {};
}

/** The `# /// script` block of a Python file, as PEP 723 defines it. */
export const readInlineMetadata = (file: string): Table | undefined => inlineMetadata(codeOf(file), file);

function inlineMetadata(text: string, file: string): Table | undefined {
  const code = text.replaceAll('\r\n', '\n');
  const block = /^# \/\/\/ script\n((?:#(?: .*)?\n)*?)# \/\/\/$/m.exec(code);
  return block
    ? parseToml((block[1] ?? '').replace(/^# ?/gm, ''), file, lineAt(code, block.index))
    : undefined;
}

/** The names in Poetry's own table of dependencies. Only Poetry reads their versions. */
export const poetryDependencies = (pyproject: Table): string[] =>
  Object.keys(tableAt(pyproject, 'tool.poetry.dependencies')).filter((name) => name !== 'python');

/** The commands that a Python project declares, each as `module:function`. */
export function pythonScripts(pyproject: Table): Map<string, string> {
  const declared = { ...tableAt(pyproject, 'tool.poetry.scripts'), ...tableAt(pyproject, 'project.scripts') };
  return new Map(
    Object.entries(declared).flatMap(([name, value]) => {
      const [written = ''] = strings(isRecord(value) ? (value.callable ?? value.reference) : value);
      const target = written.replace(/\[.*|\s/g, '');
      return target.includes(':') ? [[name, target]] : [];
    }),
  );
}

export function nodeScripts(folder: string): Map<string, string> {
  const scripts = Object.entries(tableAt(readJsonManifest(folder, 'package.json'), 'scripts'));
  return new Map(scripts.flatMap(([name, line]) => (typeof line === 'string' ? [[name, line]] : [])));
}

/** The folders that a Python project's own packages are imported from once it is installed. */
export function importRoots(folder: string): string[] {
  const tool = tableAt(readPyproject(folder), 'tool');
  const named = [
    ...strings(tableAt(tool, 'setuptools.package-dir')['']),
    ...strings(tableAt(tool, 'setuptools.packages.find').where),
    ...strings(tableAt(tool, 'uv.build-backend')['module-root']),
    ...strings(tableAt(tool, 'pdm.build')['package-dir']),
    ...strings(tableAt(tool, 'hatch.build.targets.wheel').packages).map((path) => posix.dirname(path)),
    ...[tableAt(tool, 'poetry').packages].flat().flatMap((each) => strings(isRecord(each) && each.from)),
  ];
  return [...new Set([...named, 'src', '.'].map((path) => join(folder, path)))].filter(existsSync);
}

/** The patterns by which a monorepo lists its members' folders. */
export function memberPatterns(folder: string, language: 'python' | 'node'): string[] {
  if (language === 'python') return strings(tableAt(readPyproject(folder), 'tool.uv.workspace').members);
  const { workspaces } = readJsonManifest(folder, 'package.json');
  const ofPnpm = /^packages:.*(?:\r?\n(?:[ \t#-].*)?)*/m.exec(
    codeOf(join(folder, 'pnpm-workspace.yaml')),
  )?.[0];
  return [
    ...strings(isRecord(workspaces) ? workspaces.packages : workspaces),
    ...(ofPnpm
      ?.slice('packages:'.length)
      .replace(/#.*/g, '')
      .match(/(?!- )[^\s"',[\]]+/g) ?? []),
  ];
}

/** The monorepo that lists `folder` as a member, and so holds its lock file; or else `folder` itself. */
export function monorepoOf(folder: string, language: 'python' | 'node'): string {
  if (!existsSync(join(folder, language === 'python' ? 'pyproject.toml' : 'package.json'))) return folder;
  for (let above = folder; dirname(above) !== above && !existsSync(join(above, '.git')); ) {
    above = dirname(above);
    const path = relative(above, folder).replaceAll(sep, '/');
    const lists = (pattern: string) => posix.matchesGlob(path, posix.normalize(pattern).replace(/\/$/, ''));
    if (memberPatterns(above, language).some(lists)) return above;
  }
  return folder;
}
