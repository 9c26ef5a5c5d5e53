import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { agentEnv } from '../model/agents/reports.ts';
import { Channel } from './channel.ts';
import { hello } from './hello.ts';

export interface Invitation {
  /** For the environment of the process that is to connect. */
  env: Record<string, string>;
  revoke(): void;
}

export interface LinkServer {
  /** Holds the socket, and is removed on `close`. */
  readonly folder: string;
  /** Admits one process. `onLink` runs before any of its reports is read, so handlers set there miss none. */
  invite(onLink: (channel: Channel) => void): Invitation;
  close(): Promise<void>;
}

/** The host's end of the private socket that agents report on. */
export async function startLinkServer(): Promise<LinkServer> {
  // Not in the workspace: a socket's path may be only about 100 bytes long. The folder has mode 0700.
  const folder = mkdtempSync(join(tmpdir(), 'conclave-'));
  const path = process.platform === 'win32' ? `\\\\.\\pipe\\conclave-${randomUUID()}` : join(folder, 'link');
  const invited = new Map<string, (channel: Channel) => void>();
  const channels = new Set<Channel>();

  const server = createServer((socket) => {
    const channel = new Channel(socket);
    channels.add(channel);
    void channel.closed.then(() => channels.delete(channel));
    channel.handle(hello, (token) => {
      const onLink = invited.get(token);
      invited.delete(token);
      if (onLink) onLink(channel);
      else channel.close();
    });
  });
  await once(server.listen(path), 'listening');

  return {
    folder,
    invite(onLink) {
      const token = randomUUID();
      invited.set(token, onLink);
      return {
        env: { [agentEnv.link]: path, [agentEnv.linkToken]: token },
        revoke: () => invited.delete(token),
      };
    },
    async close() {
      server.close();
      for (const channel of channels) channel.close();
      await once(server, 'close');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
