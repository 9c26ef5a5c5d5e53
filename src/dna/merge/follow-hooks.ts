import { geneKey, splitGeneKey } from '../../model/dna/plan.ts';
import type { StrandDna, Wiring } from '../genome.ts';
import { analyse, geneText, type ParsedGene } from '../read/analyse.ts';

/** Ends the id of a shared hook that is gone, so that no other hook which takes its id is shared in its place. */
export const GONE = ' (gone)';

/**
 * Makes the wiring name a strand's hooks by the ids that they have `after` a change. Ids come from names, and from
 * the order of unnamed hooks, so they move when a parent renames a hook or adds one.
 */
export function followHooks(
  wiring: Wiring,
  before: StrandDna,
  after: StrandDna,
): { wiring: Wiring; notes: string[] } {
  const ids = matchHooks(hooksOf(before), hooksOf(after));
  const follow = (key: string) => {
    const { strand, id } = splitGeneKey(key);
    return strand === before.name && ids.has(id) ? geneKey(strand, ids.get(id) ?? id + GONE) : key;
  };
  const shares = Object.entries(wiring.shared_hooks);
  const notes = shares.flatMap(([key, others]) => {
    if (follow(key) === key) return [];
    const [was, now] = [key, follow(key)].map((each) => splitGeneKey(each).id);
    return now?.endsWith(GONE)
      ? `${before.name}'s hook ${was} is gone or rewritten, so it no longer runs for ${others.join(', ')}. A to-do asks what to share instead.`
      : `${before.name}'s hook ${was} is now ${now}, and stays shared with ${others.join(', ')}.`;
  });
  const orders = Object.entries(wiring.hook_order).map(([chain, order]) => [chain, order.map(follow)]);
  return {
    wiring: {
      ...wiring,
      shared_hooks: Object.fromEntries(shares.map(([key, others]) => [follow(key), others])),
      hook_order: Object.fromEntries(orders),
    },
    notes,
  };
}

const hooksOf = (strand: StrandDna) => analyse(strand).genes.filter(({ shape }) => shape.kind === 'hook');

const directionOf = ({ shape }: ParsedGene) => (shape.kind === 'hook' ? shape.direction : '');

/** The ways to recognise a hook after a change, the most reliable first. One that gives undefined does not apply. */
const SIGNS: ((hook: ParsedGene) => string | undefined)[] = [
  geneText,
  (hook) =>
    hook.shape.name &&
    geneText(hook)
      .split(/([\p{L}\p{N}_$]+)/u)
      .filter((word) => word !== hook.shape.name)
      .join(''),
  ({ shape }) => shape.name,
  ({ shape }) => (shape.name ? undefined : 'unnamed'),
];

/** For each old hook, its new id, or undefined when no single new hook is known to be the same one. */
function matchHooks(old: ParsedGene[], now: ParsedGene[]): Map<string, string | undefined> {
  const ids = new Map<string, string | undefined>(old.map(({ shape }) => [shape.id, undefined]));
  const [unmatched, free] = [new Set(old), new Set(now)];
  for (const sign of SIGNS) {
    const bySign = (hooks: Set<ParsedGene>) =>
      Map.groupBy([...hooks].filter(sign), (hook) => `${directionOf(hook)} ${sign(hook)}`);
    const candidates = bySign(free);
    for (const [key, hooks] of bySign(unmatched)) {
      const found = candidates.get(key) ?? [];
      if (found.length !== hooks.length) continue;
      for (const [index, hook] of hooks.entries()) {
        const match = found[index] as ParsedGene;
        ids.set(hook.shape.id, match.shape.id);
        unmatched.delete(hook);
        free.delete(match);
      }
    }
  }
  return ids;
}
