import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { printingReport } from '../report.ts';
import { runSummoner } from './index.ts';

const vectors = join(import.meta.dirname, 'fixtures');

async function run(folder) {
  const lines: string[] = [];
  const report = printingReport((line) => lines.push(line));
  await runSummoner(folder, report);
  const starting = (word) => lines.filter((line) => line.startsWith(word));
  return { passed: report.passed, failures: starting('FAIL'), differences: starting('differs') };
}

test("every one of Summoner's vectors passes", async () => {
  const { passed, failures, differences } = await run(vectors);
  expect(failures).toEqual([]);
  expect([passed, differences.length]).toEqual([675, 29]);
});

test('a vector that expects something else fails', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'vectors-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const spoil = (name, list, change) => {
    const file = JSON.parse(readFileSync(join(vectors, name), 'utf8'));
    change(file[list][0]);
    writeFileSync(
      join(folder, name),
      JSON.stringify({ styles: file.styles, triggers: file.triggers, [list]: [file[list][0]] }),
    );
  };
  spoil('routes.json', 'cases', (vector) => vector.expect.target.pop());
  spoil('matching.json', 'cases', (vector) => Object.assign(vector, { accepts: false }));
  spoil('triggers.json', 'cases', (vector) => vector.expect.signals.pop());
  spoil('activation.json', 'cases', (vector) => vector.expect.trace.reverse());
  spoil('wire.json', 'decode', (vector) => Object.assign(vector.expect, { value_json: '1' }));

  const { passed, failures } = await run(folder);
  expect([passed, failures.length]).toEqual([0, 5]);
});
