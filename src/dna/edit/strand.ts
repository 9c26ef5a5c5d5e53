import type { GeneShape } from '../../model/agents/shape.ts';
import type { GenePlan, StrandPlan } from '../../model/dna/plan.ts';
import { type StrandSource, sortedByKey } from '../genome.ts';
import { type Analysis, geneText, type ParsedGene } from '../read/analyse.ts';
import { withRequirements } from '../requirements.ts';
import { findSecrets, secretEdits, withoutMoved } from '../secrets.ts';
import { dropEdits, receiverEdits, sourceEdits } from './genes.ts';
import { addTrigger, bindingEdits } from './names.ts';
import { optionEdits } from './options.ts';
import { renameEdits } from './states.ts';
import { StrandEditor } from './strand-editor.ts';
import type { TextEdit } from './text.ts';

export interface GeneState {
  shape: GeneShape;
  source: string;
}

export interface EditedStrand {
  /** The result, with every choice applied to its files. */
  analysis: Analysis;
  /** Every gene by its id in the plan, the dropped ones too. `parent` is null for one that the plan adds. */
  cards: Map<string, GeneState & { parent: GeneState | null }>;
  /** The genes of the result, by their ids in the plan. */
  genes: Map<string, ParsedGene>;
}

const stateOf = (gene: ParsedGene): GeneState => ({ shape: gene.shape, source: geneText(gene) });
const entries = (record: Record<string, string> = {}) => new Map(sortedByKey(Object.entries(record)));

/** Applies a plan to a strand's source. The steps have a fixed order, so the order of the user's choices never shows. */
export function editStrand(
  source: StrandSource,
  plan: StrandPlan,
  planOf: (id: string) => GenePlan,
): EditedStrand {
  const editor = new StrandEditor({ ...source, args: plan.arguments ?? source.args });
  const parents = new Map([...editor.genes].map(([id, gene]) => [id, stateOf(gene)]));
  const eachGene = (edits: (gene: ParsedGene, plan: GenePlan) => TextEdit[]) => {
    const all = [...editor.genes].flatMap(([id, gene]) => edits(gene, planOf(id)));
    // Two genes may ask for the same import.
    editor.edit([...new Map(all.map((edit) => [JSON.stringify(edit), edit])).values()]);
  };

  editor.edit(receiverEdits(editor.analysis, plan.receivers ?? []));
  const before = new Map([...editor.genes].map(([id, gene]) => [id, stateOf(gene)]));
  const retyping = (gene: ParsedGene, { source: text }: GenePlan) =>
    text === undefined ? [] : sourceEdits(gene, text);
  const retyped = new Set(
    [...editor.genes].flatMap(([id, gene]) => (retyping(gene, planOf(id)).length > 0 ? id : [])),
  );
  eachGene(retyping);
  eachGene((gene, { options }) => (options ? optionEdits(gene, options) : []));
  editor.edit(renameEdits(editor.analysis, entries(plan.renamedStates)));
  const secrets = entries(plan.secrets);
  const moved = secrets.size > 0 ? findSecrets(editor.analysis).filter(({ id }) => secrets.has(id)) : [];
  editor.edit(secretEdits(editor.analysis, secrets));

  const cards: EditedStrand['cards'] = new Map();
  for (const [id, state] of before)
    cards.set(id, { ...state, source: editor.textAt(id), parent: parents.get(id) ?? null });
  for (const [id, gene] of editor.genes) {
    // What the user typed may hold helpers beside the gene, and must come back whole.
    const text = retyped.has(id) ? editor.textAt(id) : geneText(gene);
    cards.set(id, { shape: gene.shape, source: text, parent: parents.get(id) ?? null });
  }

  const dropped = [...editor.genes].filter(([id]) => planOf(id).dropped);
  const staying = [...editor.genes].filter(([id]) => !planOf(id).dropped).map(([, gene]) => gene);
  for (const [id] of dropped) editor.forget(id);
  editor.edit(dropped.flatMap(([, gene]) => dropEdits(gene, staying)));

  for (const [name, value] of entries(plan.bindings)) editor.edit(bindingEdits(editor.analysis, name, value));
  for (const name of plan.triggers ?? []) addTrigger(editor, name);
  editor.setFiles(withRequirements(editor.source, plan.requirements ?? []));

  const result = { ...editor.source, ancestor: withoutMoved(editor.source, moved) };
  return { analysis: { ...editor.analysis, source: result }, cards, genes: editor.genes };
}
