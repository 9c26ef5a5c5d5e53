import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { LoadedStrand } from '../../client/strand.ts';
import { type Genome, languageOf, type StrandDna } from '../../dna/genome.ts';
import { strandHeader } from '../../dna/write/document.ts';
import { writeFiles } from '../../dna/write/folder.ts';
import { strandFiles } from '../../dna/write/merged-folder.ts';
import { hostLink } from '../../link/host-link.ts';
import { packagesRequest, type VariableChanges } from '../../model/agents/reports.ts';
import { applyChanges, loadStrand, loadStrandHere, prepareStrand } from '../load-strand.ts';
import { localInstallOptions } from '../local-install.ts';
import { getsInput } from '../run-strands.ts';

export interface ScratchStrandOptions {
  /** The folders whose `.env` files the strand had. No copy is made of those. */
  envFolders: string[];
  /** Whether it must run in this process. */
  sharesObjects: boolean;
}

/** A temporary copy of a merger's strands, from which they run. Disposing of it undoes all that it did. */
export class ScratchStrands implements Disposable {
  readonly #genome: Genome;
  readonly #root = mkdtempSync(join(tmpdir(), 'conclave-merger-'));
  /** Puts back the variables that strands in this process have set. */
  readonly #undo: VariableChanges = {};

  constructor(genome: Genome) {
    this.#genome = genome;
  }

  write(): void {
    writeFiles(this.#root, strandFiles(this.#genome));
  }

  /** Call it for every strand in one turn, so that none inherits the variables of one in this process. */
  async load(
    strand: StrandDna,
    { envFolders, sharesObjects }: ScratchStrandOptions,
  ): Promise<LoadedStrand | undefined> {
    const stdin = getsInput(strand.name, this.#genome.strands, this.#genome.wiring);
    const source = await prepareStrand(this.#root, strandHeader(strand), { stdin, envFolders });
    if (languageOf(strand.entry) === 'typescript') await installPackages(dirname(source.file));
    if (!sharesObjects) return loadStrand(source);

    const variables = Object.keys(source.changes);
    for (const name of variables) if (!(name in this.#undo)) this.#undo[name] = process.env[name] ?? null;
    if (variables.length + source.args.length > 0) {
      console.error(
        `The strand ${strand.name} shares this process's variables, arguments and folder, because rebindGlobals gives it an object or a function.`,
      );
    }
    return loadStrandHere(source);
  }

  [Symbol.dispose](): void {
    applyChanges(process.env, this.#undo);
    rmSync(this.#root, { recursive: true, force: true });
  }
}

/** No launch can install these beforehand, since a merger's sources are known only once its script runs. */
async function installPackages(folder: string): Promise<void> {
  if (!existsSync(join(folder, 'package.json'))) return;
  const link = hostLink();
  if (link) return link.call(packagesRequest, folder);
  const npm = await import('../../launch/install/npm.ts');
  await npm.installPackages(folder, localInstallOptions());
}
