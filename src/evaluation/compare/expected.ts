import {
  comparable,
  type Difference,
  differences,
  hasValueBesides,
  ignoring,
  outlineOf,
  valuesIn,
} from './payloads.ts';

/** An answer that is looked for, but for the paths that were seen to vary. */
export interface Expected {
  payload: unknown;
  varies: readonly string[];
}

/** How many unpaired answers are searched for the closest, which keeps a long scenario from taking its square. */
const SEARCHED = 200;

/** For each expected answer, the index of the actual one that equals it. Order does not count. */
export function match(
  expected: readonly Expected[],
  actual: readonly unknown[],
  ignore: readonly string[] = [],
): (number | undefined)[] {
  const pairs = new Array<number | undefined>(expected.length).fill(undefined);
  const taken = new Set<number>();
  const groups = [...Map.groupBy(expected.entries(), ([, { varies }]) => JSON.stringify(varies)).values()];
  // The strictest choose first, so that a lenient one cannot take the only answer that fits them.
  const leniency = ([first]: [number, Expected][]) =>
    first?.[1].varies.includes('') ? Infinity : (first?.[1].varies.length ?? 0);
  for (const group of groups.sort((a, b) => leniency(a) - leniency(b))) {
    const isIgnored = ignoring(group[0]?.[1].varies ?? [], ignore);
    const open = [...actual.keys()].filter((at) => !taken.has(at)).reverse();
    const byText = Map.groupBy(open, (at) => comparable(actual[at], isIgnored));
    for (const [index, { payload }] of group) {
      const found = byText.get(comparable(payload, isIgnored))?.pop();
      pairs[index] = found;
      if (found !== undefined) taken.add(found);
    }
  }
  return pairs;
}

/** Of the candidates that have the payload's outline, the first that differs from it least. */
export function closest<T>(
  payload: unknown,
  candidates: Iterable<T>,
  payloadOf: (candidate: T) => unknown,
): T | undefined {
  const outline = outlineOf(payload);
  let best: { candidate: T; count: number } | undefined;
  let searched = 0;
  for (const candidate of candidates) {
    if (best?.count === 0 || ++searched > SEARCHED) break;
    const other = payloadOf(candidate);
    const count = outlineOf(other) === outline ? differences(payload, other).length : Infinity;
    if (count < (best?.count ?? Infinity)) best = { candidate, count };
  }
  return best?.candidate;
}

/** What differs in each answer of one run when the same agents run again. */
export function compareRuns(first: readonly unknown[], again: readonly unknown[]): Difference[][] {
  const exact = match(
    first.map((payload) => ({ payload, varies: [] })),
    again,
  );
  const open = new Set(again.keys()).difference(new Set(exact));
  const partners = exact.map((found, at) => {
    const partner = found ?? closest(first[at], open, (other) => again[other]);
    if (partner !== undefined) open.delete(partner);
    return partner;
  });
  // Answers with no partner of their outline are paired in order, and vary as a whole.
  const rest = open.values();
  return partners.map((partner, at) => {
    const other = partner ?? rest.next().value;
    return other === undefined ? [] : differences(first[at], again[other]);
  });
}

/**
 * Marks what was seen to vary in each answer. A value that varied in one answer is also marked where it stands at
 * the same path in another, since a coin that fell the same way twice is no constant.
 */
export function expectedOf(payloads: readonly unknown[], seen: readonly Difference[][]): Expected[] {
  const key = (path: string, value: unknown) => `${path}=${comparable(value)}`;
  const unsteady = new Set(
    seen.flat().flatMap(({ path, before, after }) => [key(path, before), key(path, after)]),
  );
  const paths = new Set(seen.flat().map(({ path }) => path));
  return payloads.map((payload) => ({
    payload,
    varies: valuesIn(payload)
      .flatMap(([path, value]) => (paths.has(path) && unsteady.has(key(path, value)) ? [path] : []))
      .sort(),
  }));
}

/** An answer in which every value varies shows only that something was sent. */
export function isComparable({ payload, varies }: Expected): boolean {
  return varies.length === 0 || hasValueBesides(payload, ignoring(varies));
}

/** Phrases for a verdict's list of what it ignored. */
export function describeVarying(expected: readonly Expected[]): string[] {
  const paths = expected.flatMap(({ varies }) => [
    ...new Set(varies.map((path) => path.replace(/\[\d+\]/g, '[]'))),
  ]);
  return [...Map.groupBy(paths, (path) => path)].map(
    ([path, { length }]) =>
      `${path ? `"${path}"` : 'the whole content'} in ${length === 1 ? '1 answer' : `${length} answers`}, where it varies between runs`,
  );
}
