import { join } from 'node:path';
import type { Limits } from '../base/limits.ts';
import { languageOf, type StrandDna } from '../dna/genome.ts';
import { isMergedFolder, readManifest, strandFolder } from '../dna/manifest.ts';
import { readDnaFolder } from '../dna/read/source.ts';
import { strandFiles } from '../dna/write/merged-folder.ts';
import type { AgentFolder } from '../workspace/agents/folders.ts';
import { readStart } from '../workspace/projects/start.ts';
import type { Variables } from './environment.ts';
import { unpack } from './install/unpack.ts';

/** A folder of source files that runs in one language: the agent itself, or one of its strands. */
export interface SourceFolder {
  path: string;
  language: 'typescript' | 'python';
  /** The Python file that is started, which may name its own packages. */
  script?: string;
  /** The `packages` of the `agent.json` that a strand came with. */
  packages?: string[];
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

/**
 * The project that a DNA agent is a clone of, if it is one. How a project starts is read from its files, so they
 * are unpacked here and not with the installs.
 */
export function clonedProject(folder: AgentFolder, limits: Limits): AgentFolder | undefined {
  const genome = readDnaFolder(folder.root, { limits });
  const [only, ...others] = genome.strands;
  if (!only?.start || others.length > 0) return undefined;
  const state = join(folder.root, 'state');
  unpack(state, strandFiles(genome));
  const root = join(state, strandFolder(only.name));
  const { args, env } = folder.config;
  const config = {
    ...folder.config,
    ...only.start,
    args: [...only.args, ...args],
    env: { ...only.env, ...env },
  };
  return { ...folder, root, config, entry: undefined, ...readStart(root, config) };
}

function sourcesIn(
  root: string,
  strands: Pick<StrandDna, 'name' | 'entry' | 'env' | 'start'>[],
): SourceFolder[] {
  return strands.map(({ name, entry, env, start }) => ({
    path: join(root, strandFolder(name)),
    language: languageOf(entry),
    ...(start && { script: join(root, strandFolder(name), entry), packages: start.packages }),
    env,
  }));
}
