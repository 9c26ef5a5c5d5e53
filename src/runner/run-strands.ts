import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ConclaveError, errorInfo } from '../base/errors.ts';
import { within } from '../base/node/waiting.ts';
import type { RunOptions } from '../client/config.ts';
import { checkRunOptions } from '../client/define/options.ts';
import { runStrands } from '../client/runtime/runtime.ts';
import type { LoadedStrand, Strand } from '../client/strand.ts';
import type { StrandHeader } from '../dna/format.ts';
import { CONFIG_FILE, type Wiring } from '../dna/genome.ts';
import { readManifest } from '../dna/manifest.ts';
import { composeStrands, groupShape } from '../dna/merge/compose.ts';
import { splitGeneKey } from '../model/dna/plan.ts';
import { loadStrand, prepareStrand } from './load-strand.ts';
import { loadingStrand } from './typescript/capture-strand.ts';

/** When one strand fails to load, how long the others get to clean up. One of them may be waiting for input. */
const CLEAN_UP_MS = 2000;

export interface StrandLoader {
  name: string;
  /** Resolves to undefined when the source ends without making an agent. */
  load(): Promise<LoadedStrand | undefined>;
}

export interface MergedAgent {
  name: string;
  wiring: Wiring;
  /** The folder that holds the connection's config and log. */
  folder: string;
  strands: StrandLoader[];
  options: RunOptions;
}

/** Whether standard input goes to the strand called `name`. */
export function getsInput(name: string, strands: unknown[], { stdin }: Wiring): boolean {
  return strands.length === 1 || stdin === name;
}

/** Loaders that start each strand in its folder under `root`. `args` come after a strand's own. */
export function folderLoaders(
  root: string,
  headers: StrandHeader[],
  wiring: Wiring,
  args: string[],
): StrandLoader[] {
  return headers.map((header) => {
    const options = { args, stdin: getsInput(header.name, headers, wiring) };
    return { name: header.name, load: async () => loadStrand(await prepareStrand(root, header, options)) };
  });
}

/** Runs strands on one connection, and resolves once each has also finished the code after its `run()`. */
export async function runMergedAgent({ name, wiring, folder, strands, options }: MergedAgent): Promise<void> {
  const outer = loadingStrand.getStore();
  if (outer !== undefined) {
    throw new ConclaveError('nested_merge', `The strand ${outer} runs a merger of its own.`, {
      hint: "Merge that merger's DNA instead: dna(merger) gives it.",
    });
  }
  const loading = strands.map(loadNamed);
  let loaded: LoadedStrand[];
  let joined: Strand[];
  try {
    loaded = (await Promise.all(loading)).filter((each) => each !== undefined);
    joined = joinStrands(
      loaded.map(({ strand }) => strand),
      wiring,
    );
  } catch (error) {
    await within(
      CLEAN_UP_MS,
      Promise.allSettled(loading.map(async (each) => stopUnstarted(await each, error))),
    );
    throw error;
  }
  const [first] = loaded;
  if (!first) return;

  // A clone connects as its original did. A merge has a config of its own.
  const { host, port, config } = first.options;
  const inherited = strands.length === 1 ? { host, port, config } : { host, port };
  const results = await Promise.allSettled([
    runStrands({ ...inherited, ...options, name, strands: joined, hearEachOther: wiring.hearing, folder }),
    ...loaded.map(({ finished }) => finished),
  ]);
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

async function loadNamed({ name, load }: StrandLoader): Promise<LoadedStrand | undefined> {
  const loaded = await load();
  if (!loaded) console.error(`The strand ${name} ended without running an agent.`);
  // It may fail while another strand is still loading, before anything waits for it.
  loaded?.finished.catch(() => {});
  return loaded && { ...loaded, strand: { ...loaded.strand, name } };
}

async function stopUnstarted(loaded: LoadedStrand | undefined, error: unknown): Promise<void> {
  for (const realm of loaded?.strand.realms ?? []) await realm.stop(errorInfo(error));
  await loaded?.finished;
}

function joinStrands(strands: Strand[], wiring: Wiring): Strand[] {
  // A shared hook may be all that guards another strand, so running without it would not be safe.
  for (const key of Object.keys(wiring.shared_hooks)) {
    const { strand, id } = splitGeneKey(key);
    const owner = strands.find(({ name }) => name === strand);
    if (owner?.genes.some(({ shape }) => shape.id === id && shape.kind === 'hook')) continue;
    throw new ConclaveError(
      'unknown_gene',
      `The hook ${id} is shared, but the strand ${strand} does not register it.`,
      {
        hint: 'Correct shared_hooks, or restore the hook.',
      },
    );
  }
  return composeStrands(strands, wiring).map((group) => ({
    ...groupShape(group),
    genes: group.genes.map(({ gene, shape }) => ({ ...gene, shape })),
    realms: strands.filter(({ name }) => group.strands.includes(name)).flatMap(({ realms }) => realms),
  }));
}

/**
 * Runs a merged agent's folder. Its `agent.ts` calls this.
 * The process's arguments go to every strand, after those that `merge.json` gives it.
 */
export async function runMerge(folder: string, options: RunOptions = {}): Promise<void> {
  checkRunOptions(options);
  const root = resolve(folder);
  const manifest = readManifest(root);
  const strands = folderLoaders(root, manifest.strands, manifest, process.argv.slice(2));
  await runMergedAgent({
    name: manifest.name,
    wiring: manifest,
    folder: root,
    strands,
    options: { ...ownConfig(root), ...options },
  });
}

/** Names the folder's own config, if it has one. */
export function ownConfig(folder: string): RunOptions {
  const config = join(folder, CONFIG_FILE);
  return existsSync(config) ? { config } : {};
}
