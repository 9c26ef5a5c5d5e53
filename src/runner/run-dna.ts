import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { ConclaveError } from '../base/errors.ts';
import { documentFile } from '../base/node/document.ts';
import { readText, writeAtomically } from '../base/node/files.ts';
import { digest, type Files, isCode, languageOf, pathFault, textOf } from '../dna/genome.ts';
import { strandFolder } from '../dna/manifest.ts';
import { readDnaFolder } from '../dna/read/source.ts';
import { strandHeader } from '../dna/write/document.ts';
import { strandFiles } from '../dna/write/merged-folder.ts';
import { hostLink } from '../link/host-link.ts';
import { phaseReport } from '../model/agents/reports.ts';
import { importEntry } from './import-hook.ts';
import { realFile } from './load-strand.ts';
import { environmentSetter, loadersOf, ownConfig, runJoined } from './run-strands.ts';

/** Runs a folder that holds only DNA. Its strands are unpacked into `state/`, where what they write is kept. */
export async function runDna(folder: string, args: string[]): Promise<void> {
  const genome = readDnaFolder(folder);
  const { name, wiring } = genome;
  const root = join(folder, 'state');
  const files = strandFiles(genome);
  unpack(root, files);
  await installPackages(root, textOf(files, 'package.json'));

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

/** The app installs what a folder's package.json names, but cannot see one that is inside DNA. */
async function installPackages(root: string, manifest: string | undefined): Promise<void> {
  const stamp = join(root, 'node_modules', '.conclave-unpacked');
  if (manifest === undefined || (existsSync(stamp) && readText(stamp) === manifest)) return;
  hostLink()?.notify(phaseReport, { type: 'installing', step: 'Installing npm packages' });
  // Windows can start npm only through a shell. Nothing from the DNA is in the command.
  const npm = spawn('npm install --no-audit --no-fund', { cwd: root, shell: true, stdio: ['ignore', 2, 2] });
  const [code] = await once(npm, 'close');
  if (code !== 0) {
    throw new ConclaveError('install_failed', 'Its npm packages could not be installed.', {
      where: { file: join(root, 'package.json') },
      hint: "Check that npm is installed, and the packages' names. The terminal has the details.",
    });
  }
  writeAtomically(stamp, manifest);
  hostLink()?.notify(phaseReport, { type: 'starting' });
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
