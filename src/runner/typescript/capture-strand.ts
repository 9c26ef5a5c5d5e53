import { AsyncLocalStorage } from 'node:async_hooks';
import { ConclaveError } from '../../base/errors.ts';
import { readText } from '../../base/node/files.ts';
import { describeThrown } from '../../client/define/places.ts';
import { type RunInterceptor, runInterception } from '../../client/define/run-interceptor.ts';
import type { LoadedStrand } from '../../client/strand.ts';
import { importEntry } from '../import-hook.ts';

/** The name of the strand whose source is loading. */
export const loadingStrand = new AsyncLocalStorage<string>();

/**
 * Runs an `agent.ts` in this process as far as its call of `run()`, and takes its strand from there. Of a source
 * that never calls `run()` it takes the last agent made, and resolves to undefined when there is none.
 *
 * A source may reach `run()` after its module has finished, from a `main()` that it does not await. With `idle`,
 * which resolves once the process has nothing left to do, such a source is waited for.
 */
export async function captureStrand(
  file: string,
  idle?: Promise<unknown>,
): Promise<LoadedStrand | undefined> {
  const offered = Promise.withResolvers<Omit<LoadedStrand, 'finished'>>();
  const interceptor: RunInterceptor = { onRun: offered.resolve };
  runInterception.set(interceptor);
  const finished = importEntry(file).catch((error) => {
    throw ConclaveError.from(describeThrown(error));
  });
  const gaveUp = finished.then(async () => {
    // A source that only defines its agent may keep a timer going, and then the process is never idle.
    const onlyDefines = interceptor.created && !/\.run\b/.test(readText(file, Infinity));
    if (!onlyDefines) await idle;
    return undefined;
  });
  try {
    const offer = await Promise.race([offered.promise, gaveUp]);
    if (offer) return { ...offer, finished };
    return interceptor.created && { strand: interceptor.created, options: {}, finished };
  } finally {
    runInterception.set(undefined);
  }
}
