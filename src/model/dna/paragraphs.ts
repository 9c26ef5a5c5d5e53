import { diffArrays } from 'diff';
import type { ParagraphPick } from './plan.ts';

/** One row of two prompts side by side. A side is null where only the other has a paragraph. */
export interface ParagraphRow {
  ours: string | null;
  theirs: string | null;
}

const paragraphsOf = (text: string): string[] =>
  text
    .split(/\n(?:[ \t]*\n)+/)
    .map((paragraph) => paragraph.replace(/^\n+|\s+$/g, ''))
    .filter(Boolean);

const wordsOf = (text: string) => new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu));

/** Two paragraphs are versions of one when they have at least half of their words in common. */
function areVersions(ours: string, theirs: string): boolean {
  const [a, b] = [wordsOf(ours), wordsOf(theirs)];
  const common = [...a].filter((word) => b.has(word)).length;
  return ours === theirs || (common > 0 && 2 * common >= a.size + b.size - common);
}

/** Lines up two prompts, with the versions of one paragraph in one row. */
export function alignParagraphs(ourText: string, theirText: string): ParagraphRow[] {
  const [ours, theirs] = [paragraphsOf(ourText), paragraphsOf(theirText)];
  // A paragraph that both have word for word is no version of another, and it stays where ours has it.
  const comparator = (a: string, b: string) =>
    theirs.includes(a) || ours.includes(b) ? a === b : areVersions(a, b);
  let [left, right] = [0, 0];
  return diffArrays(ours, theirs, { comparator })
    .flatMap(({ added, removed, value }) =>
      value.map(() => ({
        ours: added ? null : (ours[left++] ?? null),
        theirs: removed ? null : (theirs[right++] ?? null),
      })),
    )
    .filter((row) => row.ours !== null || !ours.includes(row.theirs ?? ''));
}

/** What a row gives until the user picks: all that either prompt says, and a shared paragraph once. */
export const defaultPick = ({ ours, theirs }: ParagraphRow): ParagraphPick =>
  ours === null ? 'theirs' : theirs === null || ours === theirs ? 'ours' : 'both';

/** The merged prompt. `picks` are by the index of the row. */
export function joinParagraphs(rows: ParagraphRow[], picks: Record<string, ParagraphPick> = {}): string {
  return rows
    .flatMap((row, index) => {
      const { ours, theirs } = row;
      const sides = { ours: [ours], theirs: [theirs], both: [...new Set([ours, theirs])], neither: [] };
      return sides[picks[index] ?? defaultPick(row)];
    })
    .filter((paragraph) => paragraph !== null)
    .join('\n\n');
}
