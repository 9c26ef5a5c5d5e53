import { createHash } from 'node:crypto';
import { type Dirent, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { decodeLossily } from '../text.ts';

export interface SourceFile {
  path: string;
  text: string;
}

const MAX_FOLDERS = 200;
const MAX_BYTES = 4 * 1024 * 1024;
/** A larger file of code is a bundle, whose libraries would pass for the project's own settings. */
const MAX_CODE_BYTES = 512 * 1024;
const CODE = /\.(py|[cm]?[jt]sx?)$|^dna\.json$/;
const ENV_FILE = /^\.env\.|\.env$/;
const LOADS_ENV_FILES = /dotenv|env_file|loadEnvFile/;
const TESTS_AND_SAMPLES =
  /^test_|[._](test|spec)\.\w+$|\.(example|sample|template)$|^(example|sample|template)\.env$/;
const NOT_SOURCE = /^(\..*|node_modules|__pycache__|tests?|docs|examples|state|logs|dist|build|vendor)$/;

/**
 * A project's own Python, JavaScript and `.env` files, the shallowest first and always in the same order. It
 * stops at 200 folders and 4 MB, since an agent's start waits for it. For code that loads `.env` files by itself,
 * those in the folders above follow, since Python's `load_dotenv()` looks there.
 */
export function sourceFiles(root: string): SourceFile[] {
  const files: SourceFile[] = [];
  const folders = [root];
  let room = MAX_BYTES;
  for (const [visited, folder] of folders.entries()) {
    if (visited === MAX_FOLDERS) break;
    const entries = readableEntries(folder);
    if (folder !== root && entries.some(({ name }) => name === 'pyvenv.cfg')) continue;
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && !NOT_SOURCE.test(entry.name)) folders.push(path);
      if (!(CODE.test(entry.name) || ENV_FILE.test(entry.name)) || TESTS_AND_SAMPLES.test(entry.name))
        continue;
      const bytes = readUpTo(path, entry.name === 'dna.json' ? room : Math.min(room, MAX_CODE_BYTES));
      if (!bytes) continue;
      room -= bytes.length;
      files.push({ path, text: decodeLossily(bytes) });
    }
  }
  return files.some(({ text }) => LOADS_ENV_FILES.test(text)) ? [...files, ...envFilesAbove(root)] : files;
}

/** What a folder holds. One that may not be read, such as a container's volume, holds nothing of the program's. */
export const readableEntries = (folder: string): Dirent[] =>
  unlessUnreadable(() => readdirSync(folder, { withFileTypes: true })) ?? [];

function envFilesAbove(folder: string): SourceFile[] {
  const parent = dirname(folder);
  if (parent === folder) return [];
  const path = join(parent, '.env');
  const bytes = readUpTo(path, MAX_CODE_BYTES);
  return [...(bytes ? [{ path, text: decodeLossily(bytes) }] : []), ...envFilesAbove(parent)];
}

function readUpTo(path: string, maxBytes: number): Buffer | undefined {
  return unlessUnreadable(() => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= maxBytes ? readFileSync(path) : undefined;
  });
}

export const isEnvFile = ({ path }: SourceFile): boolean => ENV_FILE.test(basename(path));

/** Changes whenever the code does. The `.env` files are left out, so that it says nothing about a secret. */
export function codeDigest(files: SourceFile[]): string {
  const hash = createHash('sha256');
  for (const file of files) if (!isEnvFile(file)) hash.update(`${basename(file.path)}\0${file.text}\0`);
  return hash.digest('base64url').slice(0, 16);
}

function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    // The program could not load it either, and will say so itself.
    return undefined;
  }
}
