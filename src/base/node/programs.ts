import { lstatSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import which from 'which';

/** Every program of this name on `path`, in the order in which a shell would try them. A name with a slash is a path. */
export function findPrograms(name: string, path = process.env.PATH ?? ''): string[] {
  // The folders are walked here because on Windows `which` tries the current folder first, which may be a stranger's.
  const folders = path.split(delimiter).filter(Boolean);
  const candidates = /[\\/]/.test(name)
    ? [name]
    : folders.map((folder) => resolve(folder.replaceAll('"', ''), name));
  return candidates.flatMap((file) => which.sync(file, { nothrow: true }) ?? executionAlias(file) ?? []);
}

export function findProgram(name: string, path?: string): string | undefined {
  return findPrograms(name, path)[0];
}

/**
 * Python from the Microsoft Store or its install manager is an "app execution alias" in the folder WindowsApps.
 * That is a link which starts like any program but cannot be followed, so `which` takes it for missing.
 */
function executionAlias(file: string): string | undefined {
  if (!/[\\/]Microsoft[\\/]WindowsApps[\\/]/i.test(file)) return undefined;
  const program = /\.exe$/i.test(file) ? file : `${file}.exe`;
  return lstatSync(program, { throwIfNoEntry: false }) ? program : undefined;
}
