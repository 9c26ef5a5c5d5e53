import { hash } from 'node:crypto';
import { type Stats, statSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { BoundedMap } from '../../base/bounded-map.ts';
import { codeOf, importRoots } from './manifests.ts';

/** What is kept of a source file. */
interface SourceFacts {
  digest: string;
  importsRuntime: boolean;
}

const RUNTIME_IMPORT =
  /^[ \t]*(?:from +|import +(?:[\w. ]+, *)*)summoner\b|\b(?:from|import|require)[ (]{0,2}['"]conclave['"/]/m;
/** Following the imports of a project with more files than this is too slow to repeat at each look at the list. */
const REMEMBERED_FROM = 20;
const MAX_REMEMBERED = 100;
const remembered = new BoundedMap<string, { stamp: string; sources: Map<string, SourceFacts> }>(
  MAX_REMEMBERED,
);

/** These files, and all that they import from within `folder`, by path. */
export function importedSources(entries: string[], folder: string): Map<string, SourceFacts> {
  const key = JSON.stringify([entries, folder]);
  const known = remembered.get(key);
  if (known && known.stamp === stampOf(known.sources, folder)) return known.sources;

  const startedAt = Date.now();
  const sources = new Map<string, SourceFacts>();
  const roots = rootsOf(folder);
  for (const entry of entries) {
    const files = new Set([entry]);
    for (const file of files) {
      if (sources.has(file) || !file.startsWith(folder + sep) || !statOf(file)?.isFile()) continue;
      const text = codeOf(file);
      sources.set(file, { digest: hash('sha256', text), importsRuntime: RUNTIME_IMPORT.test(text) });
      for (const imported of importsOf(file, text, [dirname(entry), ...roots])) files.add(imported);
    }
  }

  // A file that was saved while these were being read may not be what was read.
  const isSettled = (file: string) => (statOf(file)?.ctimeMs ?? startedAt) < startedAt - 1000;
  if (sources.size > REMEMBERED_FROM && [...sources.keys()].every(isSettled))
    remembered.set(key, { stamp: stampOf(sources, folder), sources });
  return sources;
}

/** Changes when one of the files does, or when a file that an import could mean appears beside them. */
function stampOf(sources: Map<string, SourceFacts>, folder: string): string {
  const paths = new Set([folder, ...[...sources.keys()].flatMap((file) => [file, dirname(file)])]);
  return [...paths].map((path) => statOf(path)?.ctimeMs).join();
}

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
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

/** Whether the source of the program in `file` shows that it is written to join a relay. */
export function usesRelay(file: string, folder: string): boolean {
  if (RUNTIME_IMPORT.test(codeOf(file))) return true;
  return [...importedSources([file], folder).values()].some(({ importsRuntime }) => importsRuntime);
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
