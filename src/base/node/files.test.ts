import { execFileSync } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../relay/test-support/scratch.ts';
import { readText, writeAtomically } from './files.ts';

test('a pipe is neither waited on nor replaced', () => {
  const pipe = join(scratchFolder(), 'pipe');
  execFileSync('mkfifo', [pipe]);
  expect(() => writeAtomically(pipe, 'text')).toThrow('This is a device or a pipe.');
  expect(statSync(pipe).isFIFO()).toBe(true);
  expect(() => readText(pipe)).toThrow('This is a device or a pipe.');
});

test('a file that is replaced keeps its permissions, and a link to it stays a link', () => {
  const folder = scratchFolder();
  const [file, link] = [join(folder, 'file'), join(folder, 'link')];
  writeFileSync(file, 'old', { mode: 0o600 });
  symlinkSync(file, link);
  writeAtomically(link, 'new');
  expect(readFileSync(file, 'utf8')).toBe('new');
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect(readdirSync(folder).sort()).toEqual(['file', 'link']);
});
