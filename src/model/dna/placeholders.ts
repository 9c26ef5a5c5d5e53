import { escapePattern } from '../../base/words.ts';

/** Cuts a prompt into its own text, at the even places, and its placeholders, at the odd ones. */
export function splitAtPlaceholders(text: string, placeholders: string[]): string[] {
  if (placeholders.length === 0) return [text];
  const longestFirst = placeholders.toSorted((a, b) => b.length - a.length);
  return text.split(new RegExp(`(${longestFirst.map(escapePattern).join('|')})`));
}
