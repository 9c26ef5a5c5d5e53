/**
 * A text as its changes from an earlier one: new pieces, and runs `[start, count]` of the earlier text's words.
 * It counts words and not characters, so that it still applies after a secret in either text has been masked.
 */
export type Patch = (string | [start: number, count: number])[];

/** A shorter run takes more room to point at than to repeat. */
const SHORTEST_RUN = 4;
const PROBES = 8;
const PROBE_LENGTH = 24;

/** Each word with what follows it. Commas part words too, for JSON and for scripts that have no spaces. */
export const wordsOf = (text: string): string[] => text.match(/[^\s,，。]*[\s,，。]+|.+/gs) ?? [];

/** The index of the candidate that shares the most with `text`, by sampling; the latest wins a tie. */
export function closestText(text: string, candidates: readonly string[]): number | undefined {
  const probes = Array.from({ length: PROBES }, (_, n) => {
    const start = Math.floor((n * (text.length - PROBE_LENGTH)) / (PROBES - 1));
    return text.slice(start, start + PROBE_LENGTH);
  });
  const scores = candidates.map((candidate) => probes.filter((probe) => candidate.includes(probe)).length);
  const best = Math.max(0, ...scores);
  return best > 1 ? scores.lastIndexOf(best) : undefined;
}

export function makePatch(earlier: string, text: string): Patch {
  const [source, words] = [wordsOf(earlier), wordsOf(text)];
  const runAt = (list: string[], at: number) => list.slice(at, at + SHORTEST_RUN).join('');
  const starts = Map.groupBy(source.keys(), (at) => runAt(source, at));
  const patch: Patch = [];
  let copiedTo = 0;
  for (let at = 0; at < words.length; ) {
    // In a text that repeats itself, the place after the last run is the likeliest to go on for long.
    const places = starts.get(runAt(words, at)) ?? [];
    const start = places.find((place) => place >= copiedTo) ?? places[0] ?? source.length;
    let count = 0;
    while (start + count < source.length && source[start + count] === words[at + count]) count++;
    if (count >= SHORTEST_RUN) {
      patch.push([start, count]);
      copiedTo = start + count;
      at += count;
    } else {
      const piece = typeof patch.at(-1) === 'string' ? patch.pop() : '';
      patch.push(`${piece}${words[at++]}`);
    }
  }
  return patch;
}

export function applyTextPatch(earlier: string, patch: Patch): string {
  const source = wordsOf(earlier);
  return patch
    .map((piece) =>
      typeof piece === 'string' ? piece : source.slice(piece[0], piece[0] + piece[1]).join(''),
    )
    .join('');
}
