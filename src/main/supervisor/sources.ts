import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { defaultLimits } from '../../model/limits.ts';
import { readText } from '../../system/files.ts';
import type { AgentFolder } from './discovery.ts';

const settingFiles = ['TRIGGERS', '.env', 'requirements.txt', 'package.json', 'configs/client_config.json'];

/**
 * A digest of each source file, by path. Source is the entry file, what that imports from the folder, and a
 * few files of settings; so the data, logs, code or DNA that an agent writes beside them never count.
 */
export function readSources({ path, entry, config }: AgentFolder): Map<string, string> {
  const digests = new Map<string, string>();
  const named = entry
    ? [entry]
    : (config.command ?? []).filter((word) => /\.(?:py|[cm]?[jt]s|sh)$/.test(word));
  const files = new Set([...named, ...settingFiles].map((file) => resolve(path, file)));
  for (const file of files) {
    const text = file.startsWith(path + sep) ? readIfSource(file) : undefined;
    if (text === undefined) continue;
    digests.set(file, hash('sha256', text));
    if (file.endsWith('.py')) for (const found of pythonImports(text, dirname(file), path)) files.add(found);
    else if (/\.[cm]?[jt]s$/.test(file))
      for (const found of scriptImports(text, dirname(file))) files.add(found);
  }
  return digests;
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
