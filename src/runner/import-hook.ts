import { realpathSync } from 'node:fs';
import nodeModule from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { ConclaveError, systemCode } from '../base/errors.ts';
import { fileError, readText } from '../base/node/files.ts';
import { bundledZodPath, codeFolder, libraryPath, packageRoot } from '../base/node/paths.ts';
import { didYouMean } from '../base/suggest.ts';
import { lineAt } from '../base/text.ts';
import { tagGatewayRequests } from '../link/trace-header.ts';

const library = new Map(
  Object.entries({
    conclave: 'client/index',
    'conclave/protocol': 'protocol/index',
    'conclave/relay': 'relay/index',
    'conclave/dna': 'runner/mergers/index',
    'conclave/engine': 'engine/index',
    'conclave/serving': 'runner/serving/index',
    'conclave/a2a': 'a2a/index',
    'conclave/testing': 'testing/index',
  }).map(([specifier, name]) => [specifier, pathToFileURL(libraryPath(name)).href]),
);
const ownCode = pathToFileURL(codeFolder).href;
const ownPackage = pathToFileURL(join(packageRoot, 'package.json')).href;
const ownZod = new URL('node_modules/zod/index.js', ownPackage).href;
const zodFile = bundledZodPath();
/** The same zod as `ownZod`, in one file where that has a hundred. */
const bundledZod = zodFile && { url: pathToFileURL(zodFile).href, shortCircuit: true };
const entries = new Set<string>();
let installed = false;

/**
 * Lets a folder anywhere import `conclave` and its subpaths, always as the copy that is running, and `zod` if it
 * has none of its own.
 */
function installImportHook(): void {
  if (installed) return;
  installed = true;
  // This is not a named import, which would make an old Node fail before it could be told to upgrade.
  nodeModule.registerHooks({
    resolve(specifier, context, next) {
      const url = library.get(specifier);
      if (url) return { url, shortCircuit: true };
      const { parentURL } = context;
      const quickZod = specifier === 'zod' && parentURL && isUsers(parentURL) && bundledZod;
      try {
        const found = next(specifier, context);
        return quickZod && found.url === ownZod ? quickZod : found;
      } catch (error) {
        if (/^zod(\/|$)/.test(specifier)) {
          return quickZod || next(specifier, { ...context, parentURL: ownPackage });
        }
        const missing = /ERR_MODULE_NOT_FOUND|NOT_EXPORTED/.test(systemCode(error) ?? '');
        throw missing && parentURL && isUsers(parentURL)
          ? explainMissing(specifier, parentURL, error)
          : error;
      }
    },
    load(url, context, next) {
      if (!isUsers(url) || !new URL(url).pathname.endsWith('.ts')) return next(url, context);
      // Agents are modules whatever the nearest package.json says, and may be saved in any encoding that we read.
      const text = readText(fileURLToPath(url), Infinity);
      const source = entries.has(url) ? `import.meta.main = true;${text.replace(/^#!/, '//')}` : text;
      return { format: 'module-typescript', source, shortCircuit: true };
    },
  });
}

/** Runs an agent's entry file afresh, as the main module that its author took it for. */
export async function importEntry(file: string): Promise<void> {
  installImportHook();
  tagGatewayRequests();
  const { href } = pathToFileURL(file);
  const url = new URL(entries.has(href) ? `${href}?copy=${entries.size}` : href);
  entries.add(href).add(url.href);
  await import(url.href);
}

/** The file past any links, which is how Node names a module. */
export function realFile(file: string): string {
  try {
    return realpathSync(file);
  } catch (cause) {
    throw fileError(cause, file);
  }
}

function isUsers(url: string): boolean {
  const ours = url.startsWith(ownCode) && !url.includes('/fixtures/');
  return url.startsWith('file:') && !ours && !url.includes('/node_modules/');
}

function explainMissing(specifier: string, parentURL: string, cause: unknown): ConclaveError {
  const file = fileURLToPath(parentURL);
  const text = readText(file, Infinity);
  const at = Math.max(text.indexOf(`'${specifier}'`), text.indexOf(`"${specifier}"`));
  const hint = /^[./]/.test(specifier)
    ? 'Check the path, and write its extension, such as .ts.'
    : (specifier.startsWith('conclave') && didYouMean(specifier, [...library.keys()])) ||
      "Add its package to the agent's package.json.";
  const error = new ConclaveError('missing_import', `Cannot find "${specifier}".`, {
    where: { file, line: at === -1 ? undefined : lineAt(text, at) },
    hint,
    cause,
  });
  // Code that tries an optional import goes by Node's own code.
  return Object.assign(error, { code: systemCode(cause) });
}
