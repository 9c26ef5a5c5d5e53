import { existsSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeAgentFiles } from '../../main/host/agents/test-support/agents.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { openConfig } from '../../workspace/config.ts';
import { copyAgentFolder } from './copy-agent.ts';
import { ScratchDeployment } from './scratch-deployment.ts';

function agentWith(...paths) {
  const folder = join(testWorkspace().agents, 'agent_A');
  writeAgentFiles(folder, Object.fromEntries(paths.map((path) => [path, 'original'])));
  return { folder, copy: () => copyAgentFolder(folder, testWorkspace().root) };
}

test("a merge's copy has none of its strands' state", async () => {
  const copy = await agentWith('state/a', 'strands/B/state/b', 'strands/B/src/state/c').copy();
  const has = (path) => existsSync(join(copy, path));
  expect(['state', 'strands/B/state', 'strands/B/src/state/c'].map(has)).toEqual([false, false, true]);
});

test('a link within the folder does not lead back to the original, and one out of it still works', async () => {
  const { folder, copy } = agentWith('data/ledger', '../shared');
  symlinkSync('data/ledger', join(folder, 'ledger'));
  symlinkSync('../shared', join(folder, 'shared'));
  const copied = await copy();
  writeFileSync(join(copied, 'ledger'), 'changed');
  const read = (...path) => readFileSync(join(...path), 'utf8');
  expect([read(folder, 'ledger'), read(copied, 'data/ledger'), read(copied, 'shared')]).toEqual([
    'original',
    'changed',
    'original',
  ]);
});

test('a copy finds the packages and the Python of the original, wherever they are in its folder', async () => {
  const paths = ['node_modules/a', 'server/node_modules/b', '.venv/bin/python'];
  const { folder, copy } = agentWith(...paths);
  const real = (root) => paths.map((path) => realpathSync(join(root, path)));
  expect(real(await copy())).toEqual(real(folder));
});

test('a deployment that closes during a copy ends it, and leaves no folder', async () => {
  const { folder } = agentWith('data/ledger');
  const scratch = await ScratchDeployment.start({ config: openConfig(testWorkspace()) });
  const refused = expect(scratch.copy(folder)).rejects.toThrow(/abort/i);
  await scratch.close();
  await refused;
  expect(existsSync(scratch.folder)).toBe(false);
});
