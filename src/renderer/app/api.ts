import { RPCLink as PortLink } from '@orpc/client/message-port';
import { RPCLink as SocketLink } from '@orpc/client/websocket';
import { create } from 'zustand';
import { type ApiLink, apiProtocols, createApi } from '../../api/client.ts';
import { onHost } from '../../api/on-host.ts';
import { ConclaveError, ErrorInfo, errorInfo } from '../../base/errors.ts';
import { isOutOfReach } from '../../model/cluster.ts';
import type { HostState, Shell } from '../../model/shell.ts';
import { toast } from '../ui/feedback/toast.tsx';
import { shell } from '../ui/shell.ts';
import { viewedHost } from '../ui/viewed-host.ts';

interface Connection {
  state: HostState;
  /** Counts connections, so it changes when the host has restarted or is back in reach. */
  epoch: number;
}

export const useConnection = create<Connection>(() => ({ state: { type: 'starting' }, epoch: 0 }));

let link = Promise.withResolvers<ApiLink>();

/** The API of the window's own host. A call made while the host is away waits for it. */
export const localApi = createApi({ call: async (...request) => (await link.promise).call(...request) });

/** The API of the host that the window shows. */
export const api = viewedHost === undefined ? localApi : onHost(localApi, viewedHost);

/** Follows one of the API's streams, and reopens it when the host restarts. Returns the function that stops it. */
export function subscribe<T>(
  open: (options: { signal: AbortSignal }) => Promise<AsyncIterable<T>>,
  onValue: (value: T) => void,
  onError: (error: ErrorInfo) => void = toast.error,
): () => void {
  let current = new AbortController();

  async function follow(): Promise<void> {
    current.abort();
    current = new AbortController();
    const { signal } = current;
    try {
      for await (const value of await open({ signal })) if (!signal.aborted) onValue(value);
    } catch (error) {
      // A broken connection is not reported here, since it has a banner of its own.
      if (signal.aborted || (error as Error).name === 'AbortError') return;
      const carried = ErrorInfo.safeParse((error as { data?: unknown }).data);
      const info = carried.success ? carried.data : errorInfo(error);
      if (!isOutOfReach(info)) onError(info);
    }
  }

  void follow();
  const stop = useConnection.subscribe(({ epoch }, before) => {
    if (epoch !== before.epoch && before.epoch > 0) void follow();
  });
  return () => {
    stop();
    current.abort();
  };
}

export function connect(): void {
  if (shell) connectPort(shell);
  else connectSocket();
}

function connectPort(desktop: Shell): void {
  window.addEventListener('message', ({ data, source, ports: [port] }) => {
    if (source !== window || data !== 'conclave:port' || !port) return;
    connected(new PortLink({ port }));
    port.start();
  });
  desktop.connect((state) => state.type === 'ready' || disconnected(state));
}

function connected(opened: ApiLink): void {
  link.resolve(opened);
  link = { ...link, promise: Promise.resolve(opened) };
  useConnection.setState(({ epoch }) => ({ state: { type: 'ready' }, epoch: epoch + 1 }));
}

function disconnected(state: HostState): void {
  if (useConnection.getState().state.type === 'ready') link = Promise.withResolvers();
  useConnection.setState({ state });
}

function connectSocket(): void {
  // The token leaves the address bar, and so the history, but stays with this tab for a reload.
  const given = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (given) sessionStorage.setItem('token', given);
  history.replaceState(null, '', location.pathname);
  window.addEventListener('hashchange', () => location.reload());

  const socket = new WebSocket(`ws://${location.host}`, apiProtocols(sessionStorage.getItem('token') ?? ''));
  socket.addEventListener('open', () => connected(new SocketLink({ websocket: socket })));
  socket.addEventListener('close', () => {
    const { info } = new ConclaveError('no_host', 'The host has stopped, or this address lacks its token.', {
      hint: 'Open the address that `conclave serve` or `conclave url` prints.',
    });
    disconnected({ type: 'failed', error: info });
  });
}
