import { agentFolderPrefix } from '../../model/agents/agent.ts';
import { sortedSet } from '../../model/dna/changes.ts';
import type { ModelAccess } from '../../model/dna/llm-genes.ts';
import { chainKey, Direction, geneKey } from '../../model/dna/plan.ts';
import type { GeneView, MergePreview, OpenedSource, StrandView } from '../../model/dna/views.ts';
import { check } from '../check/index.ts';
import { packageOf } from '../check/packages.ts';
import { graftOptions } from '../llm-genes/graft/options.ts';
import { answersAsks } from '../llm-genes/graft/refusals.ts';
import { llmAgentViews } from '../llm-genes/views.ts';
import { analyse, geneText } from '../read/analyse.ts';
import { statesOf } from '../read/routes.ts';
import { strandRequirements } from '../requirements.ts';
import { resultFolder } from '../write/result-folder.ts';
import { groupShape } from './compose.ts';
import { WHOLE_STRAND } from './donors.ts';
import { chosenInheritance, type Inheritance, leftOutOf } from './inheritance.ts';
import type { Merge, MergedStrand } from './merge.ts';

/** All that the editor shows of a merge. `sources` are in the order that the merge was given them. */
export function preview(
  merge: Merge,
  sources: OpenedSource[],
  inheritance: Inheritance[] = [],
  access?: ModelAccess,
): MergePreview {
  const { plan, strands, groups, wiring, genome } = merge;
  const imports = strands.flatMap(({ analysis: { code, source } }) =>
    code.flatMap((file) => file.module.imports.flatMap((each) => packageOf(each, file, source) ?? [])),
  );
  return {
    sources,
    strands: [...strands, ...merge.donors]
      .sort((a, b) => a.source - b.source)
      .map((strand) => strandView(strand, merge, sources[strand.source]?.id ?? '')),
    groups: groups.map(({ name, strands: members, hooks, genes }) => ({
      name,
      strands: members,
      hooks,
      reordered: Direction.options.filter((direction) =>
        Object.hasOwn(genome.wiring.hook_order, chainKey(name, direction)),
      ),
      keys: Object.fromEntries(genes.map(({ key, shape }) => [shape.id, key])),
    })),
    shape: { name: plan.name, strands: groups.map(groupShape) },
    findings: check(merge, inheritance, access),
    grafts: graftOptions([...strands, ...merge.donors].map(({ llm }) => llm.parent)),
    fuses: wiring.fuses,
    hearing: wiring.hearing,
    stdin: wiring.stdin,
    folder: agentFolderPrefix + plan.name,
    files: [...resultFolder(genome)].map(([path, content]) => ({
      path,
      bytes: Buffer.byteLength(content),
      binary: typeof content !== 'string',
    })),
    imports: sortedSet(imports),
    requirements: sortedSet(genome.strands.flatMap(strandRequirements)),
    leftOut: leftOutOf(merge, inheritance),
    inheritance: inheritance.map((item) => ({
      what:
        item.kind === 'secret'
          ? `the secret ${item.name}`
          : `${item.agent}'s ${item.names.join(', ') || 'variables'}`,
      given: chosenInheritance([item], plan).length > 0,
    })),
  };
}

function strandView(
  strand: MergedStrand,
  { plan, groups, wiring, donors }: Merge,
  sourceId: string,
): StrandView {
  const { name, readsStdin, cards, analysis } = strand;
  const { shape, source, code } = analysis;
  const live = new Set(groups.flatMap(({ genes }) => genes.map(({ key }) => key)));
  const ancestors = new Map(
    analyse({ ...source, files: source.ancestor }).genes.map((gene) => [gene.shape.id, gene]),
  );

  const genes = [...cards].map(([id, { changed, siblings, ...card }]): GeneView => {
    const key = geneKey(name, id);
    const ancestor = ancestors.get(id);
    const then = ancestor && geneText(ancestor);
    return {
      key,
      ...card,
      shape: { ...card.shape, id },
      // A gene that an edit has broken is in no group, but stays until the user drops it.
      status: plan.genes[key]?.dropped
        ? 'dropped'
        : live.has(key) || donors.includes(strand) || !strand.genes.has(id)
          ? 'kept'
          : 'overridden',
      edited: changed.size > 0 && card.source !== card.parent?.source,
      inSameText: siblings.map((sibling) => geneKey(name, sibling)),
      sharedWith: wiring.shared_hooks[key] ?? [],
      origin: source.origin,
      ...(card.parent && then !== undefined && then !== card.parent.source && { ancestor: then }),
    };
  });
  return {
    name,
    source: sourceId,
    language: shape.language,
    flow: shape.flow,
    triggers: shape.triggers,
    states: statesOf(shape),
    formerNames: Object.fromEntries(Object.entries(strand.renamed).map(([former, now]) => [now, former])),
    names: sortedSet([...(code.at(-1)?.module.bindings.keys() ?? [])]),
    arguments: source.args,
    requirements: strandRequirements(source),
    readsStdin,
    genes,
    llmAgents: llmAgentViews(strand.llm, plan.genes),
    runs: !donors.includes(strand),
    asTool: answersAsks(strand.llm.parent) ? geneKey(name, WHOLE_STRAND) : null,
  };
}
