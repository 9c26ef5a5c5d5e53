import { expect, test } from 'vitest';
import { noTotals } from '../loom/threads.ts';
import { compareRuns } from './comparison.ts';
import inspect from './fixtures/inspect-ai.json' with { type: 'json' };
import { judgeAgreement, mean, meanScore, pairedTest, passAllK, passAtK, summarize } from './statistics.ts';
import { formatScore } from './wording.ts';

const resultsOf = (scores) =>
  scores.flatMap((own, at) =>
    own.map((score) => ({
      caseId: `c${at}`,
      score,
      outcome: score === 1 ? 'passed' : 'failed',
      totals: noTotals,
      durationMs: 0,
    })),
  );

function runOf(scores, hash = Math.random()) {
  const results = resultsOf(scores);
  return {
    run: { id: 1, variant: { hash }, settings: { scorers: [] }, summary: summarize(results) },
    cases: scores.map((_, at) => ({ id: `c${at}`, input: `question ${at}`, fields: {} })),
    results,
  };
}

function seeded(seed) {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

const times = (count, make) => Array.from({ length: count }, make);
const draw = (random, chances, repeats) =>
  chances.map((chance) => times(repeats, () => Number(random() < chance)));
const close = (value) => expect.closeTo(value, 12);

test.each(inspect.sets)("the figures of $name are inspect-ai's", (expected) => {
  const summary = summarize(resultsOf(expected.scores));
  expect(summary).toMatchObject({
    score: close(expected.mean),
    stderr: close(expected.stderr),
    passAtK: close(expected.pass_at.at(-1)),
    passAllK: close(expected.pass_k.at(-1)),
    ...(expected.wilson && { interval: expected.wilson.map(close) }),
  });
  expect(summary.stderr).toEqual(close(expected.clustered_stderr));
  const overCases = (chance) => (_, at) =>
    close(
      mean(
        expected.scores.map((own) => chance(own.length, own.filter((score) => score === 1).length, at + 1)),
      ),
    );
  expect(expected.pass_at).toEqual(expected.pass_at.map(overCases(passAtK)));
  expect(expected.pass_k).toEqual(expected.pass_k.map(overCases(passAllK)));
});

test('repeats of cases that always go the same way do not narrow the interval', () => {
  const once = times(20, (_, at) => [Number(at < 14)]);
  const { interval } = meanScore(once.map(([score]) => times(10, () => score)));
  expect(interval).toEqual(meanScore(once).interval.map(close));
});

test('a case with an error is counted apart, and one that varies is flaky', () => {
  const results = resultsOf([
    [1, 1],
    [1, 0],
    [0, 0],
    [1, 0],
  ]);
  results.at(-1).outcome = 'error';
  expect(summarize(results)).toMatchObject({
    cases: 4,
    passed: 1,
    failed: 2,
    errors: 1,
    flaky: ['c1', 'c3'],
    k: 2,
  });
});

test('of 1,000 comparisons of equal agents, at most 5% are called different', () => {
  const random = seeded(20);
  const verdicts = times(1000, (_, at) => {
    const chances = times([8, 20, 60, 150][at % 4], random);
    const [before, after] = times(2, () => runOf(draw(random, chances, [1, 2, 5][at % 3])));
    return compareRuns(before, after).verdict;
  });
  const called = verdicts.filter((verdict) => verdict === 'better' || verdict === 'worse').length;
  expect(called).toBeLessThanOrEqual(50);
  // A test that never fires would pass the line above.
  expect(called).toBeGreaterThan(10);
});

test('the intervals hold the true score and the true gain about 95 times in 100, and a real gain is found', () => {
  const random = seeded(21);
  const holds = ([low, high], truth) => Number(low <= truth && truth <= high);
  const trials = times(1000, (_, at) => {
    const chances = times([10, 30, 100][at % 3], () => random() * 0.8);
    const [before, after] = [0, 0.2].map((gain) =>
      draw(
        random,
        chances.map((each) => each + gain),
        at % 2 ? 4 : 1,
      ),
    );
    const paired = pairedTest(after.map((own, index) => mean(own) - mean(before[index])));
    return {
      score: holds(meanScore(before).interval, 0.4),
      gain: holds(paired.interval, 0.2),
      paired,
      cases: chances.length,
    };
  });
  expect(mean(trials.map(({ score }) => score))).toBeGreaterThan(0.935);
  expect(mean(trials.map(({ gain }) => gain))).toBeGreaterThan(0.935);
  expect(
    mean(trials.filter(({ cases }) => cases === 100).map(({ paired }) => Number(paired.significant))),
  ).toBeGreaterThan(0.85);
});

test("on single passes the paired test is McNemar's, however many cases changed", () => {
  const p = (fixed, broken) => pairedTest([...times(fixed, () => 1), ...times(broken, () => -1), 0, 0]).p;
  expect([p(0, 0), p(5, 0), p(0, 6), p(8, 2), p(3, 3)]).toEqual(
    [1, 1 / 16, 1 / 32, 112 / 1024, 1].map(close),
  );
  // The binomial's two tails beyond 220 of 400 hold 0.05104.
  expect(p(220, 180)).toBeCloseTo(0.051, 3);
});

test('a comparison names what was fixed, and says in plain words what that shows', () => {
  const passing = (count) => runOf(times(20, (_, at) => [Number(at < count)]));
  expect(compareRuns(passing(12), passing(18)).text).toMatch(
    /^Better\. The score went from 60% to 90%: 6 fixed, 0 broken, 14 unchanged\. Chance is unlikely .*p = 0\.031/,
  );
  const few = compareRuns(passing(12), passing(9));
  expect(few.text).toMatch(/^Too few cases to tell\..*0 fixed, 3 broken.*at least 6 changed cases/);
  expect(few.cases.filter(({ change }) => change === 'broken').map(({ caseId }) => caseId)).toEqual([
    'c9',
    'c10',
    'c11',
  ]);
  expect(compareRuns(passing(12), passing(12)).verdict).toBe('same');
  expect(compareRuns(passing(4), runOf(times(20, (_, at) => [Number(at >= 15)]))).verdict).toBe('unclear');
  expect(compareRuns(passing(12), runOf([])).verdict).toBe('nothing_compared');
});

test('a case that was edited between two runs is not called fixed', () => {
  const [before, after] = [runOf([[0], [1], [1]], 'a'), runOf([[1], [1]], 'a')];
  after.cases[0].target = 'easier';
  const { counts, notes } = compareRuns(before, after);
  expect(counts).toMatchObject({ fixed: 0, unchanged: 1 });
  expect(notes.join(' ')).toMatch(
    /1 case that only one run.*1 case whose input or target was edited.*same DNA/,
  );
});

test("the judge's agreement counts only results with both a verdict and a mark", () => {
  const judged = (outcome, passed) => ({
    grades: [{ outcome, judge: {} }, { outcome: 'failed' }],
    mark: passed === undefined ? undefined : { passed },
  });
  const unjudged = { grades: [{ outcome: 'passed' }], mark: { passed: false } };
  const results = [
    judged('passed', true),
    judged('passed', false),
    judged('failed', false),
    judged('failed'),
    unjudged,
  ];
  expect(judgeAgreement(results)).toEqual({ marked: 3, agreed: 2, tooLenient: 1, tooStrict: 0 });
});

test('a score is never rounded to perfect', () => {
  expect([1, 0.9999, 0.0001, 0, 2 / 3].map(formatScore)).toEqual(['100%', '99.9%', '0.1%', '0%', '66.7%']);
});

test('a run with more repeats is not called different for that', () => {
  const random = seeded(22);
  const chances = times(24, () => 0.95);
  const comparisons = times(300, () =>
    compareRuns(runOf(draw(random, chances, 1)), runOf(draw(random, chances, 10))),
  );
  expect(comparisons.filter(({ test }) => test.significant).length).toBeLessThanOrEqual(15);
  expect(comparisons[0].notes).toEqual([expect.stringMatching(/different numbers of repeats/)]);
});

test('a column counts as an edit only when a scorer reads it', () => {
  const [before, after] = [runOf([[0], [0]]), runOf([[1], [1]])];
  after.run.settings.scorers = before.run.settings.scorers = [{ type: 'tool', tool: '{{tool}}' }];
  after.cases[0].fields = { Tool: 'search' };
  after.cases[1].fields = { note: 'Checked.' };
  expect(compareRuns(before, after).cases).toMatchObject([{ caseId: 'c1', change: 'fixed' }]);
});
