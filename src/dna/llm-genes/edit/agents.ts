import type { MergePlan } from '../../../model/dna/plan.ts';
import type { StrandEditor } from '../../edit/strand-editor.ts';
import type { StrandDna } from '../../genome.ts';
import { llmAgentsOf } from '../find.ts';
import { graftTools } from '../graft/graft.ts';
import { staleApprovalEdit } from '../graft/guards.ts';
import { runnerLists, toolNamesOf } from '../graft/refusals.ts';
import { readTool } from '../tools.ts';
import { itemsOf } from '../trace/lists.ts';
import type { GraftedTool } from '../views.ts';
import { removed } from './members.ts';
import { editLlmGenes, type RefusedEdit, tidyTools, unshared } from './strand.ts';

/** Applies a plan's choices to the LLM agents of one strand. `parents` are the strands that it may take from. */
export function editLlmAgents(
  editor: StrandEditor,
  plans: MergePlan['genes'],
  parents: StrandDna[],
): { refused: RefusedEdit[]; grafted: GraftedTool[] } {
  const parent = editor.source;
  const refused = editLlmGenes(editor, plans, (name) => parents.find((each) => each.name === name));
  const grafted = graftTools(editor, plans, parents, refused);
  if (editor.source !== parent) {
    dropFromRunners(editor, parent);
    dropFromApprovals(editor, parent);
    tidyTools(editor, parent);
  }
  return { refused, grafted };
}

/** A tool that no agent has any longer must not run either, should a model ask for it all the same. */
function dropFromRunners(editor: StrandEditor, parent: StrandDna): void {
  const before = llmAgentsOf(parent).flatMap(toolNamesOf);
  const next = () => {
    const agents = llmAgentsOf(editor.source);
    const gone = before.filter((name) => !agents.flatMap(toolNamesOf).includes(name));
    const entries = agents.flatMap((agent) =>
      runnerLists(agent, gone)
        .flatMap((list) => itemsOf(list))
        .filter((item) => !item.many && gone.includes(readTool(item, agent.framework).name)),
    );
    return entries.map(({ expr }) => removed(expr)).find(Boolean);
  };
  for (let edit = next(); edit; edit = next()) editor.edit([edit]);
}

function dropFromApprovals(editor: StrandEditor, parent: StrandDna): void {
  for (const before of llmAgentsOf(parent)) {
    const next = () => {
      const agent = llmAgentsOf(editor.source).find(({ id }) => id === before.id);
      const gone = toolNamesOf(before).filter((name) => agent && !toolNamesOf(agent).includes(name));
      const edit = agent && staleApprovalEdit(agent, gone);
      const ward = edit && agent.genes.find(({ kind, name }) => kind === 'ward' && gone.includes(name));
      // Another agent that shares the list must still ask for approval of the tool.
      return ward && staleApprovalEdit(unshared(editor, ward.id, ({ gene }) => gene.entry).agent, gone);
    };
    for (let edit = next(); edit; edit = next()) editor.edit([edit]);
  }
}
