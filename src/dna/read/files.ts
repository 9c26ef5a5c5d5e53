import { isUtf8 } from 'node:buffer';
import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { fileError, readBytes } from '../../base/node/files.ts';
import { decodeText } from '../../base/text.ts';
import { isCode, searchable } from '../genome.ts';

export interface Collected {
  files: Map<string, string | Uint8Array>;
  leftOut: { path: string; reason: string }[];
}

/** Matched against a file's name, or a folder's name followed by `/`. */
const NEVER_CARRIED: [pattern: RegExp, reason: string][] = [
  [/^\.env(\..*)?$|\.env$/i, 'It may hold secrets.'],
  [/^logs\/$|\.log(\.\d+)?$/i, 'It is a log.'],
  [/\.(key|p12|pfx|jks|keystore)$|^id_(rsa|dsa|ecdsa|ed25519)$/i, 'It is a private key.'],
  [/^(node_modules|venv)\/$/, 'It is installed again from the requirements.'],
  [/\.test\.ts$/, 'It tests the agent where it is.'],
  [/^\./, 'It is hidden.'],
];
/** Nobody would miss these, so they are not even listed. */
const LITTER = /^(__pycache__\/|\.DS_Store|\.untrusted|Thumbs\.db)$|\.pyc$/;
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]*PRIVATE KEY|"(private_?key|secret_?key|ciphertext)"\s*:\s*"|"kty"[^}]*"d"\s*:|"d"\s*:[^}]*"kty"/i;

/** Why `path` cannot be written below a folder on every system; undefined when it can. */
export function pathFault(path: string): string | undefined {
  const parts = path.split('/');
  if (/^([/\\]|[a-z]:)/i.test(path) || path.split(/[/\\]/).includes('..'))
    return "is outside its strand's folder";
  const odd = (part: string) =>
    /^$|[\p{Cc}\\:*?"<>|]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/iu.test(part) ||
    Buffer.byteLength(part) > 255;
  return parts.some(odd) || parts.length > 32 ? 'is not a name that every system can store' : undefined;
}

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

/** Reads what DNA carries of a folder. With `only`, other files are not opened. */
export function collectFiles(folder: string, maxBytes: number, only?: (path: string) => boolean): Collected {
  const collected: Collected = { files: new Map(), leftOut: [] };
  let total = 0;

  function reasonToSkip(path: string, name: string, root: string): string | undefined {
    const full = join(folder, path);
    if (path === 'state' && name === 'state/') return "It is the agent's own state.";
    const named = NEVER_CARRIED.find(([pattern]) => pattern.test(name))?.[1];
    if (named) return named;
    if (pathFault(path)) return 'Not every system can store its name.';
    if (lstatSync(full).isSymbolicLink()) {
      const target = existsSync(full) ? realpathSync(full) : '';
      if (!target.startsWith(root + sep) || name.endsWith('/'))
        return 'It links to a folder, or out of this one.';
      const parts = target.slice(root.length + 1).split(sep);
      const names = parts.map((part, index) => (index < parts.length - 1 ? `${part}/` : part));
      const hidden =
        names[0] === 'state/' || names.some((each) => NEVER_CARRIED.some(([rule]) => rule.test(each)));
      if (hidden) return 'It links to a file that is left out.';
    }
    return name.endsWith('/') || statSync(full).isFile() ? undefined : 'It is not a regular file.';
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

  function walk(above: string, root: string): void {
    for (const entry of readdirSync(join(folder, above)).sort()) {
      const path = above + entry;
      const full = join(folder, path);
      const name = existsSync(full) && statSync(full).isDirectory() ? `${entry}/` : entry;
      if (LITTER.test(name)) continue;
      const reason = reasonToSkip(path, name, root);
      if (reason) collected.leftOut.push({ path: above + name, reason });
      else if (name.endsWith('/')) walk(`${path}/`, root);
      else if (!only || only(path)) add(path);
    }
  }

  try {
    walk('', realpathSync(folder));
  } catch (cause) {
    throw fileError(cause, folder);
  }
  return collected;
}
