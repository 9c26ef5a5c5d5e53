import { geneKey, type MergePlan, splitGeneKey } from '../../model/dna/plan.ts';

/** The id by which a parent that answers asks is grafted whole. */
export const WHOLE_STRAND = 'as_tool';

export const isGraftedWhole = (plan: MergePlan, strand: string): boolean =>
  plan.genes[geneKey(strand, WHOLE_STRAND)]?.graftedOnto !== undefined;

/**
 * Whether a strand is part of the result. Unless the plan says, one that only gives tools or paragraphs is not:
 * whoever takes a tool from an agent does not mean to start that agent too.
 */
export function isRunning(plan: MergePlan, strand: string): boolean {
  const isOwn = (key: string) => splitGeneKey(key).strand === strand;
  const genes = Object.entries(plan.genes);
  const [own, others] = [genes.filter(([key]) => isOwn(key)), genes.filter(([key]) => !isOwn(key))];
  if (isGraftedWhole(plan, strand)) return true;
  const { runs, ...choices } = (Object.hasOwn(plan.strands, strand) && plan.strands[strand]) || {};
  if (runs !== undefined) return runs;

  const gives =
    own.some(([, { graftedOnto }]) => graftedOnto) ||
    others.some(([, { mergedWith }]) => mergedWith && isOwn(mergedWith.prompt));
  const isChanged =
    own.some(([, { graftedOnto, dropped }]) => !graftedOnto || dropped) ||
    genes.some(([, { graftedOnto }]) => graftedOnto?.some(isOwn)) ||
    Object.keys(choices).length > 0 ||
    (plan.fuses ?? []).flat().includes(strand);
  return !gives || isChanged;
}
