import { existsSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const here = dirname(fileURLToPath(import.meta.url));
/** `scripts/setup/bundle.js` defines this, and nothing else does. */
declare const IS_BUNDLED: true | undefined;
const isBundled = typeof IS_BUNDLED !== 'undefined';

function findPackageRoot(folder: string): string {
  const found = existsSync(join(folder, 'package.json')) || dirname(folder) === folder;
  return found ? join(folder, sep) : findPackageRoot(dirname(folder));
}

/** The folder that holds `package.json`, both in a checkout and once installed. It ends with a separator. */
export const packageRoot = findPackageRoot(here);

const isCompiled = here.startsWith(join(packageRoot, 'dist')) || !existsSync(join(packageRoot, 'src'));
const unbundledFolder = join(packageRoot, isCompiled ? 'dist' : 'src');

/** The folder of the copy of our code that this process runs. It ends with a separator. */
export const codeFolder = join(isBundled ? here : unbundledFolder, sep);

export function resourcePath(...parts: string[]): string {
  return join(packageRoot, 'resources', ...parts);
}

/** The file of one of our programs, for starting as a worker or a process: `modulePath('store/worker')`. */
export function modulePath(name: string): string {
  const folder = bundleFolder();
  const bundled = folder && bundledFile(folder, name);
  return bundled && existsSync(bundled) ? bundled : unbundledFile(name);
}

/** The file of one of the library's entry points, in the copy whose module state this process shares. */
export function libraryPath(name: string): string {
  return isBundled ? bundledFile(here, name) : unbundledFile(name);
}

/** The zod that is lent to an agent with none of its own, if the running copy has it bundled. */
export function bundledZodPath(): string | undefined {
  return isBundled ? bundledFile(here, 'zod') : undefined;
}

/** The built UI. */
export function rendererFolder(): string {
  return join(packageRoot, process.env.CONCLAVE_OUT ?? 'out', 'renderer');
}

/** In a checkout only the set-up knows which bundle matches the source, and it says so in the environment. */
function bundleFolder(): string | undefined {
  if (isBundled) return here;
  if (isCompiled) return join(unbundledFolder, 'bundle');
  const named = process.env.CONCLAVE_BUNDLE;
  return named?.startsWith(join(packageRoot, '.cache')) ? named : undefined;
}

function bundledFile(folder: string, name: string): string {
  return join(folder, `${name.replaceAll('/', '-')}.mjs`);
}

function unbundledFile(name: string): string {
  return join(unbundledFolder, `${name}.${isCompiled ? 'js' : 'ts'}`);
}
