import { expect, test } from 'vitest';
import { scorerOf } from './scorer-fields.ts';

test('a pattern that cannot compile is not saved', () => {
  expect(() => scorerOf({ type: 'pattern', value: '(bill' }, 1)).toThrow(/Unterminated group/);
  expect(scorerOf({ type: 'pattern', value: '({{rest}}' }, 1).value).toBe('({{rest}}');
});
