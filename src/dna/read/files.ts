import { isUtf8 } from 'node:buffer';
import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { fileError, readBytes } from '../../base/node/files.ts';
import { decodeText } from '../../base/text.ts';
import { fileText, isCode, languageOf, pathFault, searchable } from '../genome.ts';
import { parseModule } from '../parse/index.ts';
import { localFiles } from './analyse.ts';

export interface CollectedFiles {
  files: Map<string, string | Uint8Array>;
  leftOut: { path: string; reason: string }[];
}

interface Exclusion {
  /** Matched against a file's name, or a folder's name followed by `/`. */
  pattern: RegExp;
  reason: string;
  /** The name is only a sign of what it is, so a module there that the agent imports is carried. */
  unlessImported?: boolean;
}

const LOG_FOLDER: Exclusion = { pattern: /^logs\/$/i, reason: 'It is a log.', unlessImported: true };
const STATE_FOLDER: Exclusion = {
  pattern: /^state\/$/,
  reason: "It is the agent's own state.",
  unlessImported: true,
};
const EXCLUSIONS: Exclusion[] = [
  { pattern: /^\.env(\..*)?$|\.env$/i, reason: 'It may hold secrets.' },
  LOG_FOLDER,
  { pattern: /\.log(\.\d+)?$/i, reason: 'It is a log.' },
  { pattern: /\.(key|p12|pfx|jks|keystore)$|^id_(rsa|dsa|ecdsa|ed25519)$/i, reason: 'It is a private key.' },
  { pattern: /^(node_modules|\.?venv)\/$/, reason: 'It is installed again from the requirements.' },
  { pattern: /\.test\.ts$/, reason: 'It tests the agent where it is.', unlessImported: true },
  { pattern: /^\.(?!python-version$|nvmrc$)/, reason: 'It is hidden.', unlessImported: true },
];

/** Every rule that leaves out `path`, or a folder that it is in. */
function exclusionsAlong(path: string): Exclusion[] {
  const names = path.split(/(?<=\/)/);
  const rules = EXCLUSIONS.filter(({ pattern }) => names.some((name) => pattern.test(name)));
  return names[0] === 'state/' ? [STATE_FOLDER, ...rules] : rules;
}

/** Caches and files of the system. They are left out without being listed. */
const LITTER = /^(__pycache__\/|\.DS_Store|\.untrusted|\.conclave-lineage\.json|Thumbs\.db)$|\.pyc$/;
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]*PRIVATE KEY|"(private_?key|secret_?key|ciphertext)"\s*:\s*"|"kty"[^}]*"d"\s*:|"d"\s*:[^}]*"kty"/i;

/** Source is decoded as any saved file is. Data must stay exact, so it is text only if that loses nothing. */
export function asContent(path: string, bytes: Uint8Array): string | Uint8Array {
  if (isCode(path) || /(^|\/)(TRIGGERS|requirements\.txt|client_config\.json|package\.json)$/.test(path)) {
    try {
      return decodeText(bytes, path);
    } catch {
      return bytes;
    }
  }
  return isUtf8(bytes) && !bytes.includes(0) ? Buffer.from(bytes).toString() : bytes;
}

/** Reads what DNA carries of a folder whose program is `entry`. With `only`, other files are not opened. */
export function collectFiles(
  folder: string,
  entry: string | undefined,
  maxBytes: number,
  only?: (path: string) => boolean,
): CollectedFiles {
  const collected: CollectedFiles = { files: new Map(), leftOut: [] };
  let total = 0;

  /** Why a file or a folder cannot be carried, whatever it is called. */
  function obstacle(path: string, isFolder: boolean): string | undefined {
    const full = join(folder, path);
    if (pathFault(path)) return 'Not every system can store its name.';
    if (lstatSync(full).isSymbolicLink()) {
      const root = realpathSync(folder);
      const target = existsSync(full) ? realpathSync(full) : '';
      if (!target.startsWith(root + sep) || isFolder) return 'It links to a folder, or out of this one.';
      if (exclusionsAlong(target.slice(root.length + 1).replaceAll(sep, '/')).length > 0)
        return 'It links to a file that is left out.';
    }
    if (isFolder && existsSync(join(full, 'pyvenv.cfg')))
      return 'It is installed again from the requirements.';
    return isFolder || statSync(full).isFile() ? undefined : 'It is not a regular file.';
  }

  function exclusion(path: string, name: string): Exclusion | undefined {
    if (path === 'state' && name === 'state/') return STATE_FOLDER;
    const rule = EXCLUSIONS.find(({ pattern }) => pattern.test(name));
    // Below the top, a `logs` with code in it is a package, and its data belongs to that code.
    const isPackage =
      rule === LOG_FOLDER && path.includes('/') && readdirSync(join(folder, path)).some(isCode);
    return isPackage ? undefined : rule;
  }

  /** Whether a file that its name left out would be carried if the agent imported it. */
  function isImportable(path: string): boolean {
    const rules = exclusionsAlong(path);
    if (rules.length === 0 || !rules.every(({ unlessImported }) => unlessImported)) return false;
    if (pathFault(path) || !existsSync(join(folder, path))) return false;
    const steps = path.split('/').map((_, index, parts) => parts.slice(0, index + 1).join('/'));
    return steps.every((step) => !obstacle(step, step !== path));
  }

  /** Adds the modules that the program imports from places that were left out by name. */
  function addImported(program: string): void {
    const known = { has: (path: string) => collected.files.has(path) || isImportable(path) };
    const loaded = new Set([program]);
    for (const path of loaded) {
      if (!collected.files.has(path) && isImportable(path)) {
        collected.leftOut = collected.leftOut
          .filter((each) => each.path !== path)
          .map((each) =>
            path.startsWith(each.path) && each.path.endsWith('/')
              ? { ...each, reason: 'Only the modules that the agent imports are taken from it.' }
              : each,
          );
        add(path);
      }
      const text = isCode(path) ? fileText(collected.files, path) : undefined;
      const imports = text === undefined ? [] : parseModule(languageOf(path), text).imports;
      for (const next of imports.flatMap((each) => localFiles(each, path, known))) loaded.add(next);
    }
  }

  function add(path: string): void {
    const bytes = readBytes(join(folder, path), maxBytes);
    total += bytes.length;
    if (total > maxBytes) {
      throw new ConclaveError(
        'too_large',
        `With ${path}, the agent's files pass the limit of ${maxBytes} bytes.`,
        {
          where: { file: folder },
          hint: 'Move large data into state/, or raise the limit dnaBytes.',
        },
      );
    }
    const content = asContent(path, bytes);
    if (!isCode(path) && !path.endsWith('.md') && PRIVATE_KEY.test(searchable(content))) {
      collected.leftOut.push({ path, reason: 'It holds a private key.' });
    } else collected.files.set(path, content);
  }

  function walk(above: string): void {
    for (const item of readdirSync(join(folder, above)).sort()) {
      const path = above + item;
      const full = join(folder, path);
      const isFolder = existsSync(full) && statSync(full).isDirectory();
      const name = isFolder ? `${item}/` : item;
      if (LITTER.test(name)) continue;
      const reason = exclusion(path, name)?.reason ?? obstacle(path, isFolder);
      if (reason) collected.leftOut.push({ path: above + name, reason });
      else if (isFolder) walk(`${path}/`);
      else if (!only || only(path)) add(path);
    }
  }

  try {
    walk('');
    if (entry && collected.leftOut.length > 0) addImported(entry);
  } catch (cause) {
    throw fileError(cause, folder);
  }
  return collected;
}
