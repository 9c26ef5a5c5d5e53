import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { announce, readProjectJson, root, runStep } from './tools.js';

export function ensurePackages() {
  if (areInstalled()) return;
  announce('installing packages');
  // Every native module ships prebuilt, so no package needs to run a script.
  runStep('npm', ['ci', '--ignore-scripts', '--include=dev', '--include=optional']);
}

function areInstalled() {
  if (!existsSync(join(root, 'node_modules', '.package-lock.json'))) return false;
  const installed = readProjectJson('node_modules', '.package-lock.json').packages;
  return Object.entries(readProjectJson('package-lock.json').packages).every(
    ([path, { version, optional, devOptional }]) =>
      path === '' || installed[path]?.version === version || ((optional || devOptional) && !installed[path]),
  );
}
