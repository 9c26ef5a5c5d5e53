import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { folderWith } from '../../src/client/test-support/setup.ts';

/** A copy of the module in a package of its own, since it finds the root from where it is. */
function packageWith(files: Record<string, string>) {
  const root = folderWith({
    ...files,
    'scripts/setup/ready.mjs': readFileSync(join(import.meta.dirname, 'ready.js')),
  });
  return { root, ...createRequire(pathToFileURL(root))(join(root, 'scripts/setup/ready.mjs')) };
}

test("a checkout's bundle is ready until a source is edited or removed", () => {
  const { root, readyBundle, stampOf, bundleRecord } = packageWith({
    'src/a.ts': '1',
    '.cache/bundles/b/x': '',
  });
  const source = join(root, 'src/a.ts');
  const record = () =>
    writeFileSync(
      join(root, bundleRecord),
      JSON.stringify({ folder: '.cache/bundles/b', stamps: [['src/a.ts', stampOf(source)]] }),
    );
  expect(readyBundle()).toBeUndefined();
  for (const change of [() => writeFileSync(source, '22'), () => rmSync(source)]) {
    record();
    expect(readyBundle()).toBe(join(root, '.cache/bundles/b'));
    change();
    expect(readyBundle()).toBeUndefined();
  }
});

test('an installed copy runs the bundle that it came with', () => {
  const { root, readyBundle } = packageWith({});
  expect(readyBundle()).toBe(join(root, 'dist', 'bundle'));
});
