import { once } from 'node:events';
import { RPCLink } from '@orpc/client/websocket';
import { WebSocket as NodeWebSocket } from 'ws';
import { type Api, apiProtocols, catchCall, createApi, rethrowCarried } from '../api/client.ts';
import { onHost } from '../api/on-host.ts';
import { ConclaveError } from '../base/errors.ts';
import { type HostOptions, startHost } from '../main/headless.ts';
import { addressFile } from '../workspace/host-address.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Target } from './command.ts';

export interface Connection {
  api: Api;
  /** The UI's address, token included. */
  url: string;
  close(): void;
}

/** The workspace's running host, or undefined when it has none. */
export async function findHost(workspace: Workspace): Promise<Connection | undefined> {
  const address = addressFile(workspace).read();
  if (!address) return undefined;
  const { origin, token } = address;
  const socket = new NodeWebSocket(origin.replace('http', 'ws'), apiProtocols(token), {
    handshakeTimeout: 10_000,
  });
  socket.on('error', () => socket.terminate());
  try {
    await once(socket, 'open');
  } catch {
    // A host that was killed leaves its address behind.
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

export async function connectToHost(workspace: Workspace): Promise<Connection> {
  const connection = await findHost(workspace);
  if (connection) return connection;
  throw new ConclaveError('no_host', 'Conclave is not running in this workspace.', {
    where: { file: workspace.root },
    hint: 'Open the app or run `conclave serve` there, or name another with --workspace.',
  });
}

type Hold = { api: Api; close(): unknown };

/** The running host, or else one in this process, which lasts until `close`. */
export async function findOrStartHost(options: HostOptions): Promise<Hold> {
  return (await findHost(options.workspace)) ?? startHost(options);
}

/** Another host is reached through the workspace's own. */
export async function connectToTarget({ workspace, on }: Target): Promise<Hold> {
  if (on === undefined) return connectToHost(workspace);
  const { api, close } = await findOrStartHost({ workspace, relayPort: 0 });
  return { api: onHost(api, on), close };
}
