import { posix } from 'node:path';
import type { LlmAgentView, LlmGeneState, LlmGeneView } from '../../model/dna/llm-genes.ts';
import { type GeneKey, geneKey, type MergePlan } from '../../model/dna/plan.ts';
import type { StrandDna } from '../genome.ts';
import { cannotDrop, cannotSet } from './edit/genes.ts';
import { llmAgentsOf } from './find.ts';
import type { LlmAgent, LlmGene } from './gene.ts';
import type { Expr } from './trace/program.ts';

/** A tool that a plan has given to an agent. */
export interface GraftedTool {
  /** The id that the plan knows it by. A tool of the same name may have been dropped for it. */
  id: string;
  agent: string;
  name: string;
  from: GeneKey;
}

/** One gene before and after a plan. It has at least one of the two. */
export interface GeneChange {
  key: GeneKey;
  before?: LlmGene;
  after?: LlmGene;
  graftedFrom?: GeneKey;
}

export interface AgentChange {
  /** The agent with the plan's edits. */
  agent: LlmAgent;
  key: GeneKey;
  genes: GeneChange[];
}

export interface LlmStrand {
  parent: StrandDna;
  result: StrandDna;
  grafted: GraftedTool[];
}

/** Pairs each gene of the parent with what the plan has made of it. */
export function agentChanges(
  { parent, result, grafted }: LlmStrand,
  plans: MergePlan['genes'],
): AgentChange[] {
  const keyOf = (id: string) => geneKey(result.name, id);
  return llmAgentsOf(result).map((agent) => {
    const free = [...agent.genes];
    const claim = ({ kind, name }: LlmGene) => {
      const index = free.findIndex((each) => each.kind === kind && each.name === name);
      return index === -1 ? undefined : free.splice(index, 1)[0];
    };
    const inherited = (llmAgentsOf(parent).find(({ id }) => id === agent.id)?.genes ?? []).map((before) => {
      const key = keyOf(before.id);
      return { key, before, after: plans[key]?.dropped && !cannotDrop(before) ? undefined : claim(before) };
    });
    const added = free.map((after) => {
      const graft = grafted.find((each) => each.agent === agent.id && each.name === after.name);
      return { key: keyOf(graft?.id ?? after.id), after, graftedFrom: graft?.from };
    });
    return { agent, key: keyOf(`${agent.id}.prompt`), genes: [...inherited, ...added] };
  });
}

const stateOf = ({ value, computed, placeholders }: LlmGene): LlmGeneState => ({
  value,
  computed,
  placeholders,
});

const placeOf = ({ file, node }: Expr) => ({ file: file.path, line: node.line });

export const placeOfLlmGene = ({ slot, expr }: LlmGene): { file: string; line: number } =>
  slot?.type === 'prose' && slot.prose.file ? { file: slot.prose.file, line: 1 } : placeOf(expr);

/** The agents as they were in the strand's origin. There are none while the strand is still as it was there. */
export function ancestorAgents({ entry, files, ancestor }: StrandDna): LlmAgent[] {
  const isUnchanged = [...files].every(
    ([path, content]) => typeof content !== 'string' || ancestor.get(path) === content,
  );
  return isUnchanged ? [] : llmAgentsOf({ entry, files: ancestor });
}

/** An agent's name, with its file where one in another file has that name too. */
function distinctName({ name, site }: LlmAgent, all: LlmAgent[]): string {
  const { path } = site.call.file;
  const others = all
    .filter((other) => other.name === name)
    .map((other) => other.site.call.file.path)
    .filter((each) => each !== path);
  const isAmbiguous = others.some((other) => posix.basename(other) === posix.basename(path));
  return others.length === 0 ? name : `${name} in ${isAmbiguous ? path : posix.basename(path)}`;
}

/** The cards of a strand's LLM agents. */
export function llmAgentViews(strand: LlmStrand, plans: MergePlan['genes']): LlmAgentView[] {
  const { parent, result } = strand;
  const ancestors = ancestorAgents(parent);

  function geneView({ key, before, after, graftedFrom }: GeneChange, agent: LlmAgent): LlmGeneView[] {
    const gene = after ?? before;
    if (!gene) return [];
    const then = ancestors.find(({ id }) => id === agent.id)?.genes;
    const ancestor = then && before && (then.find(({ id }) => id === before.id)?.value ?? null);
    const view: LlmGeneView = {
      ...stateOf(gene),
      key,
      kind: gene.kind,
      name: gene.name,
      status: after ? 'kept' : 'dropped',
      parent: before ? stateOf(before) : null,
      ancestor: ancestor === before?.value ? undefined : ancestor,
      where: placeOfLlmGene(gene),
      cannotSet: cannotSet(before ?? gene),
      cannotDrop: before ? cannotDrop(before) : 'It was added here, so take that choice back.',
      graftedFrom,
      target: gene.target && geneKey(result.name, `${gene.target}.prompt`),
    };
    return [view];
  }

  return agentChanges(strand, plans).map(({ agent, key, genes }) => ({
    key,
    name: distinctName(agent, llmAgentsOf(result)),
    framework: agent.framework.label,
    vendor: agent.vendor ?? null,
    where: placeOf(agent.site.call),
    genes: genes.flatMap((change) => geneView(change, agent)),
    unset: agent.unset
      .map(({ id, kind, name }) => ({ key: geneKey(result.name, id), kind, name }))
      .filter((each) => !genes.some((change) => change.key === each.key)),
  }));
}
