import { existsSync } from 'node:fs';
import { isAbsolute, join, posix, relative, sep } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { isServed } from '../../model/agents/projects.ts';
import type { Served } from '../../model/agents/serving.ts';
import { findEntries, moduleFile, resolveEntry } from './entries.ts';
import { codeOf, nodeScripts } from './manifests.ts';
import { mayDefine } from './objects.ts';

const NODE_ENDINGS = ['.ts', '.mts', '.js', '.mjs', '/index.ts', '/index.js'];

/** What `FILE:NAME` or `MODULE:NAME` names in the project. Throws `unknown_object`, which lists what it has. */
export function resolveServed(root: string, target: string): Served {
  const [, place, name] =
    /^(.+):([\p{L}_$][\p{L}\p{N}_$]*(?:\.[\p{L}\p{N}_$-]+)*)$/u.exec(target.trim()) ?? [];
  const refuse = (message: string): never => {
    const known = findEntries(root).flatMap(({ entry }) => (isServed(entry) ? entry : []));
    const listed =
      known.length > 0
        ? `It can serve: ${known.join(', ')}.`
        : 'Name a function, or an agent at the top level of a file, as in "main.py:agent".';
    const hint = [didYouMean(target, known), listed].filter(Boolean).join(' ');
    throw new ConclaveError('unknown_object', message, { hint, retry: 'after_user_action' });
  };
  if (!place || !name) return refuse(`"${target}" does not name an object as FILE:NAME.`);

  const file = fileOf(root, posix.normalize(place.replaceAll('\\', '/')));
  if (!file) return refuse(`This project has no file or module "${place}" to serve from.`);
  if (!mayDefine(codeOf(join(root, file)), name.replace(/\..*/, '')))
    return refuse(`${file} has nothing named ${name}.`);
  return { file, name };
}

/** `entry` as it is stored, where an object is named by its file. Throws unless it names something to run or to serve. */
export function checkedEntry(root: string, entry: string): string {
  // The name of a script may have a colon too.
  if (!entry.includes(':') || nodeScripts(root).has(entry)) {
    resolveEntry(root, entry);
    return entry;
  }
  const { file, name } = resolveServed(root, entry);
  return `${file}:${name}`;
}

function fileOf(root: string, place: string): string | undefined {
  if (isAbsolute(place) || place.startsWith('../')) return undefined;
  if (/\.(?:py|[cm]?[jt]sx?)$/.test(place) && existsSync(join(root, place))) return place;
  const nodeFiles = [root, join(root, 'src')].flatMap((base) =>
    NODE_ENDINGS.map((end) => join(base, place + end)),
  );
  const file = moduleFile(root, place) ?? nodeFiles.find(existsSync);
  return file && relative(root, file).replaceAll(sep, '/');
}
