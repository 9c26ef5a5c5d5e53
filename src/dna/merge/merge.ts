import { isDeepStrictEqual } from 'node:util';
import { ConclaveError } from '../../base/errors.ts';
import { canonicalPlan, withFused } from '../../model/dna/changes.ts';
import {
  chainKey,
  Direction,
  type GeneKey,
  geneKey,
  type MergePlan,
  newPlan,
  splitGeneKey,
} from '../../model/dna/plan.ts';
import type { LeftOut } from '../../model/dna/views.ts';
import { type EditedStrand, editStrand } from '../edit/strand.ts';
import {
  type Genome,
  processSettings,
  type StrandDna,
  sideBySide,
  sortedByKey,
  toStrandName,
  uniqueNames,
  type Wiring,
} from '../genome.ts';
import type { ParsedGene } from '../read/analyse.ts';
import { composeStrands, type Group } from './compose.ts';
import { isGraftedWhole, isRunning } from './donors.ts';

export interface MergedStrand extends EditedStrand {
  name: string;
  /** The index of the source that it came in. */
  source: number;
  /** What it is called in that source. */
  nameInSource: string;
  readsStdin: boolean;
}

/** A gene of the result, under its id in the plan. */
export interface PlannedGene {
  shape: ParsedGene['shape'];
  parsed: ParsedGene;
  owner: MergedStrand;
}

export interface Merge {
  plan: MergePlan;
  strands: MergedStrand[];
  /** The strands that only give tools or paragraphs, and are no part of the result. */
  donors: MergedStrand[];
  groups: Group<PlannedGene>[];
  /** With genes under their ids in the plan. */
  wiring: Wiring;
  /** The result, with only the choices that have an effect. */
  genome: Genome;
}

/** Carries out a plan. It is a pure function: nothing is run or written, and the sources are not changed. */
export function merge(given: MergePlan, sources: Genome[]): Merge {
  const plan = canonicalPlan(given);
  const pool = pooled(
    sources,
    plan.sources.map((id) => plan.strandNames?.[id]),
  );
  const parents = pool.strands.map(({ strand }) => strand);
  const all = pool.strands.map(({ source, strand, nameInSource }): MergedStrand => {
    const { name } = strand;
    const choices = Object.hasOwn(plan.strands, name) ? plan.strands[name] : undefined;
    const edited = editStrand(strand, choices ?? {}, plan.genes, parents);
    const readsStdin = edited.analysis.code.some(({ module }) => module.readsStdin);
    return { ...edited, name, source, nameInSource, readsStdin };
  });
  // The first strand that answers asks does so for the whole agent, so one that is only a tool goes last.
  const rank = ({ name }: MergedStrand) => Number(isGraftedWhole(plan, name));
  const strands = all.filter(({ name }) => isRunning(plan, name)).sort((a, b) => rank(a) - rank(b));
  const donors = all.filter((strand) => !strands.includes(strand));

  const wiring = planned(pool.wiring, plan, strands);
  const parts = strands.map((owner) => ({ ...owner.analysis.shape, genes: plannedGenes(owner) }));
  const groups = composeStrands(parts, wiring);
  const natural = composeStrands(parts, { ...wiring, hook_order: {} });
  const genome = {
    name: plan.name,
    strands: strands.map(({ analysis }) => analysis.source),
    wiring: inEffect(wiring, groups, natural),
    config: strands.map(({ source }) => sources[source]?.config).find((config) => config !== undefined),
    leftOut: [
      ...pool.leftOut.filter(({ strand }) => !donors.some(({ name }) => name === strand)),
      ...overruledSettings(strands.map(({ analysis }) => analysis.source)),
    ],
  };
  return { plan, strands, donors, groups, wiring, genome };
}

export interface MergeChoices {
  name?: string;
  /** Makes all the strands one flow with one state. The last source wins each clash. */
  fuse?: boolean;
  /** False keeps strands that run side by side from hearing each other. */
  hearing?: boolean;
}

/** A merge with no choices made about single genes. `adjust` may add some, knowing the strands' names. */
export function mergeWith(
  sources: Genome[],
  { name = sources.map((source) => source.name).join('+'), fuse, hearing }: MergeChoices,
  adjust: (strands: StrandDna[]) => Partial<MergePlan> = () => ({}),
): Merge {
  const strands = pooled(sources).strands.map(({ strand }) => strand);
  const fuses = fuse ? [strands.map((strand) => strand.name)] : undefined;
  return merge(
    { ...newPlan(name), fuses, hearing: hearing === false ? false : undefined, ...adjust(strands) },
    sources,
  );
}

export function requireStrands({ strands }: Merge): void {
  if (strands.length === 0)
    throw new ConclaveError('no_sources', 'There is nothing to merge.', {
      hint: 'Add an agent or a DNA file.',
    });
}

/** The settings that a strand had alone, but that an earlier strand decides for the merged agent. */
function overruledSettings(strands: StrandDna[]): LeftOut[] {
  const used: Record<string, unknown> = processSettings(strands);
  return strands.flatMap(({ name, settings = {} }) =>
    Object.entries(settings)
      .filter(([key, value]) => !isDeepStrictEqual(value, used[key]))
      .map(([key]) => ({
        strand: name,
        path: 'agent.json',
        reason: `An agent has one "${key}" setting, and an earlier parent's is used.`,
      })),
  );
}

function plannedGenes(owner: MergedStrand): PlannedGene[] {
  const ids = new Map([...owner.genes].map(([id, gene]) => [gene, id]));
  return owner.analysis.genes.map((parsed) => ({
    shape: { ...parsed.shape, id: ids.get(parsed) ?? parsed.shape.id },
    parsed,
    owner,
  }));
}

/** The sources' strands under unique names, with the wiring that each source brings. `fixed` has names to keep. */
function pooled(sources: Genome[], fixed: (string[] | undefined)[] = []) {
  const unique = uniqueNames();
  const kept = fixed.map((names) => names?.map((name) => unique(toStrandName(name))));
  const strands: { source: number; strand: StrandDna; nameInSource: string }[] = [];
  const wiring = sideBySide();
  const leftOut: Genome['leftOut'] = [];
  for (const [source, genome] of sources.entries()) {
    const names = new Map(genome.strands.map(({ name }, at) => [name, kept[source]?.[at] ?? unique(name)]));
    const strand = (name: string) => names.get(name) ?? name;
    const gene = (key: GeneKey) => geneKey(strand(splitGeneKey(key).strand), splitGeneKey(key).id);
    /** Renames the group at `index` among the colon-separated parts of a key. */
    const inGroup = (key: string, index: number) =>
      key
        .split(':')
        .map((part, at) => (at === index ? part.split('+').map(strand).join('+') : part))
        .join(':');
    const own = genome.wiring;

    strands.push(
      ...genome.strands.map((each) => ({
        source,
        strand: { ...each, name: strand(each.name) },
        nameInSource: each.name,
      })),
    );
    leftOut.push(...genome.leftOut.map((each) => ({ ...each, strand: strand(each.strand) })));
    wiring.fuses.push(...own.fuses.map((fuse) => fuse.map(strand)));
    for (const [id, winner] of Object.entries(own.winners)) wiring.winners[inGroup(id, 1)] = strand(winner);
    for (const [key, to] of Object.entries(own.shared_hooks)) wiring.shared_hooks[gene(key)] = to.map(strand);
    for (const [key, order] of Object.entries(own.hook_order))
      wiring.hook_order[inGroup(key, 0)] = order.map(gene);
    wiring.hearing &&= own.hearing;
    wiring.stdin ??= own.stdin && strand(own.stdin);
  }
  return { strands, wiring, leftOut };
}

function planned(inherited: Wiring, plan: MergePlan, strands: MergedStrand[]): Wiring {
  const exists = (name: string | null | undefined) => strands.some((strand) => strand.name === name);
  const shares = Object.entries(plan.genes).flatMap(([key, { sharedWith }]) =>
    sharedWith ? [[key, sharedWith]] : [],
  );
  const reader = strands.find(({ readsStdin }) => readsStdin)?.name;
  // A hook that is given a priority goes where that puts it, whatever place an earlier merge moved it to.
  const prioritised = strands.flatMap(({ name, cards }) =>
    [...cards].filter(([, card]) => card.changed.has('priority')).map(([id]) => geneKey(name, id)),
  );
  const orders = Object.entries(inherited.hook_order).map(([chain, order]) => [
    chain,
    order.filter((key) => !prioritised.includes(key)),
  ]);
  return {
    fuses: (plan.fuses ?? inherited.fuses)
      .map((fuse) => fuse.filter(exists))
      .reduce(withFused, [])
      .filter((fuse) => fuse.length > 1)
      .sort(),
    winners: { ...inherited.winners, ...plan.winners },
    shared_hooks: { ...inherited.shared_hooks, ...Object.fromEntries(shares) },
    hook_order: { ...Object.fromEntries(orders), ...plan.hookOrder },
    hearing: plan.hearing ?? inherited.hearing,
    stdin: [plan.stdin, inherited.stdin, reader].find(exists) ?? null,
  };
}

/** The wiring to store. Genes have the ids that their edited source gives, and choices with no effect are removed. */
function inEffect(wiring: Wiring, groups: Group<PlannedGene>[], natural: Group<PlannedGene>[]): Wiring {
  const placed = groups.flatMap(({ genes }) => genes);
  const keys = new Map(placed.map(({ key, strand, gene }) => [key, geneKey(strand, gene.parsed.shape.id)]));
  const stored = (key: GeneKey) => keys.get(key) ?? key;
  const record = <Value>(pairs: [string, Value][]) => Object.fromEntries(sortedByKey(pairs));

  const shared = Object.keys(wiring.shared_hooks).filter((key) => keys.has(key));
  const shares = shared.flatMap((key): [string, string[]][] => {
    const owner = splitGeneKey(key).strand;
    const hosts = groups.filter(
      (group) => !group.strands.includes(owner) && group.genes.some((gene) => gene.key === key),
    );
    const names = hosts
      .flatMap(({ strands }) => strands)
      .filter((name) => wiring.shared_hooks[key]?.includes(name));
    return names.length > 0 ? [[stored(key), names.sort()]] : [];
  });
  const orders = groups.flatMap(({ name, hooks }, index) =>
    Direction.options
      .filter((direction) => hooks[direction].join() !== natural[index]?.hooks[direction].join())
      .map((direction): [string, string[]] => [chainKey(name, direction), hooks[direction].map(stored)]),
  );
  const chosen = groups.flatMap(({ clashes }) => clashes).filter((clash) => clash.chosen);
  return {
    fuses: wiring.fuses,
    winners: record(chosen.map(({ id, winner }) => [id, winner])),
    shared_hooks: record(shares),
    hook_order: record(orders),
    hearing: wiring.hearing,
    stdin: wiring.stdin,
  };
}
