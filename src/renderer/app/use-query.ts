import { type DependencyList, useCallback, useEffect, useRef, useState } from 'react';
import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { useOnReturn } from '../ui/use-on-return.ts';
import { subscribe, useConnection } from './api.ts';
import { useViewActive } from './navigation.ts';

interface QueryState<T> {
  /** While a query loads, its value or its error is still the one before, so that neither blinks. */
  data?: T;
  error?: ErrorInfo;
  loading: boolean;
}

type Request<T> = (options: { signal: AbortSignal }) => Promise<T>;

interface Query<T> extends QueryState<T> {
  /** Resolves once the new answer is in. */
  reload(): Promise<void>;
}

/** Calls the API again whenever `deps` change, and drops an answer that a newer call has overtaken. */
export function useQuery<T>(request: Request<T>, deps: DependencyList): Query<T> {
  const [answer, setAnswer] = useState<QueryState<T>>({ loading: true });
  const epoch = useConnection((connection) => connection.epoch);
  const latest = useRef<{ request: Request<T>; call?: AbortController; done?: Promise<unknown> }>({
    request,
  });
  latest.current.request = request;

  const reload = useCallback(async () => {
    const query = latest.current;
    query.call?.abort();
    query.call = new AbortController();
    const { signal } = query.call;
    setAnswer((before) => ({ ...before, loading: true }));
    query.done = query.request({ signal }).then(
      (data) => signal.aborted || setAnswer({ data, loading: false }),
      (error: unknown) => signal.aborted || setAnswer({ error: errorInfo(error), loading: false }),
    );
    // If a newer call overtakes this one, its answer is the one to wait for.
    for (let awaited: unknown; awaited !== query.done; await awaited) awaited = query.done;
  }, []);

  useEffect(() => {
    void reload();
    return () => latest.current.call?.abort();
  }, [...deps, epoch, reload]);
  return { ...answer, reload };
}

const REREAD_MS = 2000;

/**
 * A stored value that a form edits. Another window, the command line or an editor may change it, so it is read
 * again every few seconds while it is in view, and when the user returns to the window.
 */
export function useStoredValue<T>(request: Request<T>, deps: DependencyList): Query<T> {
  const inView = useViewActive();
  const query = useQuery(request, [...deps, inView]);
  const { loading, reload } = query;
  useOnReturn(reload);
  useEffect(() => {
    if (loading || !inView) return;
    const timer = setInterval(reload, REREAD_MS);
    return () => clearInterval(timer);
  }, [loading, inView, reload]);
  return query;
}

/**
 * The latest value of one of the API's streams. While `open` is false there is none. With `keep`, a value stays
 * until the next has come: while the stream is closed, while it is opened again, and beside an error.
 */
export function useStream<T>(
  open: Request<AsyncIterable<T>> | false,
  deps: DependencyList,
  { keep = false } = {},
): QueryState<T> {
  const [answer, setAnswer] = useState<QueryState<T>>({ loading: true });
  useEffect(() => {
    const show = (state: QueryState<T>) => setAnswer(({ data }) => (keep ? { data, ...state } : state));
    show({ loading: open !== false });
    if (!open) return;
    return subscribe(
      open,
      (data) => show({ data, loading: false }),
      (error) => show({ error, loading: false }),
    );
    // biome-ignore lint/correctness/useExhaustiveDependencies: the caller names what `open` depends on
  }, deps);
  return answer;
}
