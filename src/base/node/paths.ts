import { findPackageJSON } from 'node:module';
import { dirname, extname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/**
 * The folder that holds `package.json`, with a separator at its end. It is searched for, since Electron's bundle
 * of this module lies at another depth than its source.
 */
export const packageRoot = dirname(findPackageJSON(import.meta.url) ?? '') + sep;

export function resourcePath(...parts: string[]): string {
  return join(packageRoot, 'resources', ...parts);
}

/**
 * The file of one of our modules, for starting as a worker or a process. A checkout runs `src/*.ts` and an
 * installed copy `dist/*.js`, so name it from there with no extension: `modulePath('store/worker')`.
 */
export function modulePath(name: string): string {
  return fileURLToPath(new URL(`../../${name}${extname(import.meta.url)}`, import.meta.url));
}

/** The built UI. */
export function rendererFolder(): string {
  return join(packageRoot, process.env.CONCLAVE_OUT ?? 'out', 'renderer');
}
