import { realpathSync } from 'node:fs';
import { Readable } from 'node:stream';
import { ConclaveError } from '../base/errors.ts';
import { fileError } from '../base/node/files.ts';
import { describeThrown } from '../client/define/places.ts';
import { type RunInterceptor, runInterception } from '../client/define/run-interceptor.ts';
import type { LoadedStrand, StrandSource } from '../client/strand.ts';
import { importEntry } from './import-hook.ts';

let queue: Promise<unknown> = Promise.resolve();

/**
 * Runs an `agent.ts` or `agent.py` as far as its call of `run()`, and takes its strand from there.
 * Resolves to undefined when the source ends without making an agent.
 */
export async function loadStrand(source: StrandSource): Promise<LoadedStrand | undefined> {
  if (source.file.endsWith('.py')) return (await import('./python/index.ts')).loadPythonStrand(source);
  // Each borrows the process's arguments and input while it loads, so they take turns.
  const loading = queue.then(() => loadModule(source));
  queue = loading.catch(() => {});
  return loading;
}

async function loadModule({ file, args, stdin }: StrandSource): Promise<LoadedStrand | undefined> {
  const entry = realFile(file);
  const restore = lendProcess([process.execPath, entry, ...args], stdin);
  const offered = Promise.withResolvers<Omit<LoadedStrand, 'finished'>>();
  const interceptor: RunInterceptor = { onRun: offered.resolve };
  runInterception.set(interceptor);
  const finished = importEntry(entry).catch((error) => {
    throw ConclaveError.from(describeThrown(error));
  });
  try {
    const offer = await Promise.race([offered.promise, finished]);
    if (offer) return { ...offer, finished };
    return interceptor.created && { strand: interceptor.created, options: {}, finished };
  } finally {
    runInterception.set(undefined);
    restore();
  }
}

export function realFile(file: string): string {
  try {
    return realpathSync(file);
  } catch (cause) {
    throw fileError(cause, file);
  }
}

function lendProcess(argv: string[], stdin: boolean): () => void {
  const own = { argv: process.argv, stdin: Object.getOwnPropertyDescriptor(process, 'stdin') ?? {} };
  process.argv = argv;
  // Silent, not closed: many agents take the end of their input as the order to quit.
  if (!stdin)
    Object.defineProperty(process, 'stdin', { value: new Readable({ read() {} }), configurable: true });
  return () => {
    process.argv = own.argv;
    Object.defineProperty(process, 'stdin', own.stdin);
  };
}
