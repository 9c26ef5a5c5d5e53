import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, utimesSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeScratchFolder, removeAbandonedScratch } from './scratch-folder.ts';

test("what a killed process or version 1 left is removed, and work in progress and the user's folders stay", () => {
  const root = mkdtempSync(join(tmpdir(), 'conclave-scratch-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const parent = join(root, '.conclave');
  const live = makeScratchFolder(parent);
  const program = `import { makeScratchFolder } from ${JSON.stringify(new URL('./scratch-folder.ts', import.meta.url))};
    makeScratchFolder(process.argv[1]);
    process.kill(process.pid, 'SIGKILL');`;
  spawnSync(process.execPath, ['--input-type=module', '-e', program, parent]);
  for (const old of [join(parent, 'staging-a1B2c3'), join(root, 'staging-server')]) {
    mkdirSync(old);
    utimesSync(old, 0, 0);
  }
  expect(readdirSync(parent)).toHaveLength(3);

  for (const folder of [parent, root]) removeAbandonedScratch(folder);
  expect(readdirSync(parent)).toEqual([basename(live.path)]);
  expect(readdirSync(root)).toEqual(['.conclave', 'staging-server']);
  live.remove();
  expect(readdirSync(parent)).toEqual([]);
});
