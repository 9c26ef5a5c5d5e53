import type { MergePlan } from '../../../model/dna/plan.ts';
import type { StrandEditor } from '../../edit/strand-editor.ts';
import type { StrandDna } from '../../genome.ts';
import type { GraftedTool } from '../views.ts';
import { editLlmGenes, type RefusedEdit, tidyTools } from './strand.ts';

/** Applies a plan's choices to the LLM agents of one strand. `parents` are the strands that it may take from. */
export function editLlmAgents(
  editor: StrandEditor,
  plans: MergePlan['genes'],
  parents: StrandDna[],
): { refused: RefusedEdit[]; grafted: GraftedTool[] } {
  const parent = editor.source;
  const refused = editLlmGenes(editor, plans, (name) => parents.find((each) => each.name === name));
  if (editor.source !== parent) tidyTools(editor, parent);
  return { refused, grafted: [] };
}
