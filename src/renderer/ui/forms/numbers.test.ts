import { expect, test } from 'vitest';
import { numberOf } from './numbers.ts';

test.each([
  [' ', undefined],
  ['0,5', 0.5],
  ['0,125', 0.125],
  ['$2.50', 2.5],
  ['90 %', 90],
])('"%s" is read as %s', (typed, number) => {
  expect(numberOf(typed, 'The cap')).toBe(number);
});

test.each(['five', '1,000'])('"%s" is refused under its label', (typed) => {
  expect(() => numberOf(typed, 'The cap')).toThrow(`The cap is not a number: "${typed}".`);
});
