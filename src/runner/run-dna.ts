import { join } from 'node:path';
import { languageOf } from '../dna/genome.ts';
import { strandFolder } from '../dna/manifest.ts';
import { readDnaFolder } from '../dna/read/source.ts';
import { strandHeader } from '../dna/write/document.ts';
import { importEntry } from './import-hook.ts';
import { realFile } from './load-strand.ts';
import { environmentSetter, loadersOf, ownConfig, runJoined } from './run-strands.ts';

/** Runs a folder that holds only DNA. The launch has unpacked its strands into `state/`. */
export async function runDna(folder: string, args: string[]): Promise<void> {
  const genome = readDnaFolder(folder);
  const { name, wiring } = genome;
  const root = join(folder, 'state');

  const [only, ...others] = genome.strands;
  const own = ownConfig(folder);
  if (only && others.length === 0 && languageOf(only.entry) === 'typescript' && !own.config) {
    // A clone is the program that its original was, even one that runs several agents or a merger.
    const home = join(root, strandFolder(only.name));
    environmentSetter()(only.env);
    process.chdir(home);
    process.argv = [process.execPath, join(home, only.entry), ...only.args, ...args];
    return importEntry(realFile(join(home, only.entry)));
  }
  const strands = loadersOf(root, genome.strands.map(strandHeader), wiring, { args, ownsProcess: true });
  const carried = genome.config === undefined ? {} : ownConfig(root);
  await runJoined({ name, wiring, folder, strands, options: { ...carried, ...own } });
}
