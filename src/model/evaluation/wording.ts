// A run's figures in words, for the window and the command line alike.

import { formatCount, plural } from '../../base/format.ts';
import type { JudgeAgreement, MeanScore, Summary } from './statistics.ts';

/** Such as `87.5%`. Rounding never makes a perfect score, or a zero, of one that is not. */
export function formatScore(score: number): string {
  const tenths = Math.round(score * 1000);
  const isInside = score > 1e-9 && score < 1 - 1e-9;
  return `${(isInside ? Math.min(999, Math.max(1, tenths)) : tenths) / 10}%`;
}

/** A difference of two scores in percentage points, such as `+12`. */
export function formatPoints(difference: number): string {
  const points = Number((difference * 100).toFixed(Math.abs(difference) < 0.1 ? 1 : 0));
  return points > 0 ? `+${points}` : points < 0 ? `−${-points}` : '0';
}

export const formatInterval = ({ interval: [low, high] }: Pick<MeanScore, 'interval'>): string =>
  `${formatScore(low)} to ${formatScore(high)}`;

/** Such as `Score 85% (95% interval 64% to 94.8%): 17 of 20 cases passed, 2 failed, 1 had an error.` */
export function describeSummary(summary: Summary): string {
  const { cases, passed, failed, errors, k } = summary;
  if (cases === 0) return 'No case has a result.';
  const counts = [
    `${formatCount(passed)} of ${plural(cases, 'case')} passed${k > 1 ? ' every time' : ''}`,
    failed > 0 && `${formatCount(failed)} failed`,
    errors > 0 && `${formatCount(errors)} had an error`,
  ];
  return `Score ${formatScore(summary.score)} (95% interval ${formatInterval(summary)}): ${counts.filter(Boolean).join(', ')}.`;
}

/** Empty without repeats. */
export function describeRepeats({ k, passAtK, passAllK, flaky }: Summary): string {
  if (k < 2) return '';
  return `pass@${k} ${formatScore(passAtK)}, pass^${k} ${formatScore(passAllK)}, and ${plural(flaky.length, 'flaky case')}.`;
}

/** Empty while no judged result is marked. */
export function describeAgreement({ marked, agreed, tooLenient, tooStrict }: JudgeAgreement): string {
  if (marked === 0) return '';
  return [
    `The judge agrees with ${agreed} of your ${plural(marked, 'mark')} (${formatScore(agreed / marked)}).`,
    tooLenient > 0 && `It passed ${tooLenient} that you failed.`,
    tooStrict > 0 && `It failed ${tooStrict} that you passed.`,
  ]
    .filter(Boolean)
    .join(' ');
}
