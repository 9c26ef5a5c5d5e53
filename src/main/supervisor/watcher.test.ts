import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { watchAgents } from './watcher.ts';

const watched = vi.hoisted(() => []);

// Chokidar runs as it does by default on Windows and macOS, and each folder that it holds open is noted.
vi.mock('chokidar', async (original) => {
  const fs = process.getBuiltinModule('node:fs');
  const { watch: watchFolder } = fs;
  fs.watch = (path, ...rest) => {
    // On Linux, Node imitates a watch of a tree by calling this function for each folder.
    if (!new Error().stack.includes('recursive_watch')) watched.push(path);
    return watchFolder(path, ...rest);
  };
  process.getBuiltinModule('node:module').syncBuiltinESMExports();
  const { watch } = await original();
  return { watch: (root, options) => watch(root, { ...options, backend: 'native-recursive' }) };
});

test('where the system watches a whole tree, no folder of an agent is held open, which Windows would lock', async () => {
  const root = folderWith({ 'agents/agent_A/configs/client_config.json': '{}' });
  const onChange = vi.fn();
  const watcher = watchAgents(root, onChange, expect.unreachable);
  onTestFinished(() => watcher.close());
  await expect.poll(() => onChange).toHaveBeenCalledOnce();
  expect(watched).toEqual([root]);

  writeFileSync(join(root, 'agents/agent_A/configs/client_config.json'), '{ "port": 1 }');
  await expect.poll(() => onChange.mock.calls.length).toBeGreaterThan(1);
});
