import { lstatSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { exportThreads } from './transfer.ts';

test('an export to a link replaces the file that it leads to', async () => {
  const workspace = testWorkspace();
  const [file, output] = ['earlier.jsonl', 'latest.jsonl'].map((name) => join(workspace.root, name));
  writeFileSync(file, 'earlier');
  symlinkSync(file, output);
  await exportThreads(workspace, { output, format: 'turns' });
  expect(lstatSync(output).isSymbolicLink()).toBe(true);
  expect(readFileSync(file, 'utf8')).not.toContain('earlier');
});
