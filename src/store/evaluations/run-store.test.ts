import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { RunStore } from './run-store.ts';

/** Two stores on one copy of the fixture, as the app and a command would have. */
function openVersion1() {
  const folder = mkdtempSync(join(tmpdir(), 'runs-'));
  const file = join(folder, 'evaluations.db');
  copyFileSync(join(import.meta.dirname, 'fixtures', 'v1', 'evaluations.db'), file);
  const stores = [new RunStore(file, folder), new RunStore(file, folder)];
  onTestFinished(() => {
    for (const store of stores) store.close();
    rmSync(folder, { recursive: true });
  });
  return stores;
}

test('version 1 opens whole', () => {
  const [store] = openVersion1();
  const { run, cases, results } = store.results(1);
  expect(run).toMatchObject({
    evaluation: 'sorting',
    status: 'done',
    variant: { name: 'Triage' },
    summary: { passed: 2, failed: 1 },
  });
  expect(cases[2]).toMatchObject({ id: 'coupon', input: 'My discount code is refused', target: 'billing' });
  expect(results[2]).toMatchObject({
    outcome: 'failed',
    answer: { category: 'other' },
    mark: { passed: false, note: 'Discounts are billing' },
  });
  const { messages, strands, withAncestors } = store.record(1, 'coupon', 1);
  expect([messages.length, strands[0].steps.length]).toEqual([2, 3]);
  expect(withAncestors.map(({ kind }) => kind)).toEqual([
    'identity',
    'intent',
    'utterance',
    'observation',
    'end',
  ]);
});

test("one process sees another's writes, and cannot remove a run that the other holds", () => {
  const [app, command] = openVersion1();
  const version = app.version();
  command.mark(1, 'late', 1, { passed: true });
  expect(app.version()).not.toBe(version);

  const release = command.claim(1);
  expect(() => app.remove(1)).toThrow(/is running/);
  release();
  app.remove(1);
  expect(command.list()).toEqual([]);
  expect(() => command.record(1, 'late', 1)).toThrow(/There is no run 1/);
});
