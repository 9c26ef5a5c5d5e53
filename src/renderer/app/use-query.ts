import { type DependencyList, useCallback, useEffect, useState } from 'react';
import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { subscribe, useConnection } from './api.ts';

interface Answer<T> {
  /** The latest value. While a newer one loads, this is still the one before. */
  data?: T;
  error?: ErrorInfo;
  loading: boolean;
}

type Request<T> = (options: { signal: AbortSignal }) => Promise<T>;

/** Calls the API again whenever `deps` change, and drops an answer that a newer call has overtaken. */
export function useQuery<T>(request: Request<T>, deps: DependencyList): Answer<T> & { reload(): void } {
  const [answer, setAnswer] = useState<Answer<T>>({ loading: true });
  const [reloads, setReloads] = useState(0);
  const epoch = useConnection((connection) => connection.epoch);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the caller names what `request` depends on
  useEffect(() => {
    const call = new AbortController();
    const settle = (next: Answer<T>) => call.signal.aborted || setAnswer(next);
    setAnswer(({ data }) => ({ data, loading: true }));
    request({ signal: call.signal }).then(
      (data) => settle({ data, loading: false }),
      (error: unknown) => settle({ error: errorInfo(error), loading: false }),
    );
    return () => call.abort();
  }, [...deps, reloads, epoch]);
  return { ...answer, reload: useCallback(() => setReloads((count) => count + 1), []) };
}

/** The latest value of one of the API's streams. */
export function useStream<T>(open: Request<AsyncIterable<T>>, deps: DependencyList): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T>>({ loading: true });
  useEffect(() => {
    setAnswer({ loading: true });
    return subscribe(
      open,
      (data) => setAnswer({ data, loading: false }),
      (error) => setAnswer({ error, loading: false }),
    );
    // biome-ignore lint/correctness/useExhaustiveDependencies: the caller names what `open` depends on
  }, deps);
  return answer;
}
