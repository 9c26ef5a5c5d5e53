import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { folderWith } from '../../src/client/test-support/setup.ts';
import { runCantrip } from './cantrip.ts';
import { printingReport } from './report.ts';

const setup = {
  llm: { responses: [{ content: 'Seven.' }] },
  circle: { gates: ['done'], wards: [{ max_turns: 1 }] },
};

test.each([
  [{ result: 'Seven.', loom: { turns: [{ terminated: true }] } }, []],
  [{ result: 'Eight.' }, [/expected 'Eight.', got 'Seven.'/]],
  [{ error: 'intent is required' }, [/got undefined/]],
  [{ colour: 'red' }, [/expect.colour is an expectation that this runner does not know/]],
  [{ loom: { turns: [{ colour: 'red' }] } }, [/turns\[0\].colour is an expectation/]],
])('a case that expects %j', async (expectations, failures) => {
  const cases = [
    { rule: 'OWN-1', name: 'counts', setup, action: { cast: { intent: 'Count' } }, expect: expectations },
  ];
  const lines = [];
  const report = printingReport((line) => lines.push(line));
  await runCantrip(join(folderWith({ 'cases.yaml': stringify(cases) }), 'cases.yaml'), report);
  expect(lines).toEqual(failures.map((pattern) => expect.stringMatching(pattern)));
  expect(report.passed).toBe(1 - failures.length);
});
