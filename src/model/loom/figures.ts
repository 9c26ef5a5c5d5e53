import { formatCount, plural } from '../../base/format.ts';
import type { Totals } from './threads.ts';

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });

export const tokensIn = ({ prompt, completion }: Totals): number => prompt + completion;

/** The mark that goes before a figure which rests on estimated token counts. */
export const roughly = (...totals: Totals[]): string =>
  totals.some(({ estimated }) => estimated > 0) ? '≈' : '';

export const formatTokens = (totals: Totals): string => roughly(totals) + compact.format(tokensIn(totals));

export function formatDollars(dollars: number): string {
  if (dollars > 0 && dollars < 0.00005) return '<$0.0001';
  return `$${dollars.toFixed(dollars > 0 && dollars < 0.1 ? 4 : 2)}`;
}

/** Never $0 for what has no price. Empty when only a scripted model spoke. */
export function formatCost(totals: Totals): string {
  const { cost, priced, unpriced } = totals;
  if (priced === 0) return unpriced > 0 ? 'unknown' : '';
  return `${roughly(totals)}${formatDollars(cost)}${unpriced > 0 ? '+' : ''}`;
}

/** For where no column says that it is a cost. */
export const labelCost = (totals: Totals): string => formatCost(totals).replace('unknown', 'price unknown');

export function describeCost(totals: Totals): string {
  const { cost, priced, unpriced } = totals;
  if (priced === 0) return unpriced > 0 ? 'Price unknown' : 'No cost';
  return `${roughly(totals)}${formatDollars(cost)}${unpriced > 0 ? `, and ${plural(unpriced, 'turn')} of unknown price` : ''}`;
}

export function describeTokens({ prompt, completion, cached, estimated, turns }: Totals): string {
  const note = estimated === turns ? ', estimated' : `, estimated for ${plural(estimated, 'turn')}`;
  return `${formatCount(prompt)} in${cached > 0 ? ` (${formatCount(cached)} cached)` : ''}, ${formatCount(completion)} out${estimated > 0 ? note : ''}`;
}
