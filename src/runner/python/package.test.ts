import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../base/node/paths.ts';
import { runPython, twinResults } from './test-support/twin.ts';

const suites = readdirSync(join(import.meta.dirname, 'tests')).filter((name) => /^test_.*\.py$/.test(name));

test.for(suites)('the summoner package passes %s', async (suite) => {
  const { stderr } = await runPython('-W', 'ignore::ResourceWarning', '-m', 'unittest', suite);
  expect(stderr).toMatch(/^Ran [1-9]\d* tests .*\s+OK\s*$/m);
});

test('its twin of the protocol holds to the vectors', async () => {
  const results = await twinResults(join(packageRoot, 'scripts', 'conformance', 'summoner', 'fixtures'));
  expect(results.filter(([, outcome]) => outcome === 'fail')).toEqual([]);
  expect(results).toHaveLength(555);
});
