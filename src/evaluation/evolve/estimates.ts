import { mean, sum } from '../../model/evaluation/statistics.ts';
import { BASE, type Choices } from '../../model/evolve/space.ts';
import type { Member } from './history.ts';

/** The score that a child is expected to have over all the cases, and the standard deviation of that belief. */
export interface Estimate {
  score: number;
  deviation: number;
}

// These are shares of the variance of single scores, so the search works alike whatever range a scorer uses.
/** What one differing gene is expected to change by itself. */
const GENE_VARIANCE = 0.02;
/** What genes do only together. */
const JOINT_VARIANCE = 0.04;
/** With each gene that two children differ in, they share this much of what genes do together. */
const LIKENESS = 0.7;
const NOISE_VARIANCE = 0.8;
/** A case's hardness is believed as if this many runs had shown it to be average. */
const HARDNESS_PRIOR = 3;
const FITTING_ROUNDS = 3;

function covariance(a: Choices, b: Choices): number {
  let differing = 0;
  for (let at = BASE; at < a.length; at++) if (a[at] !== b[at]) differing++;
  return 1 + GENE_VARIANCE * (a.length - differing) + JOINT_VARIANCE * LIKENESS ** differing;
}

/**
 * Predicts any child's score from the runs so far, by Gaussian process regression. Children that share genes share
 * evidence, so a few runs of each are enough. Members ran different cases, so each case's hardness is fitted too.
 */
export function fitEstimates(members: Member[], cases: number[]): (choices: Choices) => Estimate {
  const seen = members
    .map(({ choices, scores }) => ({
      choices,
      runs: cases.flatMap((each, at) =>
        scores.has(each) ? { at, score: scores.get(each)?.score ?? 0 } : [],
      ),
    }))
    .filter(({ runs }) => runs.length > 0);
  const all = seen.flatMap(({ runs }) => runs.map(({ score }) => score));
  const average = mean(all);
  const spread = Math.sqrt(mean(all.map((score) => (score - average) ** 2))) || 0.5;

  const covariances = (choices: Choices) => seen.map((other) => covariance(choices, other.choices));
  const rows = seen.map(({ choices }) => covariances(choices));
  const factor = cholesky(
    rows.map((row, at) => row.with(at, (row[at] ?? 0) + NOISE_VARIANCE / (seen[at]?.runs.length ?? 1))),
  );
  const projected = rows.map((row) => solveLower(factor, row));

  let caseOffsets = cases.map(() => 0);
  let weights: number[] = [];
  for (let round = 0; round < FITTING_ROUNDS; round++) {
    const levels = seen.map(({ runs }) =>
      mean(runs.map(({ at, score }) => score - average - (caseOffsets[at] ?? 0))),
    );
    weights = solveLower(factor, levels);
    const residuals = cases.map((): number[] => []);
    for (const [index, { runs }] of seen.entries()) {
      const level = average + dot(projected[index] ?? [], weights);
      for (const { at, score } of runs) residuals[at]?.push(score - level);
    }
    caseOffsets = residuals.map((each) => sum(each) / (each.length + HARDNESS_PRIOR));
  }

  return (choices) => {
    const along = solveLower(factor, covariances(choices));
    const variance = covariance(choices, choices) - dot(along, along);
    return { score: average + dot(along, weights), deviation: spread * Math.sqrt(Math.max(0, variance)) };
  };
}

/** Sums the products of the two lists' items, as far as the first reaches. */
function dot(a: number[], b: number[]): number {
  let total = 0;
  for (let at = 0; at < a.length; at++) total += (a[at] as number) * (b[at] as number);
  return total;
}

function solveLower(lower: number[][], values: number[]): number[] {
  const solution: number[] = [];
  for (const [at, row] of lower.entries())
    solution.push(((values[at] as number) - dot(solution, row)) / (row[at] as number));
  return solution;
}

function cholesky(matrix: number[][]): number[][] {
  const lower: number[][] = [];
  for (const [at, row] of matrix.entries()) {
    const start = solveLower(lower, row);
    lower.push([...start, Math.sqrt((row[at] as number) - dot(start, start))]);
  }
  return lower;
}
