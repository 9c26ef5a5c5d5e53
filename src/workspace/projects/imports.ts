import { statSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { codeOf, importRoots } from './manifests.ts';

/** The code of these files, and of all that they import from within `folder`, by path. */
export function importedCode(entries: string[], folder: string): Map<string, string> {
  const code = new Map<string, string>();
  const roots = rootsOf(folder);
  for (const entry of entries) {
    const files = new Set([entry]);
    for (const file of files) {
      if (code.has(file) || !file.startsWith(folder + sep) || !isFile(file)) continue;
      const text = codeOf(file);
      code.set(file, text);
      for (const imported of importsOf(file, text, [dirname(entry), ...roots])) files.add(imported);
    }
  }
  return code;
}

function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false;
  }
}

function rootsOf(folder: string): string[] {
  try {
    return importRoots(folder);
  } catch {
    // The start reports a faulty pyproject.toml.
    return [folder];
  }
}

const RUNTIME_IMPORT =
  /^[ \t]*(?:from|import) +summoner\b|\b(?:from|import|require)[ (]{0,2}['"]conclave['"/]/m;

/** Whether the source of the program in `file` shows that it is written to join a relay. */
export function usesRelay(file: string, folder: string): boolean {
  if (RUNTIME_IMPORT.test(codeOf(file))) return true;
  return [...importedCode([file], folder).values()].some((text) => RUNTIME_IMPORT.test(text));
}

/** Every file that the imports in `text` could mean; most will not exist. */
export function importsOf(file: string, text: string, roots: string[]): string[] {
  if (file.endsWith('.py')) return pythonImports(text, dirname(file), roots);
  return /\.[cm]?[jt]sx?$/.test(file) ? scriptImports(text, dirname(file)) : [];
}

function scriptImports(text: string, from: string): string[] {
  const imports = text.matchAll(/\b(?:from|import|require)[ (]{0,2}['"](\.{1,2}\/[^'"\n]+)['"]/g);
  // TypeScript's tools find `a.ts` by the names `a.js` and `a`.
  return [...imports].flatMap(([, written = '']) => {
    const path = resolve(from, written);
    const completed = ['.ts', '.tsx', '.js', `${sep}index.ts`, `${sep}index.js`].map((end) => path + end);
    return [path, path.replace(/\.([cm]?)js$/, '.$1ts'), ...completed];
  });
}

function pythonImports(text: string, from: string, roots: string[]): string[] {
  const imports = text.matchAll(/^[ \t]*(?:from +(\.*)(\S*) +)?import +(\([^)]*\)|[^\n#]+)/gm);
  return [...imports].flatMap(([, dots, parent = '', names = '']) => {
    const bases = dots ? [join(from, '../'.repeat(dots.length - 1))] : roots;
    return names.split(',').flatMap((name) => {
      const parts = [parent, /[\p{L}\p{N}_.]+/u.exec(name)?.[0]].join('.').split('.').filter(Boolean);
      const modules = bases.flatMap((base) =>
        parts.map((_, index) => join(base, ...parts.slice(0, index + 1))),
      );
      return modules.flatMap((module) => [`${module}.py`, join(module, '__init__.py')]);
    });
  });
}
