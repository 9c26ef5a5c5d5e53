import type { ArrowStyle, GeneShape, StrandShape, TriggerTree } from '../../model/agents/shape.ts';
import { chainKey, Direction, type GeneKey, geneKey, KEEP_ALL } from '../../model/dna/plan.ts';
import { comparePriorities } from '../../protocol/flow.ts';
import type { Wiring } from '../genome.ts';
import { routeKey } from '../read/routes.ts';

/** A strand, parsed or running. One set of rules joins both, so a preview shows what will run. */
export interface StrandGenes<Gene extends { shape: GeneShape }> extends Omit<StrandShape, 'genes'> {
  genes: Gene[];
}

export interface Placed<Gene> {
  key: GeneKey;
  /** The strand that it belongs to. */
  strand: string;
  gene: Gene;
  /** The gene's shape within its group: its id is unique there, and a hook's priority gives its place in the chain. */
  shape: GeneShape;
}

export interface Clash {
  id: string;
  kind: 'route' | 'hook' | 'state' | 'style';
  /** The route, the priority or the arrow that the strands share. */
  subject: string;
  strands: string[];
  genes: GeneKey[];
  /** A strand, or `KEEP_ALL`. */
  winner: string;
  /** Whether the wiring picked the winner. */
  chosen: boolean;
}

/** One pipeline of the result: a strand by itself, or a fuse. */
export interface Group<Gene> extends Omit<StrandShape, 'genes'> {
  strands: string[];
  genes: Placed<Gene>[];
  hooks: Record<Direction, GeneKey[]>;
  clashes: Clash[];
}

/** Joins strands as `wiring` says. Wiring that names what is not there is ignored. */
export function composeStrands<Gene extends { shape: GeneShape }>(
  parts: StrandGenes<Gene>[],
  wiring: Wiring,
): Group<Gene>[] {
  const sets = Map.groupBy(parts, ({ name }) => wiring.fuses.find((fuse) => fuse.includes(name)) ?? name);
  const groups = [...sets.values()].map((members) => fuse(members, wiring));
  const all = groups.flatMap((group) => group.genes);
  return groups.map((group) => {
    const shared = all.filter(
      ({ key, strand, shape }) =>
        shape.kind === 'hook' &&
        !group.strands.includes(strand) &&
        wiring.shared_hooks[key]?.some((name) => group.strands.includes(name)),
    );
    const guests = shared.map((hook) => ({ ...hook, shape: { ...hook.shape, id: hook.key } }));
    return chained({ ...group, genes: [...group.genes, ...guests] }, wiring);
  });
}

export function groupShape({ name, language, flow, styles, triggers, genes }: Group<unknown>): StrandShape {
  return { name, language, flow, styles, triggers, genes: genes.map(({ shape }) => shape) };
}

function fuse<Gene extends { shape: GeneShape }>(
  members: StrandGenes<Gene>[],
  { winners }: Wiring,
): Group<Gene> {
  const strands = members.map(({ name }) => name);
  const name = strands.join('+');
  const clashes: Clash[] = [];

  /** Records a clash if there are several contenders, and gives the one that wins. */
  function settle(
    kind: Clash['kind'],
    subject: string,
    contenders: string[],
    genes: GeneKey[],
  ): string | undefined {
    const rivals = [...new Set(contenders)];
    if (rivals.length < 2) return rivals[0];
    const id = `${kind}_clash:${name}:${subject}`;
    const options = kind === 'route' || kind === 'hook' ? [...rivals, KEEP_ALL] : rivals;
    const choice = options.find((option) => option === winners[id]);
    // When two styles share an arrow, the parser tries the first.
    const winner = choice ?? rivals.at(kind === 'style' ? 0 : -1) ?? '';
    clashes.push({ id, kind, subject, strands: rivals, genes, winner, chosen: choice !== undefined });
    return winner;
  }

  const owned = members.flatMap((member) => member.styles.map((style) => ({ strand: member.name, style })));
  const styles = [...Map.groupBy(owned, ({ style }) => style.stem.repeat(2) + style.tip)].flatMap(
    ([arrow, rivals]) => {
      if (distinct(rivals.map(({ style }) => style)).length === 1) return rivals;
      const winner = settle(
        'style',
        arrow,
        rivals.map(({ strand }) => strand),
        [],
      );
      return rivals.toSorted((a, b) => Number(b.strand === winner) - Number(a.strand === winner));
    },
  );
  const flow = {
    flow: members.some((member) => member.flow),
    styles: distinct(styles.map(({ style }) => style)),
  };

  const placed = members.flatMap((member) =>
    member.genes.map((gene): Placed<Gene> => {
      const key = geneKey(member.name, gene.shape.id);
      return {
        key,
        strand: member.name,
        gene,
        shape: members.length > 1 ? { ...gene.shape, id: key } : gene.shape,
      };
    }),
  );
  const slots = Map.groupBy(placed, ({ key, shape }) => {
    if (shape.kind === 'sender' || shape.kind === 'answer') return `${shape.kind} ${key}`;
    if (shape.kind === 'receiver') return `route ${routeKey(shape.route, flow)}`;
    return shape.kind === 'hook'
      ? `hook ${shape.direction} (${shape.priority.join(', ')})`
      : 'state handlers';
  });
  const kept = [...slots].flatMap(([slot, rivals]) => {
    const kind = (['route', 'hook', 'state'] as const).find((each) => slot.startsWith(each));
    if (!kind) return rivals;
    const winner = settle(
      kind,
      slot.slice(kind.length + 1),
      rivals.map(({ strand }) => strand),
      rivals.map(({ key }) => key),
    );
    const won = rivals.filter(({ strand }) => winner === KEEP_ALL || strand === winner);
    if (kind === 'hook') return won;
    if (kind === 'route') return lastOfEach(won, ({ strand }) => strand);
    // A winner that has only one of the two state handlers leaves the other in place.
    return lastOfEach([...rivals, ...won], ({ shape }) => shape.kind);
  });

  const isKept = new Set(kept);

  return {
    name,
    language: members[0]?.language ?? 'typescript',
    ...flow,
    triggers: members.reduce<TriggerTree | null>(
      (tree, member) => joinedTriggers(tree, member.triggers),
      null,
    ),
    strands,
    // A receiver that replaces another takes its place in the order.
    genes: members.length > 1 ? kept : placed.filter((gene) => isKept.has(gene)),
    hooks: { receive: [], send: [] },
    clashes,
  };
}

const lastOfEach = <Item>(items: Item[], key: (item: Item) => string): Item[] => [
  ...new Map(items.map((item) => [key(item), item])).values(),
];

const distinct = (styles: ArrowStyle[]) =>
  lastOfEach(styles, ({ stem, brackets, separator, tip }) =>
    JSON.stringify([stem, brackets, separator, tip]),
  );

function joinedTriggers(tree: TriggerTree | null, added: TriggerTree | null): TriggerTree | null {
  if (!tree || !added) return tree ?? added;
  const known = new Map(Object.entries(tree));
  for (const [name, children] of Object.entries(added))
    known.set(name, joinedTriggers(known.get(name) ?? null, children));
  return Object.fromEntries(known);
}

/** Orders each chain of hooks. Those that a chosen order does not mention keep the places of their priorities. */
function chained<Gene>(group: Group<Gene>, wiring: Wiring): Group<Gene> {
  let { genes } = group;
  const hooks = { ...group.hooks };
  for (const direction of Direction.options) {
    const natural = group.genes
      .flatMap(({ key, shape }) =>
        shape.kind === 'hook' && shape.direction === direction ? [{ key, ...shape }] : [],
      )
      .sort((a, b) => comparePriorities(a.priority, b.priority))
      .map(({ key }) => key);
    const wanted = [...new Set(wiring.hook_order[chainKey(group.name, direction)])].filter((key) =>
      natural.includes(key),
    );
    const queue = [...wanted];
    const order = natural.map((key) => (wanted.includes(key) && queue.shift()) || key);
    hooks[direction] = order;
    if (order.every((key, index) => key === natural[index])) continue;
    genes = genes.map((gene) =>
      gene.shape.kind === 'hook' && order.includes(gene.key)
        ? { ...gene, shape: { ...gene.shape, priority: [order.indexOf(gene.key)] } }
        : gene,
    );
  }
  return { ...group, genes, hooks };
}
