import { join } from 'node:path';
import { languageOf } from '../dna/genome.ts';
import { readDnaFolder } from '../dna/read/source.ts';
import { strandHeader } from '../dna/write/document.ts';
import { prepareStrand, runAsProgram } from './load-strand.ts';
import { folderLoaders, ownConfig, runMergedAgent } from './run-strands.ts';

/** Runs a folder that holds only DNA. The launch has unpacked its strands into `state/`. */
export async function runDna(folder: string, args: string[]): Promise<void> {
  const genome = readDnaFolder(folder);
  const { name, wiring } = genome;
  const root = join(folder, 'state');

  const [only, ...others] = genome.strands;
  const own = ownConfig(folder);
  if (only && others.length === 0 && languageOf(only.entry) === 'typescript' && !own.config) {
    // A clone is the program that its original was, even one that runs several agents or a merger.
    return runAsProgram(await prepareStrand(root, strandHeader(only), { args, stdin: true }));
  }
  const strands = folderLoaders(root, genome.strands.map(strandHeader), wiring, args);
  const carried = genome.config === undefined ? {} : ownConfig(root);
  await runMergedAgent({ name, wiring, folder, strands, options: { ...carried, ...own } });
}
