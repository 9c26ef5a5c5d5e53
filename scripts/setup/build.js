import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeBundle } from './bundle.js';
import { announce, binOf, root, runStep, unlessDone } from './tools.js';

const bundled = ['api', 'base', 'main/shell', 'model', 'preload', 'protocol', 'renderer', 'workspace'];

/** Bundles the window. `bundle.js` does the same for the host and the agents. */
export function ensureInterface() {
  unlessDone(join(root, process.env.CONCLAVE_OUT ?? 'out', '.sources'), hashSources(), () => {
    announce('building the interface');
    runStep(process.execPath, [binOf('electron-vite'), 'build', '--logLevel', 'warn']);
  });
}

/** Compiles what an installed copy runs, since Node strips no types under node_modules. */
export async function buildLibrary() {
  announce('compiling the library');
  rmSync(join(root, 'dist'), { recursive: true, force: true });
  runStep(process.execPath, [binOf('typescript', 'tsc'), '-p', 'tsconfig.build.json']);
  await writeBundle(join(root, 'dist', 'bundle'));
}

function hashSources() {
  const sources = bundled
    .flatMap((folder) => readdirSync(join(root, 'src', folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile() && !entry.name.endsWith('.test.ts'))
    .map((entry) => join(entry.parentPath, entry.name));
  const hash = createHash('sha256');
  for (const file of [
    ...sources.sort(),
    join(root, 'package-lock.json'),
    join(root, 'electron.vite.config.ts'),
  ]) {
    hash.update(file).update(readFileSync(file));
  }
  return hash.digest('hex');
}
