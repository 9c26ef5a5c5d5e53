import { closest, distance } from 'fastest-levenshtein';

/** `Did you mean "x"?` when one of `known` is near enough to be what was meant. */
export function didYouMean(given: string, known: readonly string[]): string | undefined {
  if (known.length === 0) return undefined;
  const best = closest(given, known);
  const near = distance(given.toLowerCase(), best.toLowerCase()) <= Math.max(2, given.length / 3);
  return near ? `Did you mean "${best}"?` : undefined;
}
