import { execFile } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { modulePath } from './paths.ts';

test.each(['client', 'runner/mergers', 'engine', 'relay', 'testing'])(
  '%s names a Node that is too old',
  async (entry) => {
    const program = `Object.defineProperty(process.versions, 'node', { value: '22.17.1' });
    import('${pathToFileURL(modulePath(`${entry}/index`))}').catch(({ message }) => console.log(message));`;
    const { stdout } = await promisify(execFile)(process.execPath, ['-e', program]);
    expect(stdout).toContain('needs Node 22.18 or later, and this is 22.17.1');
  },
);
