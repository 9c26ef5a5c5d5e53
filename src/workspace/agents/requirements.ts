import fs, { existsSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ConclaveError } from '../../base/errors.ts';
import { readBytes, readText, writeAtomically } from '../../base/node/files.ts';
import { decodeExactly, decodeLossily, encodeLike } from '../../base/text.ts';

/** Summoner's SDK brings these, so its agents import them without declaring them. */
export const bundledPackages = new Map([
  ['aioconsole', 'aioconsole'],
  ['dotenv', 'python-dotenv'],
  ['typing_extensions', 'typing-extensions'],
]);

// Our own package stands in for the SDK, and the old `asyncio` on the registry is not the standard one.
const provided = /^(?:summoner(?:[-_](?:core|sdk))?|asyncio)(?![\w.-])|\/summoner-(?:core|sdk)\b/i;
const maxSourceBytes = 4 * 1024 * 1024;

const requirementsFile = (folder: string) => join(folder, 'requirements.txt');

export const isProvided = (line: string): boolean => provided.test(line);

/** The lines of the folder's `requirements.txt`, and of those that it includes. */
export function listedRequirements(folder: string): string[] {
  return existsSync(requirementsFile(folder)) ? readRequirements(requirementsFile(folder)) : [];
}

export const hasHashes = (lines: string[]): boolean =>
  lines.some((line) => /--(?:hash|require-hashes)\b/.test(line));

/** The name that a requirement begins with, as registries spell it. */
export const packageName = (line: string): string =>
  (/^[\w.-]*/.exec(line)?.[0] ?? '').toLowerCase().replace(/[-_.]+/g, '-');

export function declares(requirements: string[], name: string): boolean {
  return requirements.some((line) => packageName(line) === packageName(name));
}

/** Adds a line to the folder's `requirements.txt`, in the file's own encoding and line ends. */
export function addRequirement(folder: string, name: string): void {
  const file = requirementsFile(folder);
  if (!/^[A-Za-z0-9][\w.-]*$/.test(name)) {
    throw new ConclaveError('bad_package', `"${name}" is not the name of a package.`, { where: { file } });
  }
  const bytes = existsSync(file) ? readBytes(file) : Buffer.alloc(0);
  const text = decodeExactly(bytes, file);
  if (declares(text.split(/[\r\n]/), name)) return;
  const end = text.includes('\r') ? '\r\n' : '\n';
  const separator = /(^|[\r\n])$/.test(text) ? '' : end;
  writeAtomically(file, encodeLike(bytes, `${text}${separator}${name}${end}`));
}

/** A file's lines without comments, and with those of the files that it includes. Each has the file that it is in. */
export function requirementLines(
  file: string,
  read: (file: string) => string,
  including: string[] = [],
): { line: string; file: string }[] {
  if (including.includes(file)) return [];
  const lines = read(file).replaceAll('\\\n', ' ').split('\n');
  return lines.flatMap((written) => {
    const line = written.replace(/(?:^|\s)#.*/, '').trim();
    const other = pathAfter(/^(?:-r|--requirement)/, line, file);
    if (other) return requirementLines(other, read, [...including, file]);
    return line ? [{ line, file }] : [];
  });
}

/** The local file that a line of `file` names with this option. */
function pathAfter(option: RegExp, line: string, file: string): string | undefined {
  const path = option.test(line) && line.replace(option, '').replace(/^[\s=]*/, '');
  if (!path || path.includes('://')) return undefined;
  return isAbsolute(path) ? path : join(dirname(file), path);
}

function readRequirements(path: string): string[] {
  return requirementLines(path, readText).map(({ line, file }) => {
    const constraints = pathAfter(/^(?:-c|--constraint)/, line, file);
    // The installer reads a copy of these lines from another folder.
    return constraints ? `-c ${pathToFileURL(constraints)}` : line;
  });
}

/** The packages that Summoner's SDK would have brought, and that the code in `folder` imports. */
export function impliedRequirements(folder: string): string[] {
  const skipped = (path: string) => /^(?:\.|venv$|env$|node_modules$|__pycache__$)/.test(basename(path));
  const found = new Set<string>();
  // This is not a named import, which would make an old Node fail before it could be told to upgrade.
  for (const name of fs.globSync(['*.py', '*/*.py', '*/*/*.py', '*dna*.json'], {
    cwd: folder,
    exclude: skipped,
  })) {
    const file = join(folder, name);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > maxSourceBytes) continue;
    // Module names are ASCII, whatever the rest of the file is.
    const source = decodeLossily(readBytes(file, maxSourceBytes));
    const imports = source.matchAll(/(?:^[ \t]*|[;:"] ?)(?:from +([\w.]+) +import\b|import +([\w., ]+))/gm);
    for (const [, from, list] of imports) {
      for (const module of (from ?? list ?? '').split(',')) found.add(/\w*/.exec(module.trim())?.[0] ?? '');
    }
  }
  const isOwn = (module: string) => ['', '.py'].some((suffix) => existsSync(join(folder, module + suffix)));
  return [...bundledPackages]
    .filter(([module]) => found.has(module) && !isOwn(module))
    .map(([, name]) => name);
}
