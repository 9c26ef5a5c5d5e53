import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { withDefaults } from '../../../../model/agents/config.ts';
import { configChangeOf, launchFieldsOf, mergeVariables } from './launch-fields.ts';

const fieldsOf = (env = {}) => launchFieldsOf(withDefaults({ env }), undefined);

test('the Environment box reads quotes and comments as a .env does', () => {
  const env = `# keys\nexport A='one two'\nB=three # note\nC="x#y\\n"\nD=a#b\nE=\${A}!`;
  expect(configChangeOf(fieldsOf(), { env }).setEnv).toEqual({
    A: 'one two',
    B: 'three',
    C: 'x#y\n',
    D: 'a#b',
    E: 'one two!',
  });
});

test('any stored value reads back from the box as it was', () => {
  const value = fc.string({ unit: fc.constantFrom(...'a \t\n\r#\'"\\=né') });
  fc.assert(
    fc.property(value, value, (A, B) => {
      expect(configChangeOf(fieldsOf(), { env: fieldsOf({ A, B }).env }).setEnv).toEqual({ A, B });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a change names only what was edited', () => {
  const stored = fieldsOf({ KEPT: `\${HOME}`, GONE: '1' });
  expect(configChangeOf(stored, { env: `KEPT=\${HOME}\nNEW=2`, delay: '0' })).toEqual({
    setEnv: { NEW: '2' },
    unsetEnv: ['GONE'],
    restart: { delay_ms: 0 },
  });
});

test.each([
  ['DEBUG', '"DEBUG" is not a variable'],
  ['1A=x', '"1A" is not a variable'],
  ['A="open', 'not NAME=value'],
  [`P=\${PATH}:/bin`, 'which no line above it sets'],
])('%s is refused, not dropped', (env, message) => {
  expect(() => configChangeOf(fieldsOf(), { env })).toThrow(message);
});

test('edits of different variables merge, and edits of one do not', () => {
  expect(mergeVariables('A=1\nB=1', 'A=2\nB=1', 'A=1\nC=3')).toBe('A=2\nC=3');
  expect(mergeVariables('A=1', 'A=2', 'A=3')).toBeUndefined();
  expect(mergeVariables('A=1', '', 'A=3')).toBeUndefined();
});
