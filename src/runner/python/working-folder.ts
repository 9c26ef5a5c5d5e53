import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import type { StrandSource } from '../../client/strand.ts';

const quotedPath = /["']((?:[\p{L}\p{N}_.-]+\/)+[\p{L}\p{N}_.-]+)["']/gu;

/**
 * Where the script's author ran it from. That is its own folder, unless its source or its arguments name a
 * file that is only found from the repository's root, where Summoner's examples are started.
 */
export function workingFolder({ file, args }: StrandSource, folder = dirname(file)): string {
  if (basename(dirname(folder)) !== 'agents') return folder;
  const root = dirname(dirname(folder));
  const named = [
    ...args.map((arg) => arg.replace(/^--[\w-]+=/, '')).filter((arg) => /[./]/.test(arg)),
    ...[...readFileSync(file, 'utf8').matchAll(quotedPath)].map(([, path = '']) => path),
  ];
  // `run()` finds a config from either place by itself.
  const paths = named.filter((path) => !isAbsolute(path) && !/^configs\/client_config.*\.json$/.test(path));
  const foundFrom = (base: string) => paths.filter((path) => existsSync(join(base, path))).length;
  return foundFrom(root) > foundFrom(folder) ? root : folder;
}
