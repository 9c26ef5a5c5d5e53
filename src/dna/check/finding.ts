import { type GeneKey, geneKey, type PlanChange, splitGeneKey } from '../../model/dna/plan.ts';
import type { FindingKind, Fix, MergeFinding } from '../../model/dna/views.ts';
import { strandFolder } from '../manifest.ts';
import type { Placed } from '../merge/compose.ts';
import type { MergedStrand, PlannedGene } from '../merge/merge.ts';
import { ancestry, type Syntax } from '../parse/syntax.ts';
import { type AnalysedFile, geneSpans } from '../read/analyse.ts';

/** What a check reports. `subject` tells it from others of its kind, and stays the same between previews. */
export interface CheckResult extends Omit<MergeFinding, 'id' | 'settled' | 'severity'> {
  subject: string;
  settled?: boolean;
}

const ERRORS: FindingKind[] = [
  'syntax_error',
  'invalid_gene',
  'unbound_name',
  'unknown_trigger',
  'missing_requirement',
  'missing_argument',
  'unshared_hook',
  'duplicate_tool',
  'refused_edit',
  'plain_program',
];

/** Completes a check's result. The user may accept any finding, since a check that does not run the code can be wrong. */
export function finish({ subject, settled, ...found }: CheckResult, accepted: string[]): MergeFinding {
  const id = `${found.kind}:${subject}`;
  const chosen = accepted.includes(id);
  const accept: Fix = {
    label: 'Leave it as it is',
    change: { type: 'accept', finding: id, value: !chosen },
    chosen,
  };
  return {
    id,
    ...found,
    severity: ERRORS.includes(found.kind) ? 'error' : 'warning',
    // A finding that asks for a choice is settled by that choice, so it needs no fix that accepts it.
    fixes: settled === undefined ? [...found.fixes, accept] : found.fixes,
    settled: settled ?? chosen,
  };
}

export const fix = (label: string, change: PlanChange, ask?: Fix['ask']): Fix => ({
  label,
  change,
  ...(ask && { ask }),
});

/** Names a gene in a sentence, as in `Door's on_coin`. */
export const named = ({ strand, gene }: Placed<PlannedGene>): string =>
  `${strand}'s ${gene.shape.name || gene.shape.kind}`;

export const dropFix = (gene: Placed<PlannedGene>): Fix =>
  fix(`Drop ${named(gene)}`, { type: 'drop', gene: gene.key, value: true });

export const placeOf = (strand: string, { path }: Pick<AnalysedFile, 'path'>, line: number | undefined) => ({
  file: `${strandFolder(strand)}/${path}`,
  line,
});

export const placeOfGene = ({ strand, gene: { parsed } }: Placed<PlannedGene>) =>
  placeOf(strand, parsed.file, parsed.registration.call.line);

const genesBySyntax = new WeakMap<MergedStrand, Map<Syntax, { span: Syntax; id: string }[]>>();

/** The genes whose code holds any of `nodes`. */
export function genesAt(strand: MergedStrand, nodes: Syntax[]): GeneKey[] {
  const index =
    genesBySyntax.get(strand) ??
    Map.groupBy(
      [...strand.genes].flatMap(([id, gene]) => geneSpans(gene).map((span) => ({ span, id }))),
      ({ span }) => span,
    );
  genesBySyntax.set(strand, index);
  const holders = nodes.flatMap(ancestry).flatMap((node) => index.get(node) ?? []);
  return [...new Set(holders.map(({ id }) => geneKey(strand.name, id)))];
}

export const listed = (items: string[]): string => new Intl.ListFormat('en-GB').format(items);

export const dropFixes = (genes: GeneKey[]): Fix[] =>
  genes.map((gene) => fix(`Drop ${splitGeneKey(gene).id}`, { type: 'drop', gene, value: true }));
