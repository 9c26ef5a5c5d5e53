import fs, { writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { watch } from 'chokidar';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';

/** Runs Chokidar as it runs by default on Windows and macOS, and notes each folder that it holds open. */
async function onWholeTrees() {
  const watched = [];
  const { watch: watchFolder } = fs;
  fs.watch = (path, ...rest) => {
    // On Linux, Node imitates a watch of a tree by calling this function for each folder.
    if (!new Error().stack.includes('recursive_watch')) watched.push(path);
    return watchFolder(path, ...rest);
  };
  syncBuiltinESMExports();
  vi.resetModules();
  vi.doMock('chokidar', () => ({
    watch: (root, options) => watch(root, { ...options, backend: 'native-recursive' }),
  }));
  onTestFinished(() => {
    fs.watch = watchFolder;
    syncBuiltinESMExports();
    vi.doUnmock('chokidar');
    vi.resetModules();
  });
  return { watched, ...(await import('./watcher.ts')) };
}

test('where the system watches a whole tree, no folder of an agent is held open, which Windows would lock', async () => {
  const { watched, watchAgents } = await onWholeTrees();
  const root = folderWith({ 'agents/agent_A/configs/client_config.json': '{}' });
  const onChange = vi.fn();
  const watcher = watchAgents(root, onChange, expect.unreachable);
  onTestFinished(() => watcher.close());
  await expect.poll(() => onChange).toHaveBeenCalledOnce();
  expect(watched).toEqual([root]);

  writeFileSync(join(root, 'agents/agent_A/configs/client_config.json'), '{ "port": 1 }');
  await expect.poll(() => onChange.mock.calls.length).toBeGreaterThan(1);
});
