import { ConclaveError } from '../../base/errors.ts';
import { defaultLimits } from '../../base/limits.ts';
import { lineAt } from '../../base/text.ts';
import { DNA_VERSION, type StrandHeader, storedHistory } from '../format.ts';
import { fingerprints, type Genome, languageOf, type StrandDna, sortedByKey } from '../genome.ts';
import { snakeCase } from '../parse/module.ts';
import { type Analysis, analyse, geneSpans } from '../read/analyse.ts';
import { strandRequirements } from '../requirements.ts';
import { contextOf, summonerEntries } from '../summoner/entries.ts';

/** The genome as DNA. Equal genomes give equal text. */
export function writeDocument(genome: Genome, maxBytes = defaultLimits.dnaBytes): string {
  const analyses = genome.strands.map(analyse);
  const ours = {
    type: '__conclave__',
    version: DNA_VERSION,
    name: genome.name,
    ...genome.wiring,
    config: genome.config,
    left_out: genome.leftOut,
    strands: analyses.map(storedStrand),
  };
  const text = `${JSON.stringify([...summonerEntries(analyses), ours], null, 2)}\n`;
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const [largest] = genome.strands
    .flatMap(({ files }) => [...files])
    .sort((a, b) => b[1].length - a[1].length);
  throw new ConclaveError('too_large', `The DNA would pass the limit of ${maxBytes} bytes.`, {
    hint: `Its largest file is ${largest?.[0]}. Move large data into state/, or raise the limit dnaBytes.`,
  });
}

export function strandHeader({ name, entry, args, env, start, origin }: StrandDna): StrandHeader {
  return { name, language: languageOf(entry), entry, arguments: args, env, start, origin };
}

function storedStrand(analysis: Analysis) {
  const { source, genes } = analysis;
  const { language, flow, styles, triggers } = analysis.shape;
  const now = fingerprints(source.files);
  const paths = new Set([...now.keys(), ...source.ancestor.keys()]);
  const changed = [...paths].filter((path) => now.get(path) !== source.ancestor.get(path));
  return {
    ...strandHeader(source),
    flow,
    styles,
    triggers,
    requirements: strandRequirements(source),
    context: language === 'python' ? contextOf(analysis) : undefined,
    genes: genes.map((gene) => {
      const { source: _place, ...options } = gene.shape;
      const lines = geneSpans(gene).map(({ line, text }) => [line, line + lineAt(text, text.length) - 1]);
      const stored = Object.entries(options).map(([key, value]) => [snakeCase(key), value]);
      return { ...Object.fromEntries(stored), file: gene.file.path, lines };
    }),
    files: Object.fromEntries(
      sortedByKey(source.files).map(([path, content]) => [
        path,
        typeof content === 'string' ? { text: content } : { base64: Buffer.from(content).toString('base64') },
      ]),
    ),
    ancestor: Object.fromEntries(changed.sort().map((path) => [path, source.ancestor.get(path) ?? null])),
    ...storedHistory(source),
  };
}
