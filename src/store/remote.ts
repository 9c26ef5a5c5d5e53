import { Worker } from 'node:worker_threads';
import { ConclaveError, type ErrorInfo } from '../base/errors.ts';
import { modulePath } from '../base/node/paths.ts';
import type { Store } from './store.ts';

type Area = Exclude<keyof Store, 'close'>;
type Remote<T> = {
  [K in keyof T]: T[K] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Result>
    : never;
};

/** The store on its own thread. Calls run in the order made; arguments and results are structured clones. */
export type RemoteStore = { [A in Area]: Remote<Store[A]> } & { close(): Promise<void> };

export type StoreCall = { id: number; area: Area; method: string; args: unknown[] };
/** Reply 0 says whether the database opened. */
export type StoreReply = { id: number; value?: unknown; error?: ErrorInfo };

export async function startStore(file: string): Promise<RemoteStore> {
  // Left to itself, V8 lets this thread's short-lived garbage take far more memory under load.
  const resourceLimits = { maxYoungGenerationSizeMb: 12 };
  const worker = new Worker(modulePath('store/worker'), { workerData: file, resourceLimits });
  const waiting = new Map<number, PromiseWithResolvers<unknown>>();
  let lastId = 0;
  let stopped: Error | undefined;

  worker.on('message', ({ id, value, error }: StoreReply) => {
    if (error) waiting.get(id)?.reject(ConclaveError.from(error));
    else waiting.get(id)?.resolve(value);
    waiting.delete(id);
  });
  worker.on('error', (error: Error) => {
    stopped = error;
  });
  const exited = new Promise<void>((resolve) => {
    worker.once('exit', () => {
      stopped ??= new ConclaveError('store_closed', 'The database has been closed.');
      for (const call of waiting.values()) call.reject(stopped);
      resolve();
    });
  });

  function reply(id: number): Promise<unknown> {
    if (stopped) return Promise.reject(stopped);
    const call = Promise.withResolvers<unknown>();
    waiting.set(id, call);
    return call.promise;
  }

  function remote<A extends Area>(area: A): RemoteStore[A] {
    const call = async (method: string, args: unknown[]) => {
      worker.postMessage({ id: ++lastId, area, method, args } satisfies StoreCall);
      return reply(lastId);
    };
    return new Proxy({} as RemoteStore[A], {
      // The proxy has no `then`, or returning it from an async function would send a call of that name to the store.
      get: (_, method: string) =>
        method === 'then' ? undefined : (...args: unknown[]) => call(method, args),
    });
  }

  await reply(0);
  return {
    messages: remote('messages'),
    traces: remote('traces'),
    loom: remote('loom'),
    spans: remote('spans'),
    close() {
      worker.postMessage('close');
      return exited;
    },
  };
}
