import { existsSync } from 'node:fs';
import { basename, dirname, extname, join, posix, relative, resolve, sep } from 'node:path';
import { hasKeyForm } from '../../base/key-forms.ts';
import { readText } from '../../base/node/files.ts';
import { decodedText, type Files, pathFault, uniqueNames } from '../genome.ts';

/** A line that reads another file of requirements, or of constraints. */
export const INCLUDING_LINE = /^([ \t]*(?:-r|-c|--requirement|--constraint)[ \t=]*)(\S.*?)(?=\s+#|\s*$)/gm;

/** A blank, a comment, one of pip's options, a path or address, or a package with its versions and markers. */
const REQUIREMENT_LINE =
  /^\s*($|#|--?[a-z]|\.{0,2}\/|[a-z+]+:\/\/|[\w.-]+\s*(\[.*\])?\s*($|[<>;@#(\\]|[=!~]=))/i;

/**
 * Adds a copy of each file that `requirements.txt` includes from outside the agent's carried files, and points
 * the including line at the copy. A file that may be anything but requirements stays out, and a check reports it.
 */
export function withIncludedRequirements(folder: string, files: Files, maxBytes: number): Files {
  const result = new Map(files);
  const unique = uniqueNames();
  for (const path of files.keys()) unique(path.replace(/\.txt$/, ''));
  /** For each file on the disk, its path among the carried files. */
  const carried = new Map<string, string>();

  function carry(file: string): string | undefined {
    if (carried.has(file)) return carried.get(file);
    const own = relative(folder, file).replaceAll(sep, '/');
    const text = files.has(own) ? readable(files, own) : outsideText(file, maxBytes);
    if (text === undefined) return undefined;
    const path = files.has(own) ? own : `${unique(`included-${basename(file, extname(file))}`)}.txt`;
    if (pathFault(path)) return undefined;
    carried.set(file, path);
    const rewritten = text.replace(INCLUDING_LINE, (line, option: string, named: string) => {
      const target = named.includes('://') ? undefined : carry(resolve(dirname(file), named));
      const here = posix.dirname(path);
      return target === undefined || target === posix.join(here, named)
        ? line
        : option + posix.relative(here, target);
    });
    if (path !== own || rewritten !== text) result.set(path, rewritten);
    return path;
  }

  if (files.has('requirements.txt')) carry(resolve(join(folder, 'requirements.txt')));
  return result;
}

function readable(files: Files, path: string): string | undefined {
  try {
    return decodedText(files, path);
  } catch {
    // Whoever lists the requirements reports the encoding, with the strand's name.
    return undefined;
  }
}

function outsideText(file: string, maxBytes: number): string | undefined {
  if (!/\.(txt|in)$/.test(file) || !existsSync(file)) return undefined;
  const text = readText(file, maxBytes);
  return text.split('\n').every((line) => REQUIREMENT_LINE.test(line)) && !hasKeyForm(text)
    ? text
    : undefined;
}
