import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { onTestFinished } from 'vitest';
import { packageRoot } from '../../base/node/paths.ts';
import { applyPlanChange } from '../../model/dna/changes.ts';
import { newPlan, type PlanChange } from '../../model/dna/plan.ts';
import { fileText, freshStrand, type Genome, sideBySide } from '../genome.ts';
import { type Merge, merge } from '../merge/merge.ts';
import { readSource } from '../read/source.ts';
import { writeFiles, writeFolder } from '../write/folder.ts';
import { mergedFolder } from '../write/merged-folder.ts';

export const exampleFolder = (name: string) => join(packageRoot, 'agents', `agent_${name}`);
export const example = (name: string) => readSource(exampleFolder(name));

const recordings = join(packageRoot, 'src/runner/python/fixtures');
/** What Summoner itself exported for an example, with its context. */
export const summonerDna = (name: string) => join(recordings, 'dna', `${name}.json`);
export const mergeCases = JSON.parse(readFileSync(join(recordings, 'merge-cases.json'), 'utf8'));

/** A folder that is gone when the test ends. */
export function scratch(files: Record<string, string | Uint8Array> = {}, name = 'agent_Scratch'): string {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'agent é ')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  const folder = join(root, name);
  mkdirSync(folder);
  writeFiles(folder, new Map(Object.entries(files)));
  return folder;
}

export function saved(genome: Genome): string {
  const folder = scratch({}, `agent_${genome.name}`);
  writeFolder(folder, mergedFolder(genome));
  return folder;
}

/** Every file below a folder, with its bytes. */
export function contents(folder: string): Record<string, string> {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const paths = files.map((file) => join(file.parentPath, file.name)).sort();
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, 'latin1')]));
}

export function genome(name: string, files: Record<string, string>): Genome {
  const entry = 'agent.py' in files ? 'agent.py' : 'agent.ts';
  const strand = freshStrand({ name, entry, files: new Map(Object.entries(files)) }, { kind: 'agent', name });
  return { name, strands: [strand], wiring: sideBySide(), leftOut: [] };
}

/** A Python agent with a flow and the triggers `ok` and `no`. */
export function python(name: string, body: string, files = {}): Genome {
  const source = `from summoner.client import SummonerClient
from summoner.protocol import Direction, Move, Stay

agent = SummonerClient(name="${name}")
flow = agent.flow().activate()
flow.add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
Trigger = flow.triggers()

${body.trim()}

agent.run()
`;
  return genome(name, { 'agent.py': source, TRIGGERS: 'ok\nno\n', ...files });
}

export function typescript(name: string, body: string, flow = "{ triggers: ['ok', 'no'] }"): Genome {
  const source = `import { createAgent, move } from 'conclave';

const agent = createAgent({ name: '${name}', flow: ${flow} });

${body.trim()}

await agent.run();
`;
  return genome(name, { 'agent.ts': source });
}

export function merged(sources: Genome[], ...changes: PlanChange[]): Merge {
  return merge(changes.reduce(applyPlanChange, newPlan('Result')), sources);
}

export function sourceOf({ genome: { strands } }: Merge, strand: string, path?: string): string {
  const found = strands.find(({ name }) => name === strand);
  return (found && fileText(found.files, path ?? found.entry)) ?? '';
}
