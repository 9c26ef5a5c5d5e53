import { hash } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { defaultLimits } from '../../base/limits.ts';
import { readText } from '../../base/node/files.ts';
import { type AgentFolder, isFolder } from './folders.ts';

const settingFiles = [
  'TRIGGERS',
  '.env',
  'requirements.txt',
  'package.json',
  'merge.json',
  'configs/client_config.json',
];

/** The files that the agent's code starts from: its entry, the scripts that its command names, or its strands'. */
export function entryPaths({ path, entry, config }: AgentFolder): string[] {
  if (config.command) {
    const scripts = [...config.command, ...config.args].filter((word) =>
      /\.(?:py|[cm]?[jt]s|sh)$/.test(word),
    );
    return scripts.map((script) => resolve(path, config.cwd ?? '.', script));
  }
  const strands = join(path, 'strands');
  const merged = existsSync(join(path, 'merge.json')) && isFolder(strands) ? readdirSync(strands) : [];
  const inStrands = merged.flatMap((name) => [
    join(strands, name, 'agent.ts'),
    join(strands, name, 'agent.py'),
  ]);
  return entry ? [join(path, entry), ...inStrands] : [];
}

/**
 * A digest of each source file, by path. Source is the entry files, what those import from the folder, and a
 * few files of settings; so the data, logs, code or DNA that an agent writes beside them never count.
 */
export function readSources(folder: AgentFolder): Map<string, string> {
  const digests = new Map<string, string>();
  const entries = entryPaths(folder);
  for (const root of new Set([folder.path, ...entries.map((entry) => dirname(entry))])) {
    const files = new Set([
      ...entries.filter((entry) => dirname(entry) === root),
      ...settingFiles.map((file) => join(root, file)),
    ]);
    for (const file of files) {
      const text = file.startsWith(folder.path + sep) ? readIfSource(file) : undefined;
      if (text === undefined) continue;
      digests.set(file, hash('sha256', text));
      for (const imported of importsOf(file, text, root)) files.add(imported);
    }
  }
  return digests;
}

/** The folder of the strand that `file` belongs to, in a merged or a DNA agent; else the agent's own. */
export function homeOf(folder: string, file = folder): string {
  const [strand = ''] = /^(?:state[\\/])?strands[\\/][^\\/]+/.exec(relative(folder, file)) ?? [];
  return join(folder, strand);
}

export function changedSources(before: Map<string, string>, now: Map<string, string>): string[] {
  return [...new Set([...now.keys(), ...before.keys()])].filter((file) => before.get(file) !== now.get(file));
}

function readIfSource(file: string): string | undefined {
  try {
    return statSync(file).isFile() ? readText(file, defaultLimits.dnaBytes) : undefined;
  } catch {
    return undefined;
  }
}

function importsOf(file: string, text: string, root: string): string[] {
  if (file.endsWith('.py')) return pythonImports(text, dirname(file), root);
  return /\.[cm]?[jt]s$/.test(file) ? scriptImports(text, dirname(file)) : [];
}

function scriptImports(text: string, from: string): string[] {
  const imports = text.matchAll(/\b(?:from|import|require)[ (]{0,2}['"](\.{1,2}\/[^'"\n]+)['"]/g);
  return [...imports].map(([, path = '']) => resolve(from, path));
}

/** Every file that an import could mean; most will not exist. */
function pythonImports(text: string, from: string, root: string): string[] {
  const imports = text.matchAll(/^[ \t]*(?:from +(\.*)(\S*) +)?import +(\([^)]*\)|[^\n#]+)/gm);
  return [...imports].flatMap(([, dots, parent = '', names = '']) => {
    const base = dots ? join(from, '../'.repeat(dots.length - 1)) : root;
    return names.split(',').flatMap((name) => {
      const parts = [parent, /[\p{L}\p{N}_.]+/u.exec(name)?.[0]].join('.').split('.').filter(Boolean);
      const modules = parts.map((_, index) => join(base, ...parts.slice(0, index + 1)));
      return modules.flatMap((module) => [`${module}.py`, join(module, '__init__.py')]);
    });
  });
}
