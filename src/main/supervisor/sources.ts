import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { defaultLimits } from '../../model/limits.ts';
import { readText } from '../../system/files.ts';
import type { AgentFolder } from './discovery.ts';

const settingFiles = ['TRIGGERS', '.env', 'requirements.txt', 'package.json', 'configs/client_config.json'];

/**
 * Changes when the agent's source does. Source is the entry file, what that imports from the folder, and a
 * few files of settings; so the data, logs, code or DNA that an agent writes beside them never count.
 */
export function sourceDigest({ path, entry, config }: AgentFolder): string {
  const hash = createHash('sha256');
  const named = entry
    ? [entry]
    : (config.command ?? []).filter((word) => /\.(?:py|[cm]?[jt]s|sh)$/.test(word));
  const files = new Set([...named, ...settingFiles].map((file) => resolve(path, file)));
  for (const file of files) {
    const text = file.startsWith(path + sep) ? readIfSource(file) : undefined;
    if (text === undefined) continue;
    hash.update(`${file}\0${text}\0`);
    if (file.endsWith('.py')) for (const found of pythonImports(text, dirname(file), path)) files.add(found);
    else if (/\.[cm]?[jt]s$/.test(file))
      for (const found of scriptImports(text, dirname(file))) files.add(found);
  }
  return hash.digest('hex');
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
