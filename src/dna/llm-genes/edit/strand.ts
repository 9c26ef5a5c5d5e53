import { ConclaveError } from '../../../base/errors.ts';
import { alignParagraphs, joinParagraphs } from '../../../model/dna/paragraphs.ts';
import { respelled } from '../../../model/dna/placeholders.ts';
import {
  type GeneKey,
  type GeneValue,
  geneKey,
  type MergePlan,
  splitGeneKey,
} from '../../../model/dna/plan.ts';
import type { StrandEditor } from '../../edit/strand-editor.ts';
import type { TextEdit } from '../../edit/text.ts';
import type { StrandDna } from '../../genome.ts';
import { llmAgentsOf } from '../find.ts';
import type { LlmAgent, LlmGene } from '../gene.ts';
import type { Expr } from '../trace/program.ts';
import {
  cannotDrop,
  cannotSet,
  checkedValue,
  emptyToolsEdit,
  nameUsedElsewhere,
  ownCopyEdit,
  refusal,
  setEdits,
} from './genes.ts';
import { removed } from './members.ts';

export interface FoundGene {
  agent: LlmAgent;
  gene: LlmGene;
}

/** A choice that could not be carried out. */
export interface RefusedEdit {
  change: 'set' | 'drop' | 'graft';
  gene: GeneKey;
  onto?: GeneKey;
  reason: string;
}

/** A gene of a strand's LLM agents, or a setting that one could have. */
export function findGene(strand: StrandDna | undefined, id: string): FoundGene | undefined {
  return (strand ? llmAgentsOf(strand) : [])
    .flatMap((agent) => [...agent.genes, ...agent.unset].map((gene) => ({ agent, gene })))
    .find(({ gene }) => gene.id === id);
}

/** Runs one choice, and notes it if it is refused. */
export function attempt(refused: RefusedEdit[], choice: Omit<RefusedEdit, 'reason'>, run: () => void): void {
  try {
    run();
  } catch (error) {
    if (!(error instanceof ConclaveError) || error.code !== 'refused_edit') throw error;
    refused.push({ ...choice, reason: error.message });
  }
}

/** A value may lie behind several shared constants, each of which is copied in turn. */
const MAX_COPIES = 4;

/** Gives the agent of gene `id` its own copy of what `placeOf` picks, if other agents use that too. */
export function unshared(
  editor: StrandEditor,
  id: string,
  placeOf: (found: FoundGene) => Expr | undefined,
): FoundGene {
  for (let copies = 0; ; copies++) {
    const found = findGene(editor.source, id);
    if (!found) throw refusal('The source no longer has this gene.');
    const others = llmAgentsOf(editor.source)
      .filter((agent) => agent !== found.agent)
      .flatMap((agent) => [...agent.genes, ...agent.unset].flatMap((gene) => placeOf({ agent, gene }) ?? []));
    const place = placeOf(found);
    const edit = place && copies < MAX_COPIES ? ownCopyEdit(place, others) : undefined;
    if (!edit) return found;
    editor.edit([edit]);
  }
}

/** A tool's description and a prompt's file are one thing, whoever uses them. */
const valuePlace = ({ gene: { kind, slot } }: FoundGene) =>
  kind === 'tool' || (slot?.type === 'prose' && slot.prose.file) ? undefined : slot?.expr;

export function setGene(editor: StrandEditor, id: string, given: GeneValue): void {
  const before = findGene(editor.source, id)?.gene;
  const reason = before && cannotSet(before);
  if (!before || reason) throw refusal(reason ?? 'The source no longer has this gene.');
  if (given === before.value || (given === '' && before.value === null)) return;
  const value = checkedValue(before, given);
  if (value === before.value) return;
  const { agent, gene } = unshared(editor, id, valuePlace);
  const { kind, slot } = gene;
  // Other code that reads a prompt's or model's constant should get the edit. A number may serve other ends.
  const use =
    (kind === 'ward' || kind === 'sampling') && slot?.type === 'value' && nameUsedElsewhere(slot.expr);
  if (slot) editor.edit(setEdits(agent, use ? { ...slot, expr: use } : slot, value));
}

function dropGene(editor: StrandEditor, id: string): void {
  const before = findGene(editor.source, id)?.gene;
  const reason = before && cannotDrop(before);
  if (reason) throw refusal(reason);
  const { gene } = unshared(editor, id, (found) => found.gene.entry);
  editor.edit([gene.entry && removed(gene.entry)].filter((edit) => edit !== undefined));
}

/** Takes away what is left of the tools of each agent that has lost its last. */
export function tidyTools(editor: StrandEditor, parent: StrandDna): void {
  const hadTools = llmAgentsOf(parent).filter(({ genes }) => genes.some(({ kind }) => kind === 'tool'));
  const next = (): TextEdit | undefined =>
    llmAgentsOf(editor.source)
      .filter(({ id }) => hadTools.some((agent) => agent.id === id))
      .map(emptyToolsEdit)
      .find(Boolean);
  for (let edit = next(); edit; edit = next()) editor.edit([edit]);
}

/** Sets and drops the genes of a strand's LLM agents. `parentNamed` gives the strands whose paragraphs it may take. */
export function editLlmGenes(
  editor: StrandEditor,
  plans: MergePlan['genes'],
  parentNamed: (name: string) => StrandDna | undefined,
): RefusedEdit[] {
  const { name } = editor.source;
  if (!Object.keys(plans).some((key) => splitGeneKey(key).strand === name)) return [];
  const refused: RefusedEdit[] = [];
  const agents = llmAgentsOf(editor.source);
  // Later genes come first. A prompt may lose the placeholder that leads to one, and a drop renumbers genes of the same name.
  const genes = agents.flatMap(({ genes: own, unset }) => [...unset.toReversed(), ...own]).reverse();
  for (const gene of genes) {
    const key = geneKey(name, gene.id);
    const { value, mergedWith, dropped } = plans[key] ?? {};
    attempt(refused, { change: 'set', gene: key }, () => {
      const other = mergedWith && splitGeneKey(mergedWith.prompt);
      const theirs = other && findGene(parentNamed(other.strand), other.id)?.gene;
      if (mergedWith && [gene, theirs].some((each) => each?.kind !== 'prompt' || each.computed))
        throw refusal('Only two prompts that are written as text can be merged.');
      const rows = theirs && alignParagraphs(String(gene.value ?? ''), String(theirs.value ?? ''));
      const wanted = rows
        ? respelled(joinParagraphs(rows, mergedWith?.picks), theirs.placeholders, gene.placeholders)
        : value;
      if (wanted !== undefined && !dropped) setGene(editor, gene.id, wanted);
    });
  }
  for (const { id } of agents.flatMap((agent) => agent.genes).reverse()) {
    const key = geneKey(name, id);
    if (plans[key]?.dropped) attempt(refused, { change: 'drop', gene: key }, () => dropGene(editor, id));
  }
  return refused;
}
