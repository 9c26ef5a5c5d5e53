import { agentConfigVersion } from '../../model/agents/config.ts';
import { storedHistory } from '../format.ts';
import { CONFIG_FILE, type Files, type Genome, languageOf, processSettings, sortedByKey } from '../genome.ts';
import { MANIFEST_FILE, MANIFEST_VERSION, strandFolder } from '../manifest.ts';
import { LINEAGE_FILE, LINEAGE_VERSION } from '../read/lineage.ts';
import { strandRequirements } from '../requirements.ts';
import { servingFileOf } from '../serving.ts';
import { strandHeader } from './document.ts';

const ENTRY = `// Runs the strands in strands/ on one connection, joined as ${MANIFEST_FILE} says.
import { runMerge } from 'conclave/dna';

await runMerge(import.meta.dirname);
`;

export const jsonText = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** The files of a merged agent's folder. They hold no time and no path, so equal genomes give equal bytes. */
export function mergedFolder(genome: Genome): Files {
  const { name, strands, wiring } = genome;
  const ancestors = strands.map((strand) => [strand.name, Object.fromEntries(sortedByKey(strand.ancestor))]);
  const histories = strands.map((strand) => [strand.name, storedHistory(strand)]);
  const files = new Map<string, string | Uint8Array>([
    ['agent.ts', ENTRY],
    ['README.md', readme(genome)],
    [
      MANIFEST_FILE,
      jsonText({ version: MANIFEST_VERSION, name, strands: strands.map(strandHeader), ...wiring }),
    ],
    [
      LINEAGE_FILE,
      jsonText({
        version: LINEAGE_VERSION,
        ancestors: Object.fromEntries(ancestors),
        strands: Object.fromEntries(histories),
      }),
    ],
  ]);
  const settings = sortedByKey(Object.entries(processSettings(strands)));
  if (settings.length > 0)
    files.set('agent.json', jsonText({ version: agentConfigVersion, ...Object.fromEntries(settings) }));
  return new Map(sortedByKey([...files, ...strandFiles(genome)]));
}

/** What running the genome needs on the disk. Each strand keeps its own package.json or requirements. */
export function strandFiles({ strands, config }: Genome): Files {
  const files = new Map<string, string | Uint8Array>(config === undefined ? [] : [[CONFIG_FILE, config]]);
  for (const strand of strands) {
    for (const [path, content] of strand.files) files.set(`${strandFolder(strand.name)}/${path}`, content);
    const serving = servingFileOf(strand);
    if (serving) files.set(`${strandFolder(strand.name)}/${serving.file}`, serving.text);
  }
  return files;
}

function readme({ name, strands, wiring }: Genome): string {
  const rows = strands.map((strand) => {
    const path = `${strandFolder(strand.name)}/${strand.entry}`;
    const language = languageOf(strand.entry) === 'python' ? 'Python' : 'TypeScript';
    const partners = wiring.fuses
      .find((fuse) => fuse.includes(strand.name))
      ?.filter((each) => each !== strand.name);
    const runs = partners ? `fused with ${partners.join(', ')}` : 'side by side';
    return `| [${strand.name}](${path}) | ${language} | ${strand.origin.name} | ${runs} | ${strandRequirements(strand).join(', ')} |`;
  });
  return `# ${name}

A merged agent. Each strand is an ordinary agent's folder, and you can edit it in place.

| Strand | Language | From | Runs | Requires |
| --- | --- | --- | --- | --- |
${rows.join('\n')}

\`${MANIFEST_FILE}\` says how the strands are joined. \`${LINEAGE_FILE}\` holds the parents' files as they were, so that
their later changes can be merged in.
`;
}
