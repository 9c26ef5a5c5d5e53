import { lineAt } from '../../base/text.ts';
import type { AgentShape, Language } from '../../model/agents/shape.ts';
import { geneKey } from '../../model/dna/plan.ts';
import { type Genome, isCode } from '../genome.ts';
import { isMergedFolder, strandFolder } from '../manifest.ts';
import { composeStrands, groupShape } from '../merge/compose.ts';
import { type Analysis, analyse, geneSpans, geneText } from './analyse.ts';
import { readSource } from './source.ts';

const partOf = ({ shape, genes }: Analysis) => ({ ...shape, genes });

export function genomeShape({ name, strands, wiring }: Genome): AgentShape {
  return { name, strands: composeStrands(strands.map(analyse).map(partOf), wiring).map(groupShape) };
}

/** Parses an agent's code into its groups. Data files are not opened, so one too large to export has a shape too. */
function readParts(folder: string) {
  const genome = readSource(folder, { only: (path) => isCode(path) || /triggers/i.test(path) });
  const merged = isMergedFolder(folder);
  const parts = genome.strands.map(analyse).map(({ shape, genes, code }) => ({
    ...shape,
    // A lone strand goes by its client's name when it runs.
    name: (!merged && genome.strands.length === 1 && code.at(-1)?.module.client?.name) || shape.name,
    genes: genes.map((gene) => {
      const file = merged ? `${strandFolder(shape.name)}/${gene.file.path}` : gene.file.path;
      const source = { ...gene.shape.source, file };
      return { parsed: gene, file, language: shape.language, shape: { ...gene.shape, source } };
    }),
  }));
  return { name: genome.name, groups: composeStrands(parts, genome.wiring) };
}

/** What a stopped agent is made of, read from its source. Files are relative to `folder`. */
export function readAgentShape(folder: string): AgentShape {
  const { name, groups } = readParts(folder);
  return { name, strands: groups.map(groupShape) };
}

export interface GeneSource {
  file: string;
  line: number;
  language: Language;
  text: string;
}

/** `strand` and `id` are as the agent's shape has them. */
export function readGeneSource(folder: string, strand: string, id: string): GeneSource | undefined {
  const { groups } = readParts(folder);
  const group = groups.length === 1 ? groups[0] : groups.find(({ name }) => name === strand);
  const found = group?.genes.find(({ key, shape }) => shape.id === id || key === geneKey(strand, id));
  if (!found) return undefined;
  const { parsed, file, language } = found.gene;
  const line = lineAt(parsed.file.text, geneSpans(parsed)[0]?.start ?? 0);
  return { file, line, language, text: geneText(parsed) };
}
