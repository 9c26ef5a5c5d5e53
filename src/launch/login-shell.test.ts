import { expect, test } from 'vitest';
import { mergePaths } from './login-shell.ts';

test.each([
  ['the desktop', 'usr bin', 'brew usr bin', 'brew usr bin'],
  ['an activated environment', 'venv usr', 'brew usr', 'venv brew usr'],
  ['a terminal with a version manager', 'go cargo pyenv usr games', 'cargo usr', 'go cargo pyenv usr games'],
])('opened from %s, the PATH finds the Python that the user expects', (_, own, login, merged) => {
  expect(mergePaths(own.split(' '), login.split(' ')).join(' ')).toBe(merged);
});
