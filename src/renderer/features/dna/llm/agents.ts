import {
  Bot,
  Cpu,
  Forward,
  type LucideIcon,
  MessageSquareText,
  Shield,
  SlidersHorizontal,
  Wrench,
} from 'lucide-react';
import type {
  LlmAgentView,
  LlmGeneKind,
  LlmGeneState,
  LlmGeneView,
} from '../../../../model/dna/llm-genes.ts';
import { type GeneKey, type GeneValue, splitGeneKey } from '../../../../model/dna/plan.ts';
import type { MergePreview, StrandView } from '../../../../model/dna/views.ts';
import { change, useEditor } from '../store.ts';

const kindIcons: Record<LlmGeneKind, LucideIcon> = {
  prompt: MessageSquareText,
  model: Cpu,
  provider: Cpu,
  sampling: SlidersHorizontal,
  tool: Wrench,
  ward: Shield,
  handoff: Forward,
};

export const iconOf = ({ kind, target }: Pick<LlmGeneView, 'kind' | 'target'>): LucideIcon =>
  kind === 'tool' && target ? Bot : kindIcons[kind];

/** Where a key leads. `gene` is missing for a setting that the source leaves out. */
export interface FoundLlmGene {
  strand: StrandView;
  agent: LlmAgentView;
  kind: LlmGeneKind;
  gene?: LlmGeneView;
}

export function findLlmGene({ strands }: MergePreview, key: GeneKey): FoundLlmGene | undefined {
  for (const strand of strands) {
    for (const agent of strand.llmAgents) {
      const gene = agent.genes.find((each) => each.key === key);
      const kind = (gene ?? agent.unset.find((each) => each.key === key))?.kind;
      if (kind) return { strand, agent, kind, gene };
    }
  }
  return undefined;
}

export const genesOf = ({ genes }: LlmAgentView, ...kinds: LlmGeneKind[]): LlmGeneView[] =>
  genes.filter(({ kind }) => kinds.includes(kind));

/** The key that sets an agent's model, its provider or a first ward, whether or not the source has one yet. */
export const keyOf = ({ genes, unset }: LlmAgentView, kind: LlmGeneKind): GeneKey | undefined =>
  [...genes, ...unset].find((each) => each.kind === kind)?.key;

export const isEdited = ({ parent, value }: LlmGeneView): boolean =>
  parent !== null && parent.value !== value;

/** The value that the source spells out, if it does. */
export const literalOf = (state: LlmGeneState | null | undefined): string | undefined =>
  state && !state.computed && state.value !== null ? String(state.value) : undefined;

/** An agent may have further prompts, such as a constant that its first one holds. Each id ends in a label. */
export const promptLabel = ({ key }: LlmGeneView): string => key.split('.prompt.')[1] ?? 'Prompt';

/** Names an agent among all those of a merge. */
export function agentLabel({ key, name }: LlmAgentView): string {
  const { strand } = splitGeneKey(key);
  return strand.toLowerCase() === name.toLowerCase() ? strand : `${name} (${strand})`;
}

/** A gene's value with the latest choice, which the preview may not show yet. */
export function useValue(key: GeneKey, gene: LlmGeneView | undefined): GeneValue | null {
  const chosen = useEditor(({ plan }) => plan?.genes[key]);
  if (chosen?.value !== undefined) return chosen.value;
  const isParents = gene?.parent && !chosen?.mergedWith;
  return (isParents ? gene.parent : gene)?.value ?? null;
}

/** The change that sets a gene. Giving it its parent's value again is no edit. */
export function setting(key: GeneKey, gene: LlmGeneView | undefined, value: GeneValue | null) {
  const isParents = gene?.parent && !gene.parent.computed && value === (gene.parent.value ?? '');
  return { type: 'set', gene: key, value: isParents ? null : value } as const;
}

/** Takes a tool or a hand-off out of the result, or puts it back. */
export function setLeftOut(agent: LlmAgentView, { key, graftedFrom }: LlmGeneView, value: boolean): void {
  if (graftedFrom) change({ type: 'graft', gene: graftedFrom, onto: agent.key, value: !value });
  else change({ type: 'drop', gene: key, value });
}
