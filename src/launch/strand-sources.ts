import { join } from 'node:path';
import type { Limits } from '../base/limits.ts';
import { languageOf } from '../dna/genome.ts';
import { isMergedFolder, readManifest, strandFolder } from '../dna/manifest.ts';
import { readDnaFolder } from '../dna/read/source.ts';
import { strandFiles } from '../dna/write/merged-folder.ts';
import type { Variables } from './environment.ts';

/** A folder of source files that runs in one language: the agent itself, or one of its strands. */
export interface SourceFolder {
  path: string;
  language: 'typescript' | 'python';
  /** The Python file that is started, which may name its own packages. */
  script?: string;
  /** A strand's own `env`, which may name its package index or its Python. */
  env?: Variables;
}

export interface ProjectSources {
  /** The folders that may name packages. Those of a DNA agent exist only once `packed` has been written. */
  sources: SourceFolder[];
  /** The files that a DNA agent runs from, by their paths under `folder`. */
  packed?: { folder: string; files: ReadonlyMap<string, string | Uint8Array> };
}

/** Where the strands of a merged folder are, or where those of a DNA agent will be once they are unpacked. */
export function readStrandSources(folder: string, isDna: boolean, limits: Limits): ProjectSources {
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
