import { once } from 'node:events';
import { RPCLink } from '@orpc/client/websocket';
import { WebSocket as NodeWebSocket } from 'ws';
import { type Api, apiProtocols, createApi } from '../api/client.ts';
import { onHost } from '../api/on-host.ts';
import { addressFile } from '../main/host/address.ts';
import { ConclaveError } from '../model/errors.ts';
import type { Workspace } from '../system/workspace.ts';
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
  return { api: createApi(link), url: `${origin}/#token=${token}`, close: () => socket.close() };
}

export async function connectToHost(workspace: Workspace): Promise<Connection> {
  const connection = await findHost(workspace);
  if (connection) return connection;
  throw new ConclaveError('no_host', 'Conclave is not running in this workspace.', {
    where: { file: workspace.root },
    hint: 'Open the app or run `conclave serve` there, or name another with --workspace.',
  });
}

/** Another host is reached through the workspace's own, which is started for the while if it is not running. */
export async function connectToTarget({ workspace, on }: Target): Promise<{ api: Api; close(): unknown }> {
  if (on === undefined) return connectToHost(workspace);
  const { api, close } =
    (await findHost(workspace)) ??
    (await (await import('../main/host/host.ts')).startHost({ workspace, relayPort: 0 }));
  return { api: onHost(api, on), close };
}
