import { escapePattern } from '../../base/words.ts';

/** Cuts a prompt into its own text, at the even places, and its placeholders, at the odd ones. */
export function splitAtPlaceholders(text: string, placeholders: string[]): string[] {
  if (placeholders.length === 0) return [text];
  const longestFirst = placeholders.toSorted((a, b) => b.length - a.length);
  return text.split(new RegExp(`(${longestFirst.map(escapePattern).join('|')})`));
}

/** Spells the placeholders that two prompts share as `ours` does, since Python's `{name}` is TypeScript's `${name}`. */
export function respelled(text: string, theirs: string[], ours: string[]): string {
  const nameOf = (token: string) => token.replace(/^\$/, '');
  return splitAtPlaceholders(text, [...ours, ...theirs])
    .map(
      (piece, index) => (index % 2 === 1 && ours.find((token) => nameOf(token) === nameOf(piece))) || piece,
    )
    .join('');
}
