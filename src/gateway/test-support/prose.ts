/** Made-up words in which, as in prose, a few are common and most are rare. The same seed gives the same text. */
export function prose(seed: number, length: number): string {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const words: string[] = [];
  for (let written = 0; written < length; written += 1 + (words.at(-1)?.length ?? 0)) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    const rank = Math.floor(10_000 ** (state / 2 ** 32));
    words.push((Math.imul(rank, 0x85ebca6b) >>> 0).toString(36).slice(0, 2 + Math.log(rank) / 1.7));
  }
  return words.join(' ').slice(0, length).trim();
}
