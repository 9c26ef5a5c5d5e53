import { isRecord } from '../../base/json.ts';
import { splitWords } from '../../base/words.ts';
import {
  chainKey,
  type GeneKey,
  type GenePlan,
  MergePlan,
  type PlanChange,
  type StateRenaming,
  type StrandChoices,
  splitGeneKey,
  type TypedEdits,
} from './plan.ts';
import type { Fix, GeneView } from './views.ts';

/** Returns the plan with one more choice made. Equal choices give equal plans, in whatever order they came. */
export function applyPlanChange(plan: MergePlan, change: PlanChange): MergePlan {
  return canonicalPlan({ ...plan, ...changed(plan, change) });
}

/** `answer` is what the user typed, for a fix that asks. */
export function applyFix(plan: MergePlan, { change, ask }: Fix, answer = ask?.initial): MergePlan {
  if (!ask || answer === undefined) return applyPlanChange(plan, change);
  const value = change.type === 'arguments' ? splitWords(answer) : answer;
  return applyPlanChange(plan, { ...change, value } as PlanChange);
}

/** Returns the fuses after joining `strands`, and whatever each was already fused with, into one. */
export function withFused(fuses: string[][], strands: string[]): string[][] {
  const touches = (fuse: string[]) => fuse.some((strand) => strands.includes(strand));
  return [
    ...fuses.filter((fuse) => !touches(fuse)),
    sortedSet([...strands, ...fuses.filter(touches).flat()]),
  ];
}

export function withoutFused(fuses: string[][], strand: string): string[][] {
  return fuses.map((fuse) => fuse.filter((member) => member !== strand)).filter((fuse) => fuse.length > 1);
}

function changed(plan: MergePlan, change: PlanChange): Partial<MergePlan> {
  const gene = (key: string, update: (now: GenePlan) => GenePlan) => ({
    genes: { ...plan.genes, [key]: { ...plan.genes[key], ...update(plan.genes[key] ?? {}) } },
  });
  const strand = (name: string, update: (now: StrandChoices) => StrandChoices) => ({
    strands: { ...plan.strands, [name]: { ...plan.strands[name], ...update(plan.strands[name] ?? {}) } },
  });

  switch (change.type) {
    case 'name':
    case 'sources':
    case 'fuses':
    case 'hearing':
    case 'stdin':
      return { [change.type]: change.value ?? undefined };
    case 'drop':
      return gene(change.gene, () => ({ dropped: change.value || undefined }));
    case 'removeSource':
      return withoutSource(plan, change.value, change.strands);
    case 'inherit':
      return { inherit: put(plan.inherit, change.id, change.value) };
    case 'source':
      return {
        ...gene(change.gene, (now) => ({
          source: change.value ?? undefined,
          options: change.keepOptions ? now.options : undefined,
        })),
        ...strand(splitGeneKey(change.gene).strand, ({ renamings }) => ({
          renamings: renamings && withoutEditsOf(change.gene, renamings),
        })),
      };
    case 'options': {
      const options = change.value ? { ...plan.genes[change.gene]?.options, ...change.value } : undefined;
      // A hook that is given a priority goes where that puts it, whatever place it was moved to before.
      const orders = Object.entries(plan.hookOrder).map(([chain, order]) => [
        chain,
        order.filter((key) => key !== change.gene),
      ]);
      return {
        ...gene(change.gene, () => ({ options })),
        ...(change.value?.priority !== undefined && { hookOrder: Object.fromEntries(orders) }),
      };
    }
    case 'route':
      return gene(change.gene, (now) => ({ options: { ...now.options, route: change.value } }));
    case 'set':
      return gene(change.gene, () => ({ value: change.value ?? undefined, mergedWith: undefined }));
    case 'mergePrompt':
      return gene(change.gene, () => ({ value: undefined, mergedWith: change.value ?? undefined }));
    case 'graft':
      return gene(change.gene, ({ graftedOnto = [] }) => {
        const others = graftedOnto.filter((key) => key !== change.onto);
        return { graftedOnto: nonEmpty(change.value ? including(others, change.onto) : others) };
      });
    case 'runs':
      return strand(change.strand, () => ({ runs: change.value ?? undefined }));
    case 'share':
      return gene(change.gene, () => ({ sharedWith: sortedSet(change.value) }));
    case 'hookOrder':
      return { hookOrder: put(plan.hookOrder, chainKey(change.group, change.direction), change.value) };
    case 'winner':
      return { winners: put(plan.winners, change.clash, change.value) };
    case 'addReceiver':
      return strand(change.strand, (now) => ({ receivers: including(now.receivers, change.value) }));
    case 'renameState': {
      const { state, value, ticks, join } = change;
      return withRenaming(plan, change.strand, { names: { [state]: value }, ticks, join });
    }
    case 'bind':
      return strand(change.strand, (now) => ({ bindings: put(now.bindings, change.name, change.value) }));
    case 'addTrigger':
      return strand(change.strand, (now) => ({ triggers: including(now.triggers, change.value) }));
    case 'addRequirement':
      return strand(change.strand, (now) => ({ requirements: including(now.requirements, change.value) }));
    case 'moveSecret':
      return strand(change.strand, (now) => ({ secrets: put(now.secrets, change.secret, change.value) }));
    case 'arguments':
      return strand(change.strand, () => ({ arguments: change.value ?? undefined }));
    case 'accept': {
      const others = plan.accepted.filter((id) => id !== change.finding);
      return { accepted: change.value ? including(others, change.finding) : others };
    }
  }
}

/** Adds a renaming to a strand, and moves what has been typed into the strand so far in front of it. */
export function withRenaming(plan: MergePlan, strand: string, renaming: StateRenaming): MergePlan {
  const { receivers, bindings, renamings = [], ...rest } = plan.strands[strand] ?? {};
  const genes = { ...plan.genes };
  const typed: TypedEdits['genes'] = {};
  for (const [key, { source, options, ...others }] of Object.entries(plan.genes)) {
    if (splitGeneKey(key).strand !== strand) continue;
    typed[key] = { source, options };
    genes[key] = others;
  }
  const before = { genes: typed, receivers, bindings };
  return {
    ...plan,
    genes,
    strands: { ...plan.strands, [strand]: { ...rest, renamings: [...renamings, { ...renaming, before }] } },
  };
}

/** Forgets a gene's earlier edits, and the ticks that were made on the text that they gave. */
function withoutEditsOf(gene: GeneKey, renamings: StateRenaming[]): StateRenaming[] {
  const first = renamings.findIndex(({ before }) => before?.genes?.[gene]);
  return renamings.map((renaming, index) => {
    if (first === -1 || index < first) return renaming;
    const { before, ticks = {} } = renaming;
    return {
      ...renaming,
      before: { ...before, genes: put(before?.genes, gene, null) },
      ticks: filtered(ticks, (id) => !id.startsWith(`${gene}@`)),
    };
  });
}

/** Removes a source with the choices about its strands, which a strand that takes their names must not inherit. */
function withoutSource(
  plan: MergePlan,
  removed: string,
  strands: { name: string; source: string }[],
): Partial<MergePlan> {
  const staying = strands.filter(({ source }) => source !== removed);
  const stays = (name: string) => staying.some((strand) => strand.name === name);
  const names = [...Map.groupBy(staying, ({ source }) => source)].map(([source, own]) => [
    source,
    own.map(({ name }) => name),
  ]);
  const geneStays = (key: GeneKey) => stays(splitGeneKey(key).strand);
  const genes = Object.entries(filtered(plan.genes, geneStays));
  return {
    sources: plan.sources.filter((id) => id !== removed),
    strandNames: Object.fromEntries(names),
    strands: filtered(plan.strands, stays),
    genes: Object.fromEntries(
      genes.map(([key, gene]) => [
        key,
        {
          ...gene,
          sharedWith: gene.sharedWith?.filter(stays),
          graftedOnto: nonEmpty(gene.graftedOnto?.filter(geneStays)),
          mergedWith: gene.mergedWith && geneStays(gene.mergedWith.prompt) ? gene.mergedWith : undefined,
        },
      ]),
    ),
    fuses: plan.fuses?.map((fuse) => fuse.filter(stays)),
  };
}

function filtered<Value>(
  record: Record<string, Value>,
  keeps: (key: string) => boolean,
): Record<string, Value> {
  return Object.fromEntries(Object.entries(record).filter(([key]) => keeps(key)));
}

function put<Value>(record: Record<string, Value> = {}, key: string, value: Value | null) {
  const { [key]: _replaced, ...rest } = record;
  return value === null ? rest : { ...rest, [key]: value };
}

export const sortedSet = (items: string[]): string[] => [...new Set(items)].sort();
const nonEmpty = (items: string[] = []) => (items.length > 0 ? items : undefined);
const including = (items: string[] = [], item: string) => sortedSet([...items, item]);

/** Sorts keys and sets, and removes choices that say nothing. */
export function canonicalPlan(plan: MergePlan): MergePlan {
  const fuses = plan.fuses?.map(sortedSet).filter((fuse) => fuse.length > 1);
  return MergePlan.parse(pruned({ ...plan, fuses: fuses?.sort() }));
}

function pruned(record: Record<string, unknown>): Record<string, unknown> {
  const entries = Object.keys(record)
    .sort()
    .map((key) => [key, prunedValue(record[key])] as const);
  const saysNothing = (value: unknown) =>
    value === undefined || (isRecord(value) && Object.keys(value).length === 0);
  return Object.fromEntries(entries.filter(([, value]) => !saysNothing(value)));
}

function prunedValue(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(prunedValue);
  return isRecord(value) ? pruned(value) : value;
}

/**
 * The changes that give a gene new text, or with null its parent's. The new text replaces that of every gene in
 * the same text, so their earlier edits must go.
 */
export function retypings(
  { key, inSameText }: Pick<GeneView, 'key' | 'inSameText'>,
  value: string | null,
  keepOptions?: boolean,
): PlanChange[] {
  return [
    { type: 'source', gene: key, value, keepOptions },
    ...inSameText.map((gene) => ({ type: 'source', gene, value: null }) as const),
  ];
}
