import { join } from 'node:path';
import type { Limits } from '../base/limits.ts';
import { languageOf } from '../dna/genome.ts';
import { isMergedFolder, readManifest, strandFolder } from '../dna/manifest.ts';
import { readDnaFolder } from '../dna/read/source.ts';
import { strandFiles } from '../dna/write/merged-folder.ts';
import type { Variables } from './environment.ts';
import type { Project, SourceFolder } from './project.ts';

/** Where the strands of a merged folder are, or where those of a DNA agent will be once they are unpacked. */
export function readStrandSources(
  folder: string,
  isDna: boolean,
  limits: Limits,
): Pick<Project, 'sources' | 'packed'> {
  if (!isDna)
    return { sources: isMergedFolder(folder) ? sourcesIn(folder, readManifest(folder).strands) : [] };
  const genome = readDnaFolder(folder, { limits });
  // What a DNA agent writes beside its source is then kept, like any agent's state.
  const state = join(folder, 'state');
  return { sources: sourcesIn(state, genome.strands), packed: { folder: state, files: strandFiles(genome) } };
}

function sourcesIn(root: string, strands: { name: string; entry: string; env: Variables }[]): SourceFolder[] {
  return strands.map(({ name, entry, env }) => ({
    path: join(root, strandFolder(name)),
    language: languageOf(entry),
    env,
  }));
}
