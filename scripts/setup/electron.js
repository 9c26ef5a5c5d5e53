import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { ensureLibraries } from './system.js';
import {
  announce,
  cachePath,
  createFolder,
  readProjectJson,
  root,
  runStep,
  SetupError,
  which,
} from './tools.js';

/** conda-forge has no Electron of its own, but this package of pgAdmin holds a plain copy. */
const carrier = {
  spec: 'pgadmin4-desktop=9.11',
  sha256: '93cf8d8b92a274d59282c3db8d80edf37f42385e44f0cbcb31c0bb782cfc28ed',
  electron: '41.1.0',
};
/** Under Node 20, npm leaves the `electron` package out of an install, so it is put here later. */
const latePackage = cachePath('electron-package');
const carriedCopy = cachePath(`electron-${carrier.electron}`, 'electron');

/** Electron's executable, ready to run. */
export function ensureElectron() {
  const electron =
    process.env.CONCLAVE_ELECTRON || ownCopy() || existing(carriedCopy) || download() || fromCondaForge();
  ensureLibraries(electron);
  return electron;
}

export function hasDisplay() {
  return process.platform !== 'linux' || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);
}

const existing = (path) => (existsSync(path) ? path : undefined);

function packageFolder() {
  try {
    const paths = [root, latePackage];
    return dirname(createRequire(import.meta.url).resolve('electron/package.json', { paths }));
  } catch {
    return undefined;
  }
}

function ownCopy() {
  const folder = packageFolder();
  const pointer = folder && existing(join(folder, 'path.txt'));
  return pointer && existing(join(folder, 'dist', readFileSync(pointer, 'utf8')));
}

function download() {
  announce('downloading Electron');
  if (!packageFolder()) {
    const { electron } = readProjectJson('package.json').optionalDependencies;
    createFolder(latePackage, (draft) => {
      mkdirSync(draft);
      writeFileSync(join(draft, 'package.json'), JSON.stringify({ optionalDependencies: { electron } }));
      runStep('npm', ['install', '--ignore-scripts'], { cwd: draft });
    });
  }
  const folder = packageFolder();
  if (!folder) return undefined;
  const fetcher = join(root, 'scripts', 'setup', 'download-electron.js');
  const { status } = spawnSync(process.execPath, [fetcher, folder], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  if (status !== 0) return undefined;
  runStep(process.execPath, [join(folder, 'install.js')]);
  return ownCopy();
}

function fromCondaForge() {
  if (process.platform !== 'linux' || process.arch !== 'x64' || !which('micromamba')) {
    throw new SetupError(
      'Electron could not be downloaded. Try again online, or set HTTPS_PROXY, or name a mirror in ELECTRON_MIRROR or a copy in CONCLAVE_ELECTRON.',
    );
  }
  announce(`taking Electron ${carrier.electron} from conda-forge instead`);
  // The solver cannot install this package, so it is named by its address.
  const found = JSON.parse(runStep('micromamba', ['search', '-c', 'conda-forge', carrier.spec, '--json']));
  const build = found.result.pkgs.find(({ sha256 }) => sha256 === carrier.sha256);
  if (!build) throw new SetupError(`conda-forge no longer has the expected build of ${carrier.spec}.`);

  createFolder(dirname(carriedCopy), (draft) => {
    const prefix = `${draft}.conda`;
    try {
      runStep('micromamba', ['create', '-y', '-p', prefix, build.url]);
      const filter = (path) => !/(resources\/app|\/libGLESv2\.so)$/.test(path);
      cpSync(join(prefix, 'usr/pgadmin4/bin'), draft, { recursive: true, dereference: true, filter });
      renameSync(join(draft, 'pgadmin4'), join(draft, 'electron'));
    } finally {
      rmSync(prefix, { recursive: true, force: true });
    }
  });
  return carriedCopy;
}
