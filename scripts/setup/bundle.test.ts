import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'acorn';
import { expect, test } from 'vitest';
import { ensureBundle } from './bundle.js';

test('the bundle has no syntax that Node 22 lacks, such as `using`', async () => {
  const files = globSync(join(await ensureBundle(), '*.mjs'));
  expect(files.length).toBeGreaterThan(0);
  for (const file of files) {
    const read = () => parse(readFileSync(file, 'utf8'), { ecmaVersion: 2025, sourceType: 'module' });
    expect(read, file).not.toThrow();
  }
});
