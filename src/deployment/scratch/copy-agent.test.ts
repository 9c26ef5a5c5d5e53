import { existsSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeAgentFiles } from '../../main/host/agents/test-support/agents.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { copyAgentFolder } from './copy-agent.ts';

function agentWith(...paths) {
  const folder = join(testWorkspace().agents, 'agent_A');
  writeAgentFiles(folder, Object.fromEntries(paths.map((path) => [path, 'original'])));
  return { folder, copy: () => copyAgentFolder(folder, testWorkspace().root) };
}

test("a merge's copy has none of its strands' state", () => {
  const copy = agentWith('state/a', 'strands/B/state/b', 'strands/B/src/state/c').copy();
  const has = (path) => existsSync(join(copy, path));
  expect(['state', 'strands/B/state', 'strands/B/src/state/c'].map(has)).toEqual([false, false, true]);
});

test('a link within the folder does not lead back to the original, and one out of it still works', () => {
  const { folder, copy } = agentWith('data/ledger', '../shared');
  symlinkSync('data/ledger', join(folder, 'ledger'));
  symlinkSync('../shared', join(folder, 'shared'));
  const copied = copy();
  writeFileSync(join(copied, 'ledger'), 'changed');
  const read = (...path) => readFileSync(join(...path), 'utf8');
  expect([read(folder, 'ledger'), read(copied, 'data/ledger'), read(copied, 'shared')]).toEqual([
    'original',
    'changed',
    'original',
  ]);
});

test('a copy finds the packages and the Python of the original, wherever they are in its folder', () => {
  const paths = ['node_modules/a', 'server/node_modules/b', '.venv/bin/python'];
  const { folder, copy } = agentWith(...paths);
  const real = (root) => paths.map((path) => realpathSync(join(root, path)));
  expect(real(copy())).toEqual(real(folder));
});
