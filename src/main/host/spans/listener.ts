import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import pLimit from 'p-limit';
import type { SpanAddress } from '../../../api/spans.ts';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { isToken } from '../../../base/node/token.ts';
import type { Gateway } from '../../../gateway/gateway.ts';
import { spanAddressFile } from '../../../workspace/span-address.ts';
import type { Workspace } from '../../../workspace/workspace.ts';

/** Takes the spans of programs that were not started here, on a port of loopback that stays the workspace's. */
export class OutsideListener {
  readonly #file: ReturnType<typeof spanAddressFile>;
  readonly #gateway: Gateway;
  /** Two windows may ask at once, and must get one address. */
  readonly #inOrder = pLimit(1);
  #server?: Server;
  #token = '';
  #problem?: ErrorInfo;

  constructor(workspace: Workspace, gateway: Gateway) {
    this.#file = spanAddressFile(workspace);
    this.#gateway = gateway;
  }

  /** Listens if the workspace has an address. A failure does not keep the host from starting: `address` tells of it. */
  async resume(): Promise<void> {
    try {
      if (this.#file.read()) await this.open({});
    } catch (error) {
      this.#problem = errorInfo(error);
    }
  }

  address(): SpanAddress | null {
    const saved = this.#file.read();
    return saved ? { ...addressOf(saved), problem: this.#problem } : null;
  }

  open(wanted: { port?: number; newToken?: boolean }): Promise<SpanAddress> {
    return this.#inOrder(async () => {
      const saved = this.#file.read();
      const token = (!wanted.newToken && saved?.token) || randomBytes(24).toString('base64url');
      const port = await this.#listen(wanted.port ?? saved?.port ?? 0);
      if (port !== saved?.port || token !== saved.token) this.#file.update(() => ({ port, token }));
      this.#token = token;
      this.#problem = undefined;
      return addressOf({ port, token });
    });
  }

  forget(): Promise<void> {
    return this.#inOrder(() => {
      this.close();
      this.#problem = undefined;
      rmSync(this.#file.path, { force: true });
    });
  }

  close(): void {
    this.#server?.close().closeAllConnections();
    this.#server = undefined;
  }

  /** The port that it had stays open if the new one is taken. */
  async #listen(port: number): Promise<number> {
    if (this.#server && portOf(this.#server) === port) return port;
    const server = createServer((request, response) => {
      // Some exporters take an address and no headers, so the token may also begin the path.
      const [, inPath, path = ''] = /^(?:\/(?!v1\/)([\w-]+)(?=\/))?([^?]*)/.exec(request.url ?? '') ?? [];
      const inHeader = /^Bearer(?: +|%20)(.+)/i.exec(request.headers.authorization ?? '')?.[1];
      const isAllowed = [inPath, inHeader].some((given) => given && isToken(given, this.#token));
      this.#gateway.takeSpans(request, response, path, isAllowed ? 'outside' : undefined);
    });
    await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: unknown) => {
      throw new ConclaveError(
        'port_in_use',
        `Port ${port} is taken or not allowed, so no spans can come to it.`,
        {
          hint: 'Stop what is using it, or choose another: `conclave spans address --port N`.',
          cause,
        },
      );
    });
    this.close();
    this.#server = server;
    return portOf(server);
  }
}

const portOf = (server: Server) => (server.address() as AddressInfo).port;

function addressOf({ port, token }: { port: number; token: string }): SpanAddress {
  const url = `http://127.0.0.1:${port}/v1/traces`;
  const variables = {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: `Authorization=Bearer%20${token}`,
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/protobuf',
  };
  return { url, token, variables };
}
