import { execFile, execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { folderWith } from '../../client/test-support/setup.ts';
import { runOnTestRelay } from '../../runner/python/test-support/python-agents.ts';
import { addRequirement, impliedRequirements } from '../../workspace/agents/requirements.ts';
import { readPythonNeeds } from '../../workspace/projects/python-needs.ts';
import { locateWorkspace } from '../../workspace/workspace.ts';
import { findPython } from './interpreter.ts';
import { prepareEnvironment } from './python.ts';

/** The lines of a requirements file that make a folder of these packages the only registry. */
async function localRegistry(packages: Record<string, string>): Promise<string> {
  const folder = folderWith();
  const { path } = await findPython();
  for (const names of Object.entries(packages)) {
    execFileSync(path, [
      join(import.meta.dirname, '../../runner/python/test-support/make_wheel.py'),
      folder,
      ...names,
    ]);
  }
  return `--no-index\n--find-links ${pathToFileURL(folder)}\n`;
}

async function prepare(folder: string, workspace: string) {
  const steps: string[] = [];
  const options = {
    workspace: locateWorkspace(workspace),
    env: process.env,
    onStep: (step) => steps.push(step),
    onOutput() {},
  };
  return { python: await prepareEnvironment(folder, options), steps };
}

test('an agent that needs nothing starts with no install', async () => {
  const workspace = folderWith();
  const folder = folderWith({ 'requirements.txt': '# nothing\nsummoner==1.3.0\n' });
  expect(await prepare(folder, workspace)).toEqual({ python: (await findPython()).path, steps: [] });
  expect(readdirSync(workspace)).toEqual([]);
});

test('an environment is made once, with progress, even by two agents at the same time', async () => {
  const workspace = folderWith();
  const registry = await localRegistry({ 'python-dotenv': 'dotenv' });
  const folder = folderWith({ 'requirements.txt': registry, 'agent.py': 'from dotenv import FROM' });
  const both = await Promise.all([prepare(folder, workspace), prepare(folder, workspace)]);
  const steps = both.flatMap((each) => each.steps);
  expect(steps.filter((step) => step === 'Installing python-dotenv')).toHaveLength(1);

  const { python, steps: later } = await prepare(folder, workspace);
  expect(later).toEqual([]);
  expect(execFileSync(python, ['-c', 'import dotenv; print(dotenv.FROM)']).toString()).toContain(
    'python-dotenv',
  );
});

test('an accepted offer installs the package, and only then adds it to requirements.txt', async () => {
  const registry = await localRegistry({ 'some-helper': 'some_helper' });
  const folder = folderWith({ 'requirements.txt': registry, 'agent.py': 'import some_helper, some_typo' });
  const workspace = folderWith();
  const env = { CONCLAVE_INSTALL: 'yes', CONCLAVE_WORKSPACE: workspace, FORCE_COLOR: '1' };
  const agent = await runOnTestRelay(folder, { env });
  expect(await agent.exited).toBe(1);
  expect(agent.output()).toMatch(/could not be installed: .*some-typo/);
  expect(readFileSync(join(folder, 'requirements.txt'), 'utf8')).toBe(`${registry}some-helper\n`);
  expect(readdirSync(join(workspace, '.conclave', 'environments'))).toHaveLength(2);
});

test('requirements follow includes, and add what Summoner brings only when it is imported', () => {
  const folder = folderWith({
    'requirements.txt':
      'a>=1  # why\r\n\r\n-r more/base.txt\r\ngit+https://example.invalid/summoner-core.git',
    'more/base.txt': 'b\n-c pins.txt\n-r ../requirements.txt\nPython_Dotenv==1',
    'agent.py': 'import os, aioconsole\nfrom dotenv import load_dotenv\n# import typing_extensions',
    'venv/other.py': 'import typing_extensions',
  });
  expect(readPythonNeeds(folder).listed).toEqual([
    'a>=1',
    'b',
    `-c ${pathToFileURL(join(folder, 'more', 'pins.txt'))}`,
    'Python_Dotenv==1',
  ]);
  expect(impliedRequirements(folder)).toEqual(['aioconsole', 'python-dotenv']);
});

test('adding a requirement keeps the encoding and line ends that pip freeze wrote on Windows', () => {
  const folder = folderWith({ 'requirements.txt': Buffer.from('\ufeffa==1\r\nb', 'utf16le') });
  for (const name of ['c', 'C', 'a']) addRequirement(folder, name);
  expect(readFileSync(join(folder, 'requirements.txt'), 'utf16le')).toBe('\ufeffa==1\r\nb\r\nc\r\n');
  expect(() => addRequirement(folder, '--index-url=x')).toThrow('not the name of a package');
});

test('an interpreter that is named and does not run is reported as such', async () => {
  await expect(findPython({ ...process.env, CONCLAVE_PYTHON: join(folderWith(), 'python') })).rejects.toThrow(
    /does not run.*agent\.json/,
  );
});

test("a project gets a Python in its range, in Poetry's spelling too, or is told what the machine has", async () => {
  const { path, version } = await findPython();
  const env = { ...process.env, CONCLAVE_PYTHON: path };
  for (const range of ['>=3.9, <4', '^3.9', `~${version}`, '2.7 || >=3.9 <4'])
    expect(await findPython(env, undefined, { range })).toEqual({ path, version });
  await expect(findPython(env, undefined, { range: '^4.1' })).rejects.toThrow(
    `needs Python ^4.1, and ${path} is ${version}`,
  );
});

test('`run --install` gives a project the package that it lacks, and runs it again', async () => {
  const registry = await localRegistry({ 'some-helper': 'some_helper' });
  const main = 'import some_helper\nprint("It has", some_helper.FROM)';
  const folder = folderWith({ 'requirements.txt': registry, 'main.py': main });
  const words = [modulePath('cli/main'), '--workspace', folderWith(), 'run', folder, '--install'];
  const { stdout } = await promisify(execFile)(process.execPath, words);
  expect(stdout).toContain('It has some-helper');
  expect(readFileSync(join(folder, 'requirements.txt'), 'utf8')).toBe(registry);
  expect(JSON.parse(readFileSync(join(folder, 'agent.json'), 'utf8')).packages).toEqual(['some-helper']);
});
