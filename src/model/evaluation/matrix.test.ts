import { expect, test } from 'vitest';
import { noTotals } from '../loom/threads.ts';
import { chooseColumns, matrixOf } from './matrix.ts';
import { summarize } from './statistics.ts';
import { editable, fromEditable } from './views.ts';

const range = { search: '', offset: 0, limit: 10 };

/** `outcomes` has each case's result by its id, which is its input too. */
function runOf(id, outcomes, { name = 'Triage', hash = 'a', status = 'done' } = {}): any {
  const cases = Object.keys(outcomes).map((each) => ({ id: each, input: each, fields: {} }));
  const results = Object.entries<any>(outcomes).map(([caseId, { outcome = outcomes[caseId], ...more }]) => ({
    ...{ caseId, repeat: 1, outcome, score: Number(outcome === 'passed'), answer: `${caseId} ${id}` },
    ...{ grades: more.grades ?? [], mark: more.mark, totals: noTotals, durationMs: 1 },
  }));
  const summary = summarize(results);
  const run = {
    id,
    variant: { name, hash },
    status,
    finished: results.length,
    settings: { scorers: [] },
    summary,
  };
  return { run, cases, results };
}

test('each filter keeps the cases that it counts', () => {
  const disputed = { outcome: 'passed', grades: [{ outcome: 'passed', judge: {} }], mark: { passed: false } };
  const page = matrixOf([
    runOf(2, { a: 'passed', b: 'error', c: disputed, d: 'failed' }),
    runOf(1, { a: 'failed', b: 'passed', c: 'passed' }),
  ]);
  const kept = Object.entries(page('all', range).counts).map(([filter, count]) => {
    const { rows } = page(filter as any, range);
    expect(rows).toHaveLength(count);
    return [filter, rows.map(({ caseId }) => caseId).join('')];
  });
  expect(Object.fromEntries(kept.filter(([, ids]) => ids))).toEqual({
    ...{ all: 'abcd', failing: 'bd', errors: 'b', disputed: 'c' },
    ...{ fixed: 'a', broken: 'b', unchanged: 'c' },
  });
  expect(page('all', { ...range, search: 'C 1' }).rows).toMatchObject([{ number: 3 }]);
  expect(page('all', { ...range, offset: 3 })).toMatchObject({
    total: 4,
    rows: [{ cells: [{ outcome: 'failed' }, null] }],
  });
});

test("the baseline is the same agent's last whole run, and each other variant gets one column", () => {
  const runs = [
    runOf(6, { a: 'passed' }, { hash: 'b' }),
    runOf(5, { a: 'passed' }, { hash: 'b', status: 'cancelled' }),
    runOf(4, { a: 'passed' }, { name: 'Other' }),
    runOf(3, {}, { hash: 'c', status: 'failed' }),
    runOf(2, { a: 'failed' }),
    runOf(1, { a: 'failed' }),
  ].map(({ run }) => run);
  const ids = (chosen) => chooseColumns(runs, chosen).map(({ id }) => id);
  expect(ids({})).toEqual([6, 2, 4]);
  expect(ids({ run: 4, baseline: 1 })).toEqual([4, 1, 6]);
  expect(ids({ run: 99 })).toEqual([6, 2, 4]);
});

test.each([
  ['1043', '"1042"', '"1043"'],
  ['10.0', '5', '10.0'],
  ['five', '5', '"five"'],
  ['{"a": 1.50}', undefined, '{"a":1.50}'],
  ['[draft] Hello', undefined, '"[draft] Hello"'],
  [editable('"[1]"'), '"[1]"', '"[1]"'],
])('%s, typed in place of %s, is stored as %s', (typed, before, stored) => {
  expect(fromEditable(typed, before)).toBe(stored);
});
