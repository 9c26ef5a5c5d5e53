import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { RPCLink } from '@orpc/client/websocket';
import { WebSocket as NodeWebSocket } from 'ws';
import { type Api, apiProtocols, catchCall, createApi, rethrowCarried } from '../api/client.ts';
import { onHost } from '../api/on-host.ts';
import { ConclaveError, errorInfo } from '../base/errors.ts';
import { isLocked } from '../base/node/lock.ts';
import { type HostOptions, startHost } from '../main/headless.ts';
import { addressFile, hostLockPath } from '../workspace/host-address.ts';
import type { Workspace } from '../workspace/workspace.ts';

const ANSWER_MS = 10_000;
const RETRY_MS = 200;

export interface HostConnection {
  api: Api;
  /** The UI's address, token included. */
  url: string;
  close(): void;
}

/** The workspace's running host, or undefined when it has none. Throws if it has one that does not answer. */
export async function findHost(
  workspace: Workspace,
  answerMs = ANSWER_MS,
): Promise<HostConnection | undefined> {
  const address = addressFile(workspace).read();
  if (!address) return undefined;
  const { origin, token } = address;
  const socket = new NodeWebSocket(origin.replace('http', 'ws'), apiProtocols(token));
  socket.on('error', () => socket.terminate());
  const deadline = AbortSignal.timeout(answerMs);
  try {
    await once(socket, 'open', { signal: deadline });
  } catch {
    socket.terminate();
    // A host that was killed leaves its address behind. Only a living one holds the lock.
    if (deadline.aborted && isLocked(hostLockPath(workspace)))
      throw notAnswering(workspace, address.pid, answerMs);
    return undefined;
  }
  const link = new RPCLink({ websocket: socket as unknown as WebSocket });
  const explain = (cause: unknown): never => {
    if (socket.readyState === socket.OPEN) return rethrowCarried(cause);
    throw new ConclaveError('no_host', 'Conclave has stopped.', {
      where: { file: workspace.root },
      hint: 'What was asked of it may or may not have been done.',
      cause,
    });
  };
  const api = createApi({ call: (...request) => catchCall(link.call(...request), explain) });
  return { api, url: `${origin}/#token=${token}`, close: () => socket.close() };
}

function notAnswering(workspace: Workspace, pid: number, waitedMs: number): ConclaveError {
  const message = `Conclave is running in this workspace as process ${pid}, but has not answered in ${waitedMs / 1000} s.`;
  return new ConclaveError('host_not_answering', message, {
    where: { file: workspace.root },
    hint: `If it was suspended, as by Ctrl+Z, resume it with \`fg\` or \`kill -CONT ${pid}\`. If it hangs, end it.`,
  });
}

export async function connectToHost(workspace: Workspace): Promise<HostConnection> {
  const connection = await findHost(workspace);
  if (connection) return connection;
  throw new ConclaveError('no_host', 'Conclave is not running in this workspace.', {
    where: { file: workspace.root },
    hint: 'Open the app or run `conclave serve` there, or name another with --workspace.',
  });
}

/** A host's API, and how to let go of it. */
interface HostHandle {
  api: Api;
  close(): unknown;
}

/** The running host, or else one in this process, which lasts until `close`. */
export async function findOrStartHost(options: HostOptions): Promise<HostHandle> {
  for (const deadline = Date.now() + ANSWER_MS; ; await sleep(RETRY_MS)) {
    try {
      return (await findHost(options.workspace)) ?? (await startHost(options));
    } catch (error) {
      // The host that holds the workspace may be starting, or be another command's and about to close.
      if (errorInfo(error).code !== 'workspace_in_use' || Date.now() > deadline) throw error;
    }
  }
}

/** Connects to the workspace's host, or through it to the host that `--on` names. */
export async function connectToTarget(workspace: Workspace, on?: string): Promise<HostHandle> {
  if (on === undefined) return connectToHost(workspace);
  const { api, close } = await findOrStartHost({ workspace, relayPort: 0 });
  return { api: onHost(api, on), close };
}
