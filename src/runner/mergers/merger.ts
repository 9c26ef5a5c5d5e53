import { ConclaveError } from '../../base/errors.ts';
import type { RunOptions } from '../../client/config.ts';
import { closeAgent } from '../../client/define/agent.ts';
import {
  aBoolean,
  anObject,
  aString,
  checkOptionValues,
  checkRunOptions,
} from '../../client/define/options.ts';
import { checkSender } from '../../client/runtime/gene-checks.ts';
import { stopSignals } from '../../client/runtime/runtime.ts';
import type { LoadedStrand } from '../../client/strand.ts';
import { check } from '../../dna/check/index.ts';
import { type Finding, reported } from '../../dna/check/report.ts';
import { unboundIn } from '../../dna/edit/names.ts';
import type { Genome } from '../../dna/genome.ts';
import {
  type Merge,
  type MergeChoices,
  type MergedStrand,
  mergeWith,
  requireStrands,
} from '../../dna/merge/merge.ts';
import { withoutSecrets } from '../../dna/secrets.ts';
import { writeDocument } from '../../dna/write/document.ts';
import type { GeneKind } from '../../model/agents/shape.ts';
import { isReactive } from '../../model/agents/shape.ts';
import { runMergedAgent, type StrandLoader } from '../run-strands.ts';
import { bindingsFor, exposeValues, sharesObjects } from './rebind.ts';
import { ScratchStrands } from './scratch-strands.ts';
import { type DnaList, type LiveAgent, type MergeSource, type OpenSource, openSource } from './sources.ts';

export interface ReplayOptions {
  name?: string;
  /**
   * Values for names that the sources use: missing ones, and the top-level ones of DNA. A live agent keeps the
   * variables that it closed over. Only JSON reaches a Python strand. A TypeScript strand that is given an object
   * or a function runs in this process, and not in one of its own.
   */
  rebindGlobals?: Record<string, unknown>;
  /** False leaves out the import lines of a `__context__` entry. Defaults to true. */
  allowContextImports?: boolean;
  /** Prints each of those lines to standard error. */
  verboseContextImports?: boolean;
  /** False turns every flow off. By default each strand keeps its own. */
  flow?: boolean;
}

export interface MergerOptions extends ReplayOptions, MergeChoices {
  /** Whether a live source refuses to run by itself from now on. Defaults to true. */
  closeSubclients?: boolean;
}

const optionChecks = {
  name: aString,
  rebindGlobals: anObject,
  allowContextImports: aBoolean,
  verboseContextImports: aBoolean,
  flow: aBoolean,
  fuse: aBoolean,
  hearing: aBoolean,
  closeSubclients: aBoolean,
} satisfies Record<keyof MergerOptions, unknown>;

/**
 * Makes one agent of several. They run side by side unless `fuse` is set. No source's code runs before `run`.
 *
 * @example
 * const merged = new ClientMerger([door, 'turnstile_dna.json'], { name: 'Lobby' });
 * merged.initiateAll();
 * await merged.run();
 */
export class ClientMerger {
  readonly name: string;
  readonly #options: MergerOptions;
  readonly #sources: OpenSource[];
  readonly #merge: Merge;
  readonly #initiated = new Set<GeneKind>();
  readonly #stop = new AbortController();
  #started = false;

  constructor(sources: readonly MergeSource[], options: MergerOptions = {}) {
    if (!Array.isArray(sources)) {
      throw new ConclaveError('bad_source', 'A merger takes a list of sources.', {
        hint: 'Write new ClientMerger([a, b]).',
      });
    }
    checkOptionValues('The merger', options, optionChecks);
    const { allowContextImports: contextImports, verboseContextImports, closeSubclients = true } = options;
    const onImport = (line: string, kept: boolean) => {
      if (verboseContextImports) console.error(`Context import ${kept ? 'kept' : 'skipped'}: ${line}`);
    };
    this.#options = options;
    this.#sources = sources.map((source, index) => openSource(source, index, { contextImports, onImport }));
    this.#merge = this.#mergeOf(this.#sources.map(({ genome }) => genome));
    requireStrands(this.#merge);
    this.name = this.#merge.genome.name;
    for (const { live } of closeSubclients ? this.#sources : []) if (live) closeAgent(live);
  }

  /** What `conclave dna check` would print, with each gene that a fuse overrides. */
  get findings(): Finding[] {
    const supplied = Object.keys(this.#options.rebindGlobals ?? {});
    return reported(
      check(this.#merge).filter(
        ({ kind, id }) => kind !== 'unbound_name' || !supplied.some((name) => id.endsWith(`:${name}`)),
      ),
    );
  }

  /** The genes initiated so far, in that order, each as `strand/id`. */
  get genes(): string[] {
    const all = this.#merge.groups.flatMap(({ genes }) => genes);
    const initiated = [...this.#initiated].flatMap((kind) => all.filter(({ shape }) => shape.kind === kind));
    // A shared hook is in several groups.
    return [...new Set(initiated.map(({ key }) => key))];
  }

  /** Uploads, downloads, hooks, receivers, senders, then answers. */
  initiateAll(): void {
    this.initiateUploadStates();
    this.initiateDownloadStates();
    this.initiateHooks();
    this.initiateReceivers();
    this.initiateSenders();
    this.initiateAnswers();
  }

  initiateAnswers(): void {
    this.#initiated.add('answer');
  }

  initiateUploadStates(): void {
    this.#initiated.add('upload');
  }

  initiateDownloadStates(): void {
    this.#initiated.add('download');
  }

  initiateHooks(): void {
    this.#initiated.add('hook');
  }

  initiateReceivers(): void {
    this.#initiated.add('receiver');
  }

  /** Throws `bad_sender`, and initiates none, when one needs a flow that is off. */
  initiateSenders(): void {
    for (const { genes, flow } of this.#merge.groups) {
      for (const { shape } of genes) {
        // A filter that is computed does not show in the source, so its sender is checked when it loads.
        if (shape.kind === 'sender' && isReactive(shape))
          checkSender(shape, flow && this.#options.flow !== false);
      }
    }
    this.#initiated.add('sender');
  }

  /** The merge as DNA: every gene of every source, with the sources kept apart. */
  dna(): DnaList {
    const { genome } = this.#mergeOf(
      this.#sources.map((source) => source.whole()),
      {},
    );
    return JSON.parse(writeDocument(withoutSecrets(genome)));
  }

  /** Loads the sources, connects, and resolves once the agent has stopped. */
  async run(options: RunOptions = {}): Promise<void> {
    checkRunOptions(options);
    if (this.#started) {
      throw new ConclaveError('already_running', 'A merger runs only once.', {
        hint: 'Create another to run again.',
      });
    }
    if (this.#initiated.size === 0) {
      throw new ConclaveError('not_initiated', 'The merger has no genes yet.', {
        hint: 'Call initiateAll() first.',
      });
    }
    this.#started = true;
    const values = this.#options.rebindGlobals ?? {};
    using exposed = exposeValues(values);
    const { genome } = this.#mergeOf(
      this.#sources.map((source) => source.genome),
      { exposed: exposed.expression },
    );
    const wiring = this.#initiated.has('hook') ? genome.wiring : { ...genome.wiring, shared_hooks: {} };
    using scratch = new ScratchStrands(genome);
    scratch.write();
    const strands = genome.strands.map((strand, index) => this.#loader(scratch, strand, index));
    const globals = this.#freeNames().filter((name) => Object.hasOwn(values, name));
    for (const name of globals) Reflect.set(globalThis, name, values[name]);
    const stop = () => this.quit();
    if (!options.signal) for (const signal of stopSignals) process.once(signal, stop);
    try {
      const signal = AbortSignal.any([this.#stop.signal, ...(options.signal ? [options.signal] : [])]);
      await runMergedAgent({
        name: this.name,
        wiring,
        folder: process.cwd(),
        strands,
        options: { ...options, signal },
      });
    } finally {
      for (const signal of stopSignals) process.off(signal, stop);
      for (const name of globals) Reflect.deleteProperty(globalThis, name);
    }
  }

  /** Stops the agent, letting it drain. */
  quit(): void {
    this.#stop.abort();
  }

  #loader(scratch: ScratchStrands, strand: Genome['strands'][number], index: number): StrandLoader {
    const { source, analysis } = this.#merge.strands[index] as MergedStrand;
    const { live, envFolders } = this.#sources[source] as OpenSource;
    const position = this.#merge.strands.slice(0, index).filter((each) => each.source === source).length;
    const load = live
      ? async () => ({ strand: live, options: {}, finished: Promise.resolve() })
      : () =>
          scratch.load(strand, {
            envFolders: envFolders?.[position] ?? [],
            sharesObjects: sharesObjects(analysis.source, this.#options.rebindGlobals ?? {}),
          });
    return { name: strand.name, load: async () => this.#initiatedPart(await load()) };
  }

  #mergeOf(genomes: Genome[], rebind?: { exposed?: string }): Merge {
    const values = (rebind && this.#options.rebindGlobals) ?? {};
    return mergeWith(genomes, this.#options, (strands) => ({
      strands: Object.fromEntries(
        strands.map((strand) => [strand.name, { bindings: bindingsFor(strand, values, rebind?.exposed) }]),
      ),
    }));
  }

  /** The names that live agents' handlers look for among the globals. */
  #freeNames(): string[] {
    return this.#merge.strands
      .filter(({ source }) => this.#sources[source]?.live)
      .flatMap(({ analysis }) => analysis.code.flatMap((file) => [...unboundIn(file, analysis).keys()]));
  }

  #initiatedPart(loaded: LoadedStrand | undefined): LoadedStrand | undefined {
    if (!loaded) return undefined;
    const { strand } = loaded;
    const genes = strand.genes.filter(({ shape }) => this.#initiated.has(shape.kind));
    return { ...loaded, strand: { ...strand, flow: strand.flow && this.#options.flow !== false, genes } };
  }
}

export interface TranslationOptions extends ReplayOptions {
  /** The name by which the handlers know their client. Defaults to the one that the DNA records. */
  varName?: string;
}

/** Brings one DNA back to life, in modules of its own. */
export class ClientTranslation extends ClientMerger {
  constructor(dnaList: DnaList, { varName, ...options }: TranslationOptions = {}) {
    super([{ dnaList, varName }], options);
  }
}

/** An agent's DNA, ready for `JSON.stringify`. It holds source, and none of the values of the running agent. */
export function dna(agent: LiveAgent | ClientMerger): DnaList {
  return agent instanceof ClientMerger
    ? agent.dna()
    : new ClientMerger([agent], { closeSubclients: false }).dna();
}
