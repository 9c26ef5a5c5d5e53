// Has each package manager lock an old version of a small package, and checks that a start installs that version.
// The lock files are made here, since they name the registry of whoever made them.

import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../../client/test-support/setup.ts';
import { findPython } from '../../../launch/install/interpreter.ts';
import { venvProgram } from '../../../launch/install/venv.ts';
import { standInWorkspace } from './workspace.ts';

const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, {
    cwd,
    stdio: 'pipe',
    env: {
      ...process.env,
      WORKON_HOME: folderWith(),
      POETRY_VIRTUALENVS_PATH: folderWith(),
      YARN_ENABLE_TELEMETRY: '0',
      DO_NOT_TRACK: '1',
    },
  });

async function pythonTool(name: string): Promise<string> {
  const home = folderWith();
  run(home, (await findPython()).path, '-m', 'venv', home);
  run(home, join(home, venvProgram('python')), '-m', 'pip', 'install', '--quiet', '--no-compile', name);
  return join(home, venvProgram(name));
}

async function startsWithOldVersion(project: string, lock: string, version: string) {
  const { conclave, start, output } = await standInWorkspace();
  const before = readFileSync(join(project, lock));
  await conclave('import', project, '--name', 'Locked', '--link', '--trust');
  await start('Locked', 'exited');
  expect(await output('Locked')).toContain(`It has ${version}`);
  expect(readFileSync(join(project, lock))).toEqual(before);
}

const pyproject = (range: string) =>
  `[project]\nname = "locked"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["six${range}"]\n`;

test.each([
  ['uv', 'uv.lock', 'pyproject.toml', pyproject],
  ['poetry', 'poetry.lock', 'pyproject.toml', pyproject],
  ['pipenv', 'Pipfile.lock', 'Pipfile', (range: string) => `[packages]\nsix = "${range}"\n`],
])('a start installs what %s has locked', async (name, lock, manifest, textFor) => {
  const tool = await pythonTool(name);
  const main = 'import six\nprint("It has", six.__version__)\n';
  const project = folderWith({ [manifest]: textFor('==1.15.0'), 'main.py': main });
  run(project, tool, 'lock');
  writeFileSync(join(project, manifest), textFor('>=1.15.0'));
  // These two keep a locked version that still fits. Pipenv would take the newest.
  if (name !== 'pipenv') run(project, tool, 'lock');
  await startsWithOldVersion(project, lock, '1.15.0');
});

test.each([
  ['npm', 'package-lock.json', ['install', 'ms@2.1.1']],
  ['pnpm@10', 'pnpm-lock.yaml', ['add', 'ms@2.1.1', '--lockfile-only']],
  ['yarn@1', 'yarn.lock', ['add', 'ms@2.1.1']],
  ['bun', 'bun.lock', ['add', 'ms@2.1.1']],
])('a start installs what %s has locked', async (release, lock, add) => {
  const project = folderWith({
    'package.json': JSON.stringify({ name: 'locked', scripts: { start: 'node index.js' } }),
    'index.js': "console.log('It has', require('ms/package.json').version);",
  });
  const npm = join(dirname(process.execPath), 'npm');
  run(project, npm, 'exec', '--yes', '--', release, ...add);
  // The range is widened in both files, so that only the lock file holds the version back.
  for (const file of ['package.json', lock].map((name) => join(project, name))) {
    const text = readFileSync(file, 'utf8');
    writeFileSync(file, text.replace(/("ms": ?"|specifier: |^ms@)\^?2\.1\.1/gm, '$1^2.1.1'));
  }
  expect(readFileSync(join(project, 'package.json'), 'utf8')).toContain('^2.1.1');
  rmSync(join(project, 'node_modules'), { recursive: true, force: true });
  await startsWithOldVersion(project, lock, '2.1.1');
});
