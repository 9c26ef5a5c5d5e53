import { enableCompileCache } from 'node:module';
import { parentPort, workerData } from 'node:worker_threads';
import type { StoreCall, StoreReply } from './remote.ts';

// Each thread has its own compile cache. It must be on before the rest loads, hence the late imports.
enableCompileCache();
const [{ errorInfo }, { storeError }, { openStore }] = await Promise.all([
  import('../base/errors.ts'),
  import('./database.ts'),
  import('./store.ts'),
]);

type Methods = Record<string, (...args: unknown[]) => unknown>;

const file = workerData as string;

function answer(id: number, work: () => unknown): void {
  try {
    parentPort?.postMessage({ id, value: work() } satisfies StoreReply);
  } catch (error) {
    parentPort?.postMessage({ id, error: errorInfo(storeError(error, file)) } satisfies StoreReply);
  }
}

answer(0, () => {
  const store = openStore(file);
  parentPort?.on('message', (call: StoreCall | 'close') => {
    if (call !== 'close')
      return answer(call.id, () => (store[call.area] as unknown as Methods)[call.method]?.(...call.args));
    store.close();
    parentPort?.close();
  });
});
