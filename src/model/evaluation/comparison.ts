import { plural } from '../../base/format.ts';
import { spellAsScored } from './definition.ts';
import type { CaseResult, RunResults } from './runs.ts';
import { isChange, mean, type PairedTest, pairedTest, SIGNIFICANCE } from './statistics.ts';
import { formatPoints, formatScore } from './wording.ts';

/** `fixed` now passes on every repeat and did not, and `broken` is the reverse. The next two only moved its score. */
export type CaseChange = 'fixed' | 'broken' | 'improved' | 'worsened' | 'unchanged';

export interface ComparedCase {
  caseId: string;
  change: CaseChange;
  before: number;
  after: number;
}

/** `too_few` means that so few changes could not have shown a difference, even had they all gone one way. */
export type ComparisonVerdict = 'better' | 'worse' | 'unclear' | 'too_few' | 'same' | 'nothing_compared';

export interface Comparison {
  verdict: ComparisonVerdict;
  /** The verdict in plain words, with its figures. */
  text: string;
  /** The mean scores over the cases that were compared. */
  before: number;
  after: number;
  test: PairedTest;
  /** In the order of the later run. */
  cases: ComparedCase[];
  counts: Record<CaseChange, number>;
  /** Sentences on what was left out, and on what else may explain a difference. */
  notes: string[];
}

/** With fewer changes, even those that all go one way happen by chance too often. */
export const FEWEST_CHANGES = Math.ceil(Math.log2(2 / SIGNIFICANCE));

const allPassed = (results: CaseResult[]) => results.every(({ outcome }) => outcome === 'passed');

/** Compares the cases that both runs have a result of, with the same input and target. */
export function compareRuns(before: RunResults, after: RunResults): Comparison {
  const [earlier, later] = [before, after].map(({ results }) => Map.groupBy(results, ({ caseId }) => caseId));
  const scorers = [before, after].flatMap(({ run }) => run.settings.scorers);
  const spell = spellAsScored(scorers);
  const spellings = new Map(before.cases.map((each) => [each.id, spell(each)]));
  const shared = after.cases.filter(({ id }) => earlier?.has(id) && later?.has(id));
  const pairs = shared
    .filter((each) => spellings.get(each.id) === spell(each))
    .map(({ id }) => ({ id, was: earlier?.get(id) ?? [], now: later?.get(id) ?? [] }));
  // One try less the mean of five is skewed even between equal agents, which the test would take for a difference.
  const cases = pairs.map(({ id, was, now }) =>
    compareCase(id, was.slice(0, now.length), now.slice(0, was.length)),
  );

  const counts = { fixed: 0, broken: 0, improved: 0, worsened: 0, unchanged: 0 };
  for (const { change } of cases) counts[change]++;
  const test = pairedTest(cases.map((each) => each.after - each.before));
  const figures = {
    verdict: verdictOf(test, cases),
    before: mean(cases.map((each) => each.before)),
    after: mean(cases.map((each) => each.after)),
    test,
    cases,
    counts,
  };

  const unshared = (earlier?.size ?? 0) + (later?.size ?? 0) - 2 * shared.length;
  const edited = shared.length - cases.length;
  const [scorersBefore, scorersAfter] = [before, after].map(({ run }) =>
    JSON.stringify([run.settings.scorers, run.scorersHash]),
  );
  const notes = [
    unshared > 0 && `Left out: ${plural(unshared, 'case')} that only one run has a result of.`,
    edited > 0 && `Left out: ${plural(edited, 'case')} whose input or target was edited in between.`,
    pairs.some(({ was, now }) => was.length !== now.length) &&
      'The runs have different numbers of repeats, so only as many as both have were compared.',
    before.run.variant.model !== after.run.variant.model &&
      `The default model went from ${before.run.variant.model ?? 'none'} to ${after.run.variant.model ?? 'none'}.`,
    cases.length > 0 &&
      scorersBefore !== scorersAfter &&
      'The runs had different scorers, which may explain a difference. Score the earlier one again.',
    before.run.variant.hash === after.run.variant.hash && 'Both runs had the same DNA.',
    ...[before, after].map(
      ({ run: { id, summary } }) =>
        summary.errors > 0 && `Run ${id} has ${plural(summary.errors, 'case')} with an error, scored as 0.`,
    ),
  ];
  return { ...figures, text: describe(figures), notes: notes.filter((note) => note !== false) };
}

function compareCase(caseId: string, earlier: CaseResult[], later: CaseResult[]): ComparedCase {
  const [before = 0, after = 0] = [earlier, later].map((results) => mean(results.map(({ score }) => score)));
  let change: CaseChange = 'unchanged';
  if (allPassed(earlier) !== allPassed(later)) change = allPassed(later) ? 'fixed' : 'broken';
  else if (isChange(after - before)) change = after > before ? 'improved' : 'worsened';
  return { caseId, change, before, after };
}

function verdictOf(
  { significant, difference, changed }: PairedTest,
  cases: ComparedCase[],
): ComparisonVerdict {
  if (cases.length === 0) return 'nothing_compared';
  if (significant) return difference > 0 ? 'better' : 'worse';
  if (changed === 0) return 'same';
  return changed < FEWEST_CHANGES ? 'too_few' : 'unclear';
}

function describe({
  verdict,
  before,
  after,
  test,
  cases,
  counts,
}: Omit<Comparison, 'text' | 'notes'>): string {
  const tally = Object.entries(counts)
    .filter(([change, count]) => count > 0 || change === 'fixed' || change === 'broken')
    .map(([change, count]) => `${count} ${change}`)
    .join(', ');
  const moved = `The score went from ${formatScore(before)} to ${formatScore(after)}: ${tally}.`;
  const range = `${formatPoints(test.interval[0])} to ${formatPoints(test.interval[1])} points`;
  const chance = test.p < 0.001 ? 'p < 0.001' : `p = ${test.p.toFixed(3)}`;
  switch (verdict) {
    case 'nothing_compared':
      return 'Nothing was compared, since the runs have no case in common.';
    case 'same':
      return `No case changed its score, of ${plural(cases.length, 'case')}. A difference of ${range} could still have been missed.`;
    case 'too_few':
      return `Too few cases to tell. ${moved} It takes at least ${FEWEST_CHANGES} changed cases to rule out chance, so add cases.`;
    case 'unclear':
      return `No clear difference. ${moved} Chance could explain that (${chance}), and the true change may be ${range}.`;
    default:
      return `${verdict === 'better' ? 'Better' : 'Worse'}. ${moved} Chance is unlikely to explain that (${chance}), and the true change is probably ${range}.`;
  }
}
