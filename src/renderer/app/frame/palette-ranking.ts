interface Searchable {
  title: string;
  group: string;
  keywords?: string[];
}

/** The entries that hold every word of `query`, best first. Equally good ones keep their order. */
export function rankEntries<Entry extends Searchable>(entries: Entry[], query: string): Entry[] {
  const words = query.toLowerCase().trim().split(/\s+/);
  const phrase = words.join(' ');
  const rank = ({ title, group, keywords = [] }: Entry): number => {
    const name = title.toLowerCase();
    const everything = [title, group, ...keywords].join(' ').toLowerCase();
    const nameWords = name.split(/[^\p{L}\p{N}]+/u);
    return [
      name.replace(/…$/, '') === phrase,
      name.startsWith(phrase),
      name.includes(` ${phrase}`),
      words.every((word) => nameWords.includes(word)),
      words.every((word) => name.includes(word)),
      words.every((word) => everything.includes(word)),
    ].indexOf(true);
  };
  return entries
    .map((entry) => ({ entry, rank: rank(entry) }))
    .filter((each) => each.rank !== -1)
    .sort((a, b) => a.rank - b.rank)
    .map(({ entry }) => entry);
}
