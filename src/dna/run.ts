import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { documentFile } from '../system/document.ts';
import { writeAtomically } from '../system/files.ts';
import { pathFault } from './files.ts';
import { digest, type Files, isCode } from './genome.ts';
import { strandFiles } from './merged-folder.ts';
import { readDnaFolder } from './read-source.ts';
import { loaderOf, ownConfig, runJoined } from './run-joined.ts';
import { strandHeader } from './write-document.ts';

/** Runs a folder that holds only DNA. Its strands are unpacked into `state/`, where what they write is kept. */
export async function runDna(folder: string, args: string[]): Promise<void> {
  const genome = readDnaFolder(folder);
  const { name, wiring } = genome;
  const root = join(folder, 'state');
  unpack(root, strandFiles(genome));
  const only = genome.strands.length === 1;
  const strands = genome.strands.map((strand) => loaderOf(root, strandHeader(strand), wiring, args, only));
  const carried = genome.config === undefined ? {} : ownConfig(root);
  await runJoined({ name, wiring, folder, strands, options: { ...carried, ...ownConfig(folder) } });
}

/** Writes only the files that the DNA has changed since the last run, so that an agent's own data survives. */
function unpack(root: string, files: Files): void {
  const record = documentFile(join(root, 'unpacked.json'), {
    version: 1,
    schema: z.object({ digests: z.record(z.string(), z.string()) }),
  });
  const before = new Map(Object.entries(record.read()?.digests ?? {}));
  const digests = new Map([...files].map(([path, content]) => [path, digest(content)]));
  for (const path of before.keys()) {
    if (!files.has(path) && isCode(path) && !pathFault(path)) rmSync(join(root, path), { force: true });
  }
  for (const [path, content] of files) {
    const file = join(root, path);
    if (before.get(path) !== digests.get(path) || !existsSync(file)) writeAtomically(file, content);
  }
  record.write({ digests: Object.fromEntries(digests) });
}
