import { chmodSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { findProgram, findPrograms } from './programs.ts';

test("programs come in the path's order, with Windows' execution aliases, which cannot be followed", () => {
  const root = folderWith({ 'Microsoft/WindowsApps/other': '', 'bin/python': '', 'text/python': '' });
  const [apps, bin, text] = ['Microsoft/WindowsApps', 'bin', 'text'].map((folder) => join(root, folder));
  chmodSync(join(bin, 'python'), 0o755);
  // A link that leads nowhere fails `stat` and passes `lstat`, as an alias does.
  for (const folder of [apps, text]) symlinkSync(join(root, 'nowhere'), join(folder, 'python.exe'));

  const path = [text, apps, '', bin].join(delimiter);
  expect(findPrograms('python', path)).toEqual([join(apps, 'python.exe'), join(bin, 'python')]);
  expect(findProgram(join(apps, 'python.exe'), '')).toBe(join(apps, 'python.exe'));
  expect(findProgram('py', path)).toBeUndefined();
});
