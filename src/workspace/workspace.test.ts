import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { packageRoot } from '../base/node/paths.ts';
import { folderWith } from '../client/test-support/setup.ts';
import { exampleNames } from './agents/examples.ts';
import { locateWorkspace, prepareWorkspace } from './workspace.ts';

function standIn(folder, home) {
  vi.stubEnv('CONCLAVE_WORKSPACE', undefined);
  vi.spyOn(process, 'cwd').mockReturnValue(folder);
  for (const name of ['HOME', 'USERPROFILE']) vi.stubEnv(name, home);
  onTestFinished(() => void vi.restoreAllMocks().unstubAllEnvs());
}

test('from inside a workspace that has been opened, that one is meant', () => {
  const root = folderWith({ 'agents/agent_A/lib/x.ts': '' });
  const home = folderWith({});
  standIn(join(root, 'agents', 'agent_A', 'lib'), home);
  expect(locateWorkspace().root).toBe(join(home, 'Conclave'));
  mkdirSync(join(root, '.conclave'));
  expect(locateWorkspace().root).toBe(root);
});

test('a new home workspace starts with the examples', () => {
  const home = folderWith({});
  standIn(home, home);
  prepareWorkspace(locateWorkspace());
  const found = readdirSync(join(home, 'Conclave', 'agents'));
  expect(found.toSorted()).toEqual(exampleNames.map((name) => `agent_${name}`));
});

test.each(['package.json', 'electron-builder.yml'])('%s ships the examples, and no other agent', (file) => {
  const patterns = readFileSync(join(packageRoot, file), 'utf8').match(/"agents[^"]*"/g);
  expect(patterns).toEqual([`"agents/agent_{${exampleNames}}/**"`]);
});
