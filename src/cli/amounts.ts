// Flags that take tokens or dollars read them as `conclave budget` does.

import { InvalidArgumentError } from 'commander';
import { parseDollars, parseTokens } from '../model/budget/caps.ts';
import { asArgument, parseCount } from './command.ts';

export const parseTokenCount = (text: string): number =>
  parseCount(String(asArgument(() => parseTokens(text))));

/** Dollars, from 0 up. */
export const parseMoney = (text: string): number =>
  text.trim() && Number(text) >= 0 && Number.isFinite(Number(text))
    ? Number(text)
    : asArgument(() => parseDollars(text));

/** The most that some work may cost. */
export function parseCap(text: string): number {
  const dollars = parseMoney(text);
  if (dollars > 0) return dollars;
  throw new InvalidArgumentError('Give dollars above 0, such as 2 or 0.50.');
}
