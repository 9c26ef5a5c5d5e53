import type { GeneShape } from '../../model/agents/shape.ts';
import {
  geneKey,
  type MergePlan,
  type OptionChanges,
  type StrandChoices,
  type TypedEdits,
} from '../../model/dna/plan.ts';
import { fileText, type StrandDna, sortedByKey } from '../genome.ts';
import { editLlmAgents } from '../llm-genes/edit/agents.ts';
import type { RefusedEdit } from '../llm-genes/edit/strand.ts';
import { GRAFT_FILE, graftFolders } from '../llm-genes/graft/record.ts';
import type { LlmStrand } from '../llm-genes/views.ts';
import { type Analysis, geneText, type ParsedGene } from '../read/analyse.ts';
import { withRequirements } from '../requirements.ts';
import { type FoundSecret, findSecrets, secretEdits, withoutMoved } from '../secrets.ts';
import { dropEdits, receiverEdits, sourceEdits } from './genes.ts';
import { addTrigger, bindingEdits } from './names.ts';
import { optionEdits } from './options.ts';
import { finalNames, type RenamingReport, renameStates, unrenamed } from './states.ts';
import { StrandEditor } from './strand-editor.ts';
import type { TextEdit } from './text.ts';

export interface GeneState {
  shape: GeneShape;
  source: string;
}

export interface EditedStrand {
  /** The result, with every choice applied to its files. */
  analysis: Analysis;
  /** Every gene by its id in the plan, the dropped ones too. */
  cards: Map<string, GeneCard>;
  /** The genes of the result, by their ids in the plan. */
  genes: Map<string, ParsedGene>;
  /** One for each of the plan's renamings. */
  renamings: RenamingReport[];
  /** For each of the parent's states that the plan renames, its name now. */
  renamed: Record<string, string>;
  /** The strand before and after the plan, for its LLM agents. */
  llm: LlmStrand;
  refused: RefusedEdit[];
}

interface GeneCard extends GeneState {
  /** Null for a gene that the plan adds. */
  parent: GeneState | null;
  /** The parts of the gene that the plan changes. */
  changed: Set<'source' | keyof OptionChanges>;
  /** The ids of the other genes that the same statement registers. */
  siblings: string[];
}

const SERVING_IS_FIXED =
  'Conclave writes this gene from "serve" in agent.json, so it is not in the project\'s source.';

const stateOf = (gene: ParsedGene): GeneState => ({ shape: gene.shape, source: geneText(gene) });
const entries = (record: Record<string, string> = {}) => new Map(sortedByKey(Object.entries(record)));

/**
 * Applies a plan to a strand's source. Each renaming comes after the edits that were typed before it. Otherwise
 * the steps have a fixed order, so the order of the user's choices does not show. `parents` are all the merge's
 * strands, from which it may take tools and paragraphs.
 */
export function editStrand(
  source: StrandDna,
  plan: StrandChoices,
  genePlans: MergePlan['genes'],
  parents: StrandDna[],
): EditedStrand {
  const editor = new StrandEditor({ ...source, args: plan.arguments ?? source.args });
  const keyOf = (id: string) => geneKey(source.name, id);
  const byStatement = Map.groupBy(editor.genes, ([, gene]) => gene.registration.statement);
  const siblingsOf = (id: string, { registration }: ParsedGene) =>
    (byStatement.get(registration.statement) ?? []).map(([other]) => other).filter((other) => other !== id);
  const cards: EditedStrand['cards'] = new Map();
  for (const [id, gene] of editor.genes)
    cards.set(id, {
      ...stateOf(gene),
      parent: stateOf(gene),
      changed: new Set(),
      siblings: siblingsOf(id, gene),
    });
  const isServing = ({ file }: ParsedGene) => !source.files.has(file.path);
  const retyped = new Set<string>();
  const secrets = entries(plan.secrets);
  const moved: FoundSecret[] = [];

  function noteNewGenes(): void {
    for (const [id, gene] of editor.genes)
      if (!cards.has(id)) cards.set(id, { ...stateOf(gene), parent: null, changed: new Set(), siblings: [] });
  }

  function editEachGene(editsOf: (gene: ParsedGene, id: string) => TextEdit[]): void {
    editor.edit([...editor.genes].flatMap(([id, gene]) => (isServing(gene) ? [] : editsOf(gene, id))));
    noteNewGenes();
  }

  function editGenes({ receivers = [], genes = {} }: TypedEdits): void {
    editor.edit(receiverEdits(editor.analysis, receivers));
    noteNewGenes();
    editEachGene((gene, id) => {
      const text = genes[keyOf(id)]?.source;
      const inText = [id, ...(cards.get(id)?.siblings ?? [])];
      if (text !== undefined) for (const each of inText) cards.get(each)?.changed.add('source');
      const edits = text === undefined ? [] : sourceEdits(gene, text);
      if (edits.length > 0) for (const each of inText) retyped.add(each);
      return edits;
    });
    editEachGene((gene, id) => {
      const { options = {} } = genes[keyOf(id)] ?? {};
      for (const name of Object.keys(options)) cards.get(id)?.changed.add(name as keyof OptionChanges);
      return optionEdits(gene, options);
    });
  }

  function bindNames({ bindings }: TypedEdits): void {
    for (const [name, value] of entries(bindings)) editor.edit(bindingEdits(editor.analysis, name, value));
  }

  function moveSecrets(): void {
    if (secrets.size === 0) return;
    moved.push(...findSecrets(editor.analysis).filter(({ id }) => secrets.has(id)));
    editor.edit(secretEdits(editor.analysis, secrets));
  }

  // Secrets move first, since a gene that was retyped afterwards no longer shows that it had one.
  moveSecrets();
  const steps = plan.renamings ?? [];
  const renamings = steps.map(({ before = {}, ...renaming }) => {
    editGenes(before);
    bindNames(before);
    return renameStates(editor, renaming);
  });
  editGenes({ ...plan, genes: genePlans });
  moveSecrets();

  for (const [id, card] of cards) {
    const gene = editor.genes.get(id);
    // What the user typed may hold helpers beside the gene, and must come back whole.
    const text = gene && !retyped.has(id) ? geneText(gene) : editor.textAt(id);
    cards.set(id, { ...card, shape: gene?.shape ?? card.shape, source: text });
  }

  const dropped = [...editor.genes].filter(([id, gene]) => genePlans[keyOf(id)]?.dropped && !isServing(gene));
  for (const [id] of dropped) editor.forget(id);
  const staying = [...editor.genes.values()];
  editor.edit(dropped.flatMap(([, gene]) => dropEdits(gene, staying)));

  const { refused, grafted } = editLlmAgents(editor, genePlans, parents);
  if (grafted.length > 0) {
    moveSecrets();
    // The record of a graft has a copy of the tool's code.
    const records = graftFolders(editor.source).map(({ folder }) => `${folder}/${GRAFT_FILE}`);
    const texts = new Map(records.map((path) => [path, fileText(editor.source.files, path) ?? '']));
    editor.setFiles(new Map([...editor.source.files, ...withoutMoved(texts, moved)]));
  }
  for (const [id, gene] of editor.genes) {
    const { dropped, source: typed } = genePlans[keyOf(id)] ?? {};
    if (isServing(gene) && (dropped || typed !== undefined))
      refused.push({ change: dropped ? 'drop' : 'set', gene: keyOf(id), reason: SERVING_IS_FIXED });
  }
  bindNames(plan);
  for (const name of plan.triggers ?? []) addTrigger(editor, name);
  editor.setFiles(withRequirements(editor.source, plan.requirements ?? []));

  const isRenamed = steps.length > 0;
  const inAncestor = isRenamed ? unrenamed({ ...source, files: source.ancestor }) : {};
  const renamedStates = finalNames({ ...inAncestor, ...source.renamedStates }, steps);
  const result = {
    ...editor.source,
    ancestor: withoutMoved(editor.source.ancestor, moved),
    renamedStates: Object.keys(renamedStates).length > 0 ? renamedStates : undefined,
  };
  const renamed = isRenamed ? finalNames(unrenamed(source), steps) : {};
  return {
    analysis: { ...editor.analysis, source: result },
    cards,
    genes: editor.genes,
    renamings,
    renamed,
    llm: { parent: source, result, grafted },
    refused,
  };
}
