import { AsyncLocalStorage } from 'node:async_hooks';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ConclaveError, errorInfo } from '../base/errors.ts';
import { checkRunOptions } from '../client/define/options.ts';
import { runStrands } from '../client/runtime/runtime.ts';
import type { LoadedStrand, RunOptions, Strand } from '../client/strand.ts';
import type { StrandHeader } from '../dna/format.ts';
import { CONFIG_FILE, languageOf, type Wiring } from '../dna/genome.ts';
import { readManifest, strandFolder } from '../dna/manifest.ts';
import { compose, groupShape } from '../dna/merge/compose.ts';
import { splitGeneKey } from '../model/dna/plan.ts';
import { loadStrand } from './load-strand.ts';

export interface Joining {
  name: string;
  wiring: Wiring;
  /** Holds the connection's config and log. */
  folder: string;
  /** In order, each with the means to load it. */
  strands: { name: string; load(): Promise<LoadedStrand | undefined> }[];
  options: RunOptions;
}

/** Sets each strand's variables in turn. Those that the process was started with always win. */
export function environmentSetter(): (env: Record<string, string>) => void {
  const given = new Set(Object.keys(process.env));
  return (env) => {
    for (const [variable, value] of Object.entries(env))
      if (!given.has(variable)) process.env[variable] = value;
  };
}

/**
 * The means to load each strand from its folder under `root`. `args` come after a strand's own. `ownsProcess`
 * lets TypeScript strands work in their folders: each while it loads, and the last from then on.
 */
export function loadersOf(
  root: string,
  headers: StrandHeader[],
  { stdin }: Wiring,
  { args = [], ownsProcess = false }: { args?: string[]; ownsProcess?: boolean } = {},
): Joining['strands'] {
  const setEnvironment = environmentSetter();
  return headers.map(({ name, entry, env, arguments: own }) => ({
    name,
    load() {
      const home = join(root, strandFolder(name));
      setEnvironment(env);
      if (ownsProcess && languageOf(entry) === 'typescript' && existsSync(home)) process.chdir(home);
      return loadStrand({
        file: join(home, entry),
        args: [...own, ...args],
        stdin: headers.length === 1 || stdin === name,
      });
    },
  }));
}

/** The name of the strand whose source is loading. */
const loading = new AsyncLocalStorage<string>();

/** Runs strands on one connection, and resolves once each has also finished the code after its `run()`. */
export async function runJoined({ name, wiring, folder, strands, options }: Joining): Promise<void> {
  const outer = loading.getStore();
  if (outer !== undefined) {
    throw new ConclaveError('nested_merge', `The strand ${outer} runs a merger of its own.`, {
      hint: "Merge that merger's DNA instead: dna(merger) gives it.",
    });
  }
  const loaded: LoadedStrand[] = [];
  let joined: Strand[];
  try {
    for (const source of strands) {
      const next = await loading.run(source.name, source.load);
      if (next) loaded.push({ ...next, strand: { ...next.strand, name: source.name } });
      else console.error(`The strand ${source.name} ended without running an agent.`);
    }
    joined = joinStrands(
      loaded.map(({ strand }) => strand),
      wiring,
    );
  } catch (error) {
    await Promise.allSettled(
      loaded.flatMap(({ strand }) => strand.realms.map((realm) => realm.stop(errorInfo(error)))),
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
  return compose(strands, wiring).map((group) => ({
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
  const strands = loadersOf(root, manifest.strands, manifest, {
    args: process.argv.slice(2),
    ownsProcess: true,
  });
  await runJoined({
    name: manifest.name,
    wiring: manifest,
    folder: root,
    strands,
    options: { ...ownConfig(root), ...options },
  });
}

export function ownConfig(folder: string): RunOptions {
  const config = join(folder, CONFIG_FILE);
  return existsSync(config) ? { config } : {};
}
