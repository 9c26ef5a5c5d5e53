import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { defaultLimits } from '../base/limits.ts';
import type { LoadedStrand, StrandSource } from '../client/strand.ts';
import type { StrandHeader } from '../dna/format.ts';
import { strandFolder } from '../dna/manifest.ts';
import { servingFileOf } from '../dna/serving.ts';
import { readDotenv } from '../launch/project.ts';
import { hostLink } from '../link/host-link.ts';
import { agentEnv, strandVariablesRequest, type VariableChanges } from '../model/agents/reports.ts';
import { importEntry, realFile } from './import-hook.ts';
import { captureStrand, loadingStrand } from './typescript/capture-strand.ts';
import { loadTypeScriptStrand } from './typescript/index.ts';

interface SourceOptions {
  /** They come after the strand's own. */
  args?: string[];
  stdin: boolean;
  /** The folders whose `.env` files are the strand's, the last winning. Defaults to its own folder. */
  envFolders?: string[];
}

export interface PreparedStrand extends StrandSource {
  name: string;
  /** How `env` differs from this process's environment. */
  changes: VariableChanges;
}

/** How to start the strand whose folder is under `root`. It inherits the environment as it is at this call. */
export async function prepareStrand(
  root: string,
  header: StrandHeader,
  options: SourceOptions,
): Promise<PreparedStrand> {
  const { name } = header;
  const folder = join(root, strandFolder(name));
  const { args = [], stdin, envFolders = [folder] } = options;
  const link = hostLink();
  const env = { ...process.env, [agentEnv.strand]: name };
  const dotenv = readDotenv(envFolders, defaultLimits);
  const own = { ...dotenv, ...header.env };
  const changes =
    link && Object.keys(own).length > 0
      ? await link.call(strandVariablesRequest, { strand: name, dotenv, env: header.env })
      : own;
  applyChanges(env, changes);
  return {
    name,
    file: join(folder, servingFileOf(header)?.file ?? header.entry),
    args: [...header.arguments, ...args],
    env,
    changes,
    stdin,
  };
}

export function applyChanges(env: NodeJS.ProcessEnv, changes: VariableChanges): void {
  for (const [variable, value] of Object.entries(changes)) {
    if (value === null) delete env[variable];
    else env[variable] = value;
  }
}

/**
 * Runs an `agent.ts` or `agent.py` in a process of its own as far as its call of `run()`, and takes its strand
 * from there. Resolves to undefined when the source ends without making an agent.
 */
export async function loadStrand(source: PreparedStrand): Promise<LoadedStrand | undefined> {
  if (source.file.endsWith('.py')) return (await import('./python/index.ts')).loadPythonStrand(source);
  return loadTypeScriptStrand(source.name, source);
}

/** Makes a TypeScript source the program of this process, which must hold nothing else. */
export function runAsProgram({ name, file, args, changes }: PreparedStrand): Promise<void> {
  applyChanges(process.env, { ...changes, [agentEnv.strand]: name });
  process.chdir(dirname(file));
  process.argv = [process.execPath, file, ...args];
  return importEntry(realFile(file));
}

let loadingHere: Promise<unknown> = Promise.resolve();

/**
 * As `loadStrand`, for a TypeScript source that needs this process's own objects. It has its arguments and input
 * only while it loads. Its variables stay set, for the caller to restore.
 */
export function loadStrandHere(source: PreparedStrand): Promise<LoadedStrand | undefined> {
  // There is one `process.argv`, so such sources take turns.
  const loading = loadingHere.then(async () => {
    const file = realFile(source.file);
    applyChanges(process.env, source.changes);
    const restore = setInput([process.execPath, file, ...source.args], source.stdin);
    return loadingStrand.run(source.name, () => captureStrand(file)).finally(restore);
  });
  loadingHere = loading.catch(() => {});
  return loading;
}

function setInput(argv: string[], stdin: boolean): () => void {
  const own = { argv: process.argv, stdin: Object.getOwnPropertyDescriptor(process, 'stdin') ?? {} };
  process.argv = argv;
  // The input is silent and not closed, since many agents quit when their input ends.
  if (!stdin)
    Object.defineProperty(process, 'stdin', { value: new Readable({ read() {} }), configurable: true });
  return () => {
    process.argv = own.argv;
    Object.defineProperty(process, 'stdin', own.stdin);
  };
}
