import type { GraftOption } from '../../../model/dna/llm-genes.ts';
import { geneKey } from '../../../model/dna/plan.ts';
import type { StrandDna } from '../../genome.ts';
import { WHOLE_STRAND } from '../../merge/donors.ts';
import { llmAgentsOf } from '../find.ts';
import { answersAsks, graftRefusal, wholeRefusal } from './refusals.ts';

/** For every tool of the parents, and every parent that answers asks, whether each other agent can take it. */
export function graftOptions(parents: StrandDna[]): GraftOption[] {
  const agents = parents.flatMap((strand) =>
    llmAgentsOf(strand).map((agent) => ({ strand, agent, key: geneKey(strand.name, `${agent.id}.prompt`) })),
  );
  const tools = agents.flatMap(({ strand, agent, key }) =>
    agent.genes
      .filter(({ kind }) => kind === 'tool')
      .flatMap((gene) =>
        agents
          .filter((other) => other.key !== key)
          .map((onto) => ({
            tool: geneKey(strand.name, gene.id),
            onto: onto.key,
            refusal: graftRefusal(strand, { agent, gene }, onto.agent) ?? null,
          })),
      ),
  );
  const wholes = (agents.length > 0 ? parents.filter(answersAsks) : []).flatMap((donor) =>
    agents
      .filter(({ strand }) => strand !== donor)
      .map((onto) => ({
        tool: geneKey(donor.name, WHOLE_STRAND),
        onto: onto.key,
        refusal: wholeRefusal(onto.agent) ?? null,
      })),
  );
  return [...tools, ...wholes];
}
