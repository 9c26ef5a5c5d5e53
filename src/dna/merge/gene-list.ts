import { type GeneKey, type GeneValue, geneKey } from '../../model/dna/plan.ts';
import { answersAsks } from '../llm-genes/graft/refusals.ts';
import { llmAgentViews } from '../llm-genes/views.ts';
import { WHOLE_STRAND } from './donors.ts';
import type { Merge } from './merge.ts';

/** A gene of any kind, as the command line lists it. */
export interface ListedGene {
  id: GeneKey;
  /** A handler's kind, an LLM gene's, or `agent` for a parent that can be grafted whole. */
  kind: string;
  name: string;
  /** A handler's is its source. */
  value: GeneValue | null;
  /** For a gene of an LLM agent, that agent's name. */
  agent?: string;
  /** It is true when `value` is an expression. */
  computed?: boolean;
  placeholders?: string[];
  where?: { file?: string; line?: number };
}

/** The genes of a merge's result. With `unset`, the settings that its LLM agents could have are listed too. */
export function listGenes({ strands, plan }: Merge, { unset }: { unset?: boolean }): ListedGene[] {
  return strands.flatMap(({ name: strand, llm, cards }): ListedGene[] => [
    ...llmAgentViews(llm, plan.genes).flatMap(({ name: agent, genes, unset: settings }) => [
      ...genes
        .filter(({ status }) => status === 'kept')
        .map(({ key: id, kind, name, value, computed, placeholders, where }) => ({
          id,
          kind,
          name,
          value,
          agent,
          computed,
          placeholders,
          where,
        })),
      ...(unset ? settings : []).map(({ key: id, kind, name }) => ({ id, kind, name, value: null, agent })),
    ]),
    ...[...cards]
      .map(([id, { shape, source }]) => ({
        id: geneKey(strand, id),
        kind: shape.kind,
        name: shape.name,
        value: source,
        where: shape.source,
      }))
      .filter(({ id }) => !plan.genes[id]?.dropped),
    ...(answersAsks(llm.result)
      ? [{ id: geneKey(strand, WHOLE_STRAND), kind: 'agent', name: strand, value: strand }]
      : []),
  ]);
}
