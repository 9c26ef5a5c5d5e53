import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createMasker } from './mask.ts';
import { SecretFilter } from './secret-filter.ts';

const secrets = ['sk-canary-s', 'sk-canary-second', 'line one\nline two'];
const masker = createMasker(secrets);

test('wherever a stream is cut, no more than three letters of a secret show', async () => {
  const part = fc.constantFrom(...secrets, 'line one\r\nline two', ' and ', '\n', 'sk');
  const property = fc.property(
    fc.array(part),
    fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }),
    (parts, sizes) => {
      const text = parts.join('');
      const filter = new SecretFilter(masker);
      let shown = '';
      for (let at = 0, turn = 0; at < text.length; turn++) {
        const end = at + sizes[turn % sizes.length];
        shown += filter.write(text.slice(at, end));
        at = end;
      }
      shown += filter.end();
      const withoutStarts = (masked) => masked.replace(/[skiln-]+(?=\[secret\])/g, '');
      expect(withoutStarts(shown)).toBe(withoutStarts(masker.mask(text)));
      expect(shown).not.toMatch(/sk-c|line/);
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 500 });
});

test('a prompt that ends like the start of a secret is not held back', () => {
  const filter = new SecretFilter(masker);
  expect(filter.write('Your task')).toBe('Your task');
  expect(filter.write('? ')).toBe('? ');
});
