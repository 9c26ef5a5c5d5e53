import { Ban, Bot, GitMerge, type LucideIcon, Plus, Wrench } from 'lucide-react';
import type { ReactElement } from 'react';
import type { LlmAgentView } from '../../../../model/dna/llm-genes.ts';
import { type GeneKey, splitGeneKey } from '../../../../model/dna/plan.ts';
import type { MergePreview } from '../../../../model/dna/views.ts';
import { Menu } from '../../../ui/controls/menu.tsx';
import { useDragged, useDrop } from '../genes/drag.ts';
import { change, pickGene } from '../store.ts';
import { agentLabel, findLlmGene, isEdited, literalOf } from './agents.ts';

/** What giving one gene to an agent would do, or why it cannot be done. */
interface Offer {
  /** The gene, as a menu names it. */
  label: string;
  icon: LucideIcon;
  /** What a drop does, in a few words. */
  effect: string;
  refusal: string | null;
  accept(): void;
}

function toolOffer(preview: MergePreview, tool: GeneKey, agent: LlmAgentView): Offer | undefined {
  const option = preview.grafts.find((each) => each.tool === tool && each.onto === agent.key);
  if (!option) return undefined;
  const { strand } = splitGeneKey(tool);
  const name = findLlmGene(preview, tool)?.gene?.name;
  const has = agent.genes.some(({ graftedFrom }) => graftedFrom === tool);
  return {
    label: name ? `${name}, from ${strand}` : `${strand}, whole`,
    icon: name ? Wrench : Bot,
    effect: name ? `Give ${name} to ${agent.name}` : `Let ${agent.name} ask ${strand}, as a tool`,
    refusal: has ? `${agent.name} has it already.` : option.refusal,
    accept: () => change({ type: 'graft', gene: tool, onto: agent.key, value: true }),
  };
}

function promptOffer(preview: MergePreview, prompt: GeneKey, agent: LlmAgentView): Offer | undefined {
  const theirs = findLlmGene(preview, prompt);
  const ours = agent.genes.find(({ key }) => key === agent.key);
  if (theirs?.kind !== 'prompt' || theirs.agent === agent) return undefined;
  const computed = theirs.gene?.parent?.computed ? theirs.agent : ours?.parent?.computed && agent;
  const isEmpty = !literalOf(theirs.gene?.parent);
  const fault = computed
    ? `The code computes ${computed.name}'s prompt, so it has no paragraphs to merge.`
    : isEmpty && `${theirs.agent.name} has no prompt.`;
  // A merge starts from both parents' texts.
  const loss = ours && isEdited(ours) ? ', in place of your edits' : '';
  return {
    label: agentLabel(theirs.agent) + loss,
    icon: GitMerge,
    effect: `Merge ${theirs.agent.name}'s prompt into ${agent.name}'s${loss}`,
    refusal: fault || (ours?.cannotSet ?? null),
    accept() {
      change({ type: 'mergePrompt', gene: agent.key, value: { prompt } });
      pickGene(agent.key);
    },
  };
}

/**
 * Makes an agent's card or node take a dragged tool, parent or prompt. For as long as one is dragged, `verdict` says
 * what a drop would do, or why it cannot work.
 */
export function useGraftTarget(preview: MergePreview, agent: LlmAgentView) {
  const dragged = useDragged('graft');
  const offer =
    dragged === undefined
      ? undefined
      : (toolOffer(preview, dragged, agent) ?? promptOffer(preview, dragged, agent));
  const drop = useDrop(offer && !offer.refusal ? { graft: offer.accept } : {});
  const verdict = offer && (
    <p className="dna-verdict" role="status" data-tone={offer.refusal ? 'danger' : 'success'}>
      {offer.refusal ? <Ban /> : <Plus />}
      <span>{offer.refusal ?? offer.effect}</span>
    </p>
  );
  return { target: { ...drop, 'data-offer': offer && (offer.refusal ? 'refused' : 'open') }, verdict };
}

export const toolOffers = (preview: MergePreview, agent: LlmAgentView): Offer[] =>
  preview.grafts.flatMap(({ tool, onto }) => (onto === agent.key && toolOffer(preview, tool, agent)) || []);

export const promptOffers = (preview: MergePreview, agent: LlmAgentView): Offer[] =>
  preview.strands
    .flatMap(({ llmAgents }) => llmAgents)
    .flatMap(({ key }) => promptOffer(preview, key, agent) ?? []);

/** The same offers as a drag makes, for the keyboard. */
export function OfferMenu({ offers, children }: { offers: Offer[]; children: ReactElement }) {
  const items = offers.map(({ label, icon, refusal, accept }) => ({
    label,
    icon,
    hint: refusal ?? undefined,
    disabled: refusal !== null,
    run: accept,
  }));
  return offers.length > 0 && <Menu items={items}>{children}</Menu>;
}
