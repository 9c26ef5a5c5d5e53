import { ConclaveError } from '../../../base/errors.ts';

/** A typed number: undefined for none, and NaN for a text that is no number. A decimal comma is a point. */
export function readNumber(typed: string): number | undefined {
  if (typed.trim() === '') return undefined;
  return Number(typed.replace(/^\s*\$|%\s*$/g, '').replace(/,(?!\d{3}\s*$)|(?<=^\s*0),/, '.'));
}

/** As `readNumber`, but it refuses a text that is no number, under the field's label. */
export function numberOf(typed: string, label: string): number | undefined {
  const number = readNumber(typed);
  if (number === undefined || Number.isFinite(number)) return number;
  throw new ConclaveError('not_a_number', `${label} is not a number: "${typed}".`);
}
