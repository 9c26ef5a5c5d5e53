// The figures of a run. Cases are the units that were sampled: repeats of one case are averaged first, and never
// counted as further cases.

import { addTotals, noTotals, type Totals } from '../loom/threads.ts';
import type { CaseResult } from './runs.ts';

/** A difference is called real when chance alone would give one as large less often than this. */
export const SIGNIFICANCE = 0.05;
/** The normal quantile of a 95% interval. */
const Z = 1.959963984540054;
/** The exact test weighs each difference in sixtieths of the largest, which is exact for up to six repeats. */
const WEIGHT_STEPS = 60;
/** With more changed cases than this, the normal curve stands in for the exact test. */
const MOST_EXACT = 300;

export type Interval = [low: number, high: number];

export interface MeanScore {
  score: number;
  /** The standard error, clustered by case. */
  stderr: number;
  /** At 95%. */
  interval: Interval;
}

export interface Summary extends MeanScore {
  /** The cases that have a result. Each is in one of the next three counts. */
  cases: number;
  /** Those that passed on every repeat. */
  passed: number;
  failed: number;
  /** Those with an error on some repeat. */
  errors: number;
  /** The ids of the cases that passed on some repeats and not on others. */
  flaky: string[];
  /** The fewest repeats that a case has, with the chances that one and that all of so many tries pass. */
  k: number;
  passAtK: number;
  passAllK: number;
  /** The agents' turns and cost over all results, without the judge's. */
  totals: Totals;
  results: number;
  meanMs: number;
}

export interface PairedTest {
  /** The mean of after less before. */
  difference: number;
  /** At 95%. It holds 0 whenever the difference is not significant. */
  interval: Interval;
  /** Two-sided. */
  p: number;
  significant: boolean;
  /** How many of the pairs differ. */
  changed: number;
}

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
export const mean = (values: readonly number[]): number => (values.length ? sum(values) / values.length : 0);

/**
 * `scores` has a list of scores from 0 to 1 for each case. The interval is Wilson's, since the usual one has no width
 * when every case passes. Its sample size grows past the number of cases only as far as repeats lessen the error.
 */
export function meanScore(scores: readonly (readonly number[])[]): MeanScore {
  const means = scores.map(mean);
  const [cases, score] = [means.length, mean(means)];
  if (cases === 0) return { score, stderr: 0, interval: [0, 1] };
  const squares = sum(means.map((each) => (each - score) ** 2));
  const stderr = cases > 1 ? Math.sqrt(squares / (cases - 1) / cases) : 0;
  // A few cases may agree by luck, so the spread counts one more that lies as far out as a pass or a failure.
  const widest = score * (1 - score);
  const effective = widest > 0 ? (widest * cases ** 2) / (squares + widest) : cases;
  const size = Math.min(Math.max(cases, effective), sum(scores.map(({ length }) => length)));
  const centre = (size * score + Z ** 2 / 2) / (size + Z ** 2);
  const reach = (Z * Math.sqrt(size * widest + Z ** 2 / 4)) / (size + Z ** 2);
  return { score, stderr, interval: [Math.max(0, centre - reach), Math.min(1, centre + reach)] };
}

/** The chance that `k` tries, drawn from `tries` of which `passes` passed, all pass. */
export function passAllK(tries: number, passes: number, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= Math.max(0, passes - drawn) / (tries - drawn);
  return chance;
}

/** The chance that at least one of `k` such tries passes. */
export const passAtK = (tries: number, passes: number, k: number): number =>
  1 - passAllK(tries, tries - passes, k);

type Scored = Pick<CaseResult, 'caseId' | 'outcome' | 'score' | 'totals' | 'durationMs'>;

export function summarize(results: readonly Scored[]): Summary {
  const cases = [...Map.groupBy(results, ({ caseId }) => caseId)].map(([id, own]) => ({
    id,
    scores: own.map(({ score }) => score),
    tries: own.length,
    passes: own.filter(({ outcome }) => outcome === 'passed').length,
    hasError: own.some(({ outcome }) => outcome === 'error'),
  }));
  const passed = cases.filter(({ tries, passes }) => passes === tries).length;
  const errors = cases.filter(({ hasError }) => hasError).length;
  const k = cases.reduce((fewest, { tries }) => Math.min(fewest, tries), cases[0]?.tries ?? 1);
  return {
    cases: cases.length,
    passed,
    failed: cases.length - passed - errors,
    errors,
    ...meanScore(cases.map(({ scores }) => scores)),
    flaky: cases.filter(({ tries, passes }) => passes > 0 && passes < tries).map(({ id }) => id),
    k,
    passAtK: mean(cases.map(({ tries, passes }) => passAtK(tries, passes, k))),
    passAllK: mean(cases.map(({ tries, passes }) => passAllK(tries, passes, k))),
    totals: results.reduce((total, { totals }) => addTotals(total, totals), noTotals),
    results: results.length,
    meanMs: mean(results.map(({ durationMs }) => durationMs)),
  };
}

/** Means of the same scores in another order may differ in their last binary digits. */
export const isChange = (difference: number): boolean => Math.abs(difference) > 1e-9;

/**
 * Tests each case's score after less its score before. Between equal agents each difference is as likely to have
 * either sign, so `p` is the share of all the ways to sign them that give so large a sum. For single passes and
 * failures that is McNemar's exact test.
 */
export function pairedTest(differences: readonly number[]): PairedTest {
  const changes = differences.filter(isChange);
  const largest = changes.reduce((most, each) => Math.max(most, Math.abs(each)), 0) || 1;
  const p = changes.length > MOST_EXACT ? approximateP(changes) : exactP(changes, largest);
  const significant = p < SIGNIFICANCE;
  // Bonett and Price's interval adds one case that got better and one that got worse, so that it never has no width.
  const padded = [...differences, largest, -largest];
  const centre = mean(padded);
  const reach = Z * Math.sqrt(mean(padded.map((each) => (each - centre) ** 2)) / padded.length);
  const [low, high] = [Math.max(-1, centre - reach), Math.min(1, centre + reach)];
  return {
    difference: mean(differences),
    interval: significant ? [low, high] : [Math.min(0, low), Math.max(0, high)],
    p,
    significant,
    changed: changes.length,
  };
}

function exactP(changes: number[], largest: number): number {
  const weightOf = (change: number) => Math.max(1, Math.round((Math.abs(change) / largest) * WEIGHT_STEPS));
  const [gains, losses] = [1, -1].map((sign) => sum(changes.filter((each) => each * sign > 0).map(weightOf)));
  // Each item is the chance that the weights which get a plus sign add up to its index.
  const chances = new Float64Array(Math.min(gains ?? 0, losses ?? 0) + 1);
  chances[0] = 1;
  for (const weight of changes.map(weightOf)) {
    for (let total = chances.length - 1; total >= 0; total--)
      chances[total] = ((chances[total] ?? 0) + (total >= weight ? (chances[total - weight] ?? 0) : 0)) / 2;
  }
  return Math.min(1, 2 * sum([...chances]));
}

function approximateP(changes: number[]): number {
  const smallest = changes.reduce((least, each) => Math.min(least, Math.abs(each)), 1);
  const x = Math.max(0, Math.abs(sum(changes)) - smallest) / Math.sqrt(2 * sum(changes.map((d) => d * d)));
  // This is erfc(x), by formula 7.1.26 of Abramowitz and Stegun.
  const t = 1 / (1 + 0.3275911 * x);
  const terms = [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592];
  return Math.min(1, terms.reduce((value, term) => (value + term) * t, 0) * Math.exp(-x * x));
}

/** How often the judge's verdict was a person's, over the results that have both. */
export interface JudgeAgreement {
  marked: number;
  agreed: number;
  /** The judge passed these, and the person failed them. */
  tooLenient: number;
  tooStrict: number;
}

/** With several rubrics, the judge passes a result when it passes all of them. */
export function judgeAgreement(results: readonly Pick<CaseResult, 'grades' | 'mark'>[]): JudgeAgreement {
  const pairs = results.flatMap(({ grades, mark }) => {
    const judged = grades.filter(({ judge }) => judge);
    if (!mark || judged.length === 0 || judged.some(({ outcome }) => outcome === 'error')) return [];
    return { byJudge: judged.every(({ outcome }) => outcome === 'passed'), byHand: mark.passed };
  });
  const tooLenient = pairs.filter(({ byJudge, byHand }) => byJudge && !byHand).length;
  const tooStrict = pairs.filter(({ byJudge, byHand }) => !byJudge && byHand).length;
  return { marked: pairs.length, agreed: pairs.length - tooLenient - tooStrict, tooLenient, tooStrict };
}
