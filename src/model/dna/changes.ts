import { isRecord } from '../../base/json.ts';
import { splitWords } from '../../base/words.ts';
import { chainKey, type GenePlan, MergePlan, type PlanChange, type StrandPlan } from './plan.ts';
import type { Fix } from './views.ts';

/** Returns the plan with one more choice made. Equal choices give equal plans, in whatever order they came. */
export function applyChange(plan: MergePlan, change: PlanChange): MergePlan {
  return canonicalPlan({ ...plan, ...changed(plan, change) });
}

/** `answer` is what the user typed, for a fix that asks. */
export function applyFix(plan: MergePlan, { change, ask }: Fix, answer = ask?.initial): MergePlan {
  if (!ask || answer === undefined) return applyChange(plan, change);
  const value = change.type === 'arguments' ? splitWords(answer) : answer;
  return applyChange(plan, { ...change, value } as PlanChange);
}

/** The fuses once `strands`, and whatever each was already fused with, are one. */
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
  const strand = (name: string, update: (now: StrandPlan) => StrandPlan) => ({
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
    case 'source':
      // The text that the user edited already shows the options chosen so far.
      return gene(change.gene, () => ({ source: change.value ?? undefined, options: undefined }));
    case 'options':
      return gene(change.gene, (now) => ({
        options: change.value ? { ...now.options, ...change.value } : undefined,
      }));
    case 'route':
      return gene(change.gene, (now) => ({ options: { ...now.options, route: change.value } }));
    case 'share':
      return gene(change.gene, () => ({ sharedWith: sortedSet(change.value) }));
    case 'hookOrder':
      return { hookOrder: put(plan.hookOrder, chainKey(change.group, change.direction), change.value) };
    case 'winner':
      return { winners: put(plan.winners, change.clash, change.value) };
    case 'addReceiver':
      return strand(change.strand, (now) => ({ receivers: including(now.receivers, change.value) }));
    case 'renameState':
      return strand(change.strand, (now) => ({
        renamedStates: renamed(now.renamedStates ?? {}, change.state, change.value),
      }));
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

function renamed(renames: Record<string, string>, shown: string, next: string): Record<string, string> {
  const earlier = Object.entries(renames).map(([from, to]) => [from, to === shown ? next : to] as const);
  // The shown name is mapped too, since a gene edited after the first renaming spells it out.
  return Object.fromEntries([[shown, next] as const, ...earlier].filter(([from, to]) => from !== to));
}

function put<Value>(record: Record<string, Value> = {}, key: string, value: Value | null) {
  const { [key]: _replaced, ...rest } = record;
  return value === null ? rest : { ...rest, [key]: value };
}

export const sortedSet = (items: string[]): string[] => [...new Set(items)].sort();
const including = (items: string[] = [], item: string) => sortedSet([...items, item]);

/** Sorts keys and sets, and removes choices that say nothing. */
export function canonicalPlan(plan: MergePlan): MergePlan {
  const fuses = plan.fuses?.map(sortedSet).filter((fuse) => fuse.length > 1);
  return MergePlan.parse(pruned({ ...plan, fuses: fuses?.sort() }));
}

function pruned(record: Record<string, unknown>): Record<string, unknown> {
  const entries = Object.keys(record)
    .sort()
    .map((key) => [key, isRecord(record[key]) ? pruned(record[key]) : record[key]] as const);
  const saysNothing = (value: unknown) =>
    value === undefined || (isRecord(value) && Object.keys(value).length === 0);
  return Object.fromEntries(entries.filter(([, value]) => !saysNothing(value)));
}
