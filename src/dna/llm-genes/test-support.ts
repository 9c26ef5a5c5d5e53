import type { PlanChange } from '../../model/dna/plan.ts';
import { fileText, freshStrand, type Genome, sideBySide } from '../genome.ts';
import { listGenes } from '../merge/gene-list.ts';
import type { Merge } from '../merge/merge.ts';

/** An ordinary project, which starts from its first file. */
export function project(name: string, files: Record<string, string>): Genome {
  const [entry = ''] = Object.keys(files);
  const strand = freshStrand(
    { name, entry, files: new Map(Object.entries(files)), start: {} },
    { kind: 'agent', name },
  );
  return { name, strands: [strand], wiring: sideBySide(), leftOut: [] };
}

/** The value of each gene that has one, by its id within its strand. An expression is in angle brackets. */
export function valuesOf(result: Merge): Record<string, unknown> {
  const stated = listGenes(result, {}).filter(({ value, kind }) => value !== null || kind === 'tool');
  return Object.fromEntries(
    stated.map(({ id, value, computed }) => [id.split('/')[1], computed ? `<${value}>` : value]),
  );
}

export const textOf = ({ genome }: Merge, path?: string): string | undefined =>
  genome.strands[0] && fileText(genome.strands[0].files, path ?? genome.strands[0].entry);

export const set = (gene: string, value: string | number): PlanChange => ({ type: 'set', gene, value });
export const drop = (gene: string): PlanChange => ({ type: 'drop', gene, value: true });
export const graft = (gene: string, onto: string): PlanChange => ({ type: 'graft', gene, onto, value: true });
