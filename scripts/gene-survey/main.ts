// Counts the genes that are found in other people's agents: node scripts/gene-survey/main.ts FOLDER [--list]
// FOLDER has a checkout of each repository in labels.json, as `owner+name`. None of their code is run.
//
// The labels are model-labelled. Each is a few words of a prompt, a model's or a target's name, or the name of a
// tool or a setting. A null stands for a value that only a run would tell, which must be shown as its expression.
import { join } from 'node:path';
import { readJson } from '../../src/base/node/files.ts';
import { llmAgentsOf } from '../../src/dna/llm-genes/find.ts';
import type { LlmGene } from '../../src/dna/llm-genes/gene.ts';
import { collectFiles } from '../../src/dna/read/files.ts';

interface Labelled {
  repository: string;
  project: string;
  file: string;
  genes: Record<string, (string | null)[]>;
}

const [folder, ...flags] = process.argv.slice(2);
if (!folder) throw new Error('Name the folder of the checkouts.');

function matches({ kind, name, value, computed, many }: LlmGene, label: string | null): boolean {
  if (label === null) return computed;
  const isNamed = kind === 'tool' || kind === 'ward' || kind === 'sampling';
  return isNamed ? name === label && !many : !computed && String(value).includes(label);
}

const totals = new Map<string, { labelled: number; found: number; unlabelled: number }>();
for (const { repository, project, file, genes } of readJson(
  join(import.meta.dirname, 'labels.json'),
) as unknown as Labelled[]) {
  const { files } = collectFiles(join(folder, repository.replace('/', '+'), project), undefined, Infinity);
  const listed = llmAgentsOf({ entry: file, files })
    .filter(({ site }) => site.call.file.path === file)
    .flatMap((agent) => agent.genes)
    .filter(({ kind, value }) => value !== null || kind === 'tool');
  for (const kind of new Set([...Object.keys(genes), ...listed.map((gene) => gene.kind)])) {
    const free = listed.filter((gene) => gene.kind === kind);
    const missed = (genes[kind] ?? []).filter((label) => {
      const index = free.findIndex((gene) => matches(gene, label));
      return index === -1 || free.splice(index, 1).length === 0;
    });
    const total = totals.get(kind) ?? { labelled: 0, found: 0, unlabelled: 0 };
    total.labelled += genes[kind]?.length ?? 0;
    total.found += (genes[kind]?.length ?? 0) - missed.length;
    total.unlabelled += free.filter(({ computed }) => !computed).length;
    totals.set(kind, total);
    const shown = free.map(
      ({ id, value, computed }) => `${id}${computed ? ' (computed)' : ''} = ${String(value).slice(0, 40)}`,
    );
    if (flags.includes('--list') && missed.length + free.length > 0)
      console.log(repository, file, kind, { missed, shown });
  }
}
console.table(Object.fromEntries(totals));
