// An evolution's figures in words, for the window and the command line alike.

import { formatCount, plural } from '../../base/format.ts';
import { formatPoints, formatScore } from '../evaluation/wording.ts';
import { formatDollars } from '../loom/figures.ts';
import type { EvolutionSummary, GeneEffect, MemberView } from './evolution.ts';

export const statusWords: Record<EvolutionSummary['status'], string> = {
  running: 'Running',
  paused: 'Paused',
  failed: 'Stopped by an error',
  done: 'Done',
};

export const memberStatusWords: Record<MemberView['status'], string> = {
  running: 'Running',
  winner: 'Best child',
  kept: 'Kept',
  passed_over: 'Passed over',
  dropped: 'Dropped early',
};

/** Such as `120 of 200 case runs, $0.31`. */
export function describeSpent({ spent, budget, hasUnknownCost }: EvolutionSummary): string {
  const cases = budget.cases
    ? `${formatCount(spent.cases)} of ${plural(budget.cases, 'case run')}`
    : plural(spent.cases, 'case run');
  const dollars =
    formatDollars(spent.dollars - spent.reserved) +
    (budget.dollars ? ` of ${formatDollars(budget.dollars)}` : '') +
    (spent.reserved > 0 ? `, with ${formatDollars(spent.reserved)} set aside` : '');
  if (hasUnknownCost) return `${cases}, ${spent.dollars > 0 ? `${dollars} and more` : 'price unknown'}`;
  return spent.dollars > 0 || budget.dollars ? `${cases}, ${dollars}` : cases;
}

/** Such as `75% on 4 cases, with 1 error`. */
export function describeRuns({ cases, score, errors }: MemberView): string {
  if (cases === 0) return 'Not run yet';
  return `${formatScore(score)} on ${plural(cases, 'case')}${errors > 0 ? `, with ${plural(errors, 'error')}` : ''}`;
}

export const describeOption = ({ option, against }: GeneEffect): string =>
  against === undefined ? option : `${option}, against ${against}`;

export const describeEffect = ({ score, significant }: GeneEffect): string =>
  formatPoints(score) + (significant || formatPoints(score) === '0' ? '' : ', may be chance');

export function formatCostChange(dollars: number | null): string {
  if (dollars === null) return 'unknown';
  return Math.abs(dollars) < 1e-9 ? 'none' : `${dollars > 0 ? '+' : '−'}${formatDollars(Math.abs(dollars))}`;
}

export const EFFECTS_CAVEAT =
  'Runs of the same cases, with and without it. Other genes differed too, so this is a hint and no proof.';
