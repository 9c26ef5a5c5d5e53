import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { joinWords, splitWords } from './words.ts';

test('quotes keep blanks in a word, and a Windows path stays whole', () => {
  expect(splitWords(` --name "Ada L" --in='a b' C:\\data `)).toEqual([
    '--name',
    'Ada L',
    '--in=a b',
    'C:\\data',
  ]);
});

test('any words come back from the line that joins them', async () => {
  const word = fc.string({ unit: fc.constantFrom(...`ab "'\\\n`) });
  await fc.assert(
    fc.property(fc.array(word), (words) => {
      expect(splitWords(joinWords(words))).toEqual(words);
    }),
    { seed: 1 },
  );
});
