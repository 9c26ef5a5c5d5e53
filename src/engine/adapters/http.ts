import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { ConclaveError, errorInfo, systemCode } from '../../base/errors.ts';
import { isToken } from '../../base/node/token.ts';
import { decodeText, parseJson } from '../../base/text.ts';
import { validate } from '../../base/validate.ts';
import type { Cantrip } from '../cantrip.ts';
import { configError, engineError } from '../errors.ts';
import { exportLines, storeOf } from '../loom/loom.ts';
import type { Run } from '../run/types.ts';
import { redacted } from '../secrets.ts';
import { EntityPool } from './entity-pool.ts';

export interface HttpOptions {
  /** Any free one by default. */
  port?: number;
  /** A new random one by default. */
  token?: string;
}

export interface HttpServer {
  url: string;
  token: string;
  /** Cancels the runs, and settles once their endings are durable. */
  close(): Promise<void>;
}

const MAX_BODY = 4 * 1024 * 1024;
const BODY = 'the request';

const Send = z.strictObject({
  intent: z.string(),
  images: z.array(z.string()).optional(),
  output: z.record(z.string(), z.unknown()).optional(),
});
const Submit = z.strictObject({
  batchId: z.string(),
  outcomes: z.array(
    z.union([
      z.strictObject({ callId: z.string(), error: z.string() }),
      z.strictObject({ callId: z.string(), value: z.unknown() }),
    ]),
  ),
});

const statuses: Record<string, number> = {
  unauthorized: 401,
  foreign_origin: 403,
  no_route: 404,
  no_such_entity: 404,
  too_large: 413,
  entity_busy: 409,
  not_running: 409,
  no_such_batch: 409,
  unexpected: 500,
};

/** Serves a cantrip on loopback, to holders of the token. The routes are in docs/engine-adapters.md. */
export async function serveHttp(cantrip: Cantrip, options: HttpOptions = {}): Promise<HttpServer> {
  const { port = 0, token = randomBytes(24).toString('base64url') } = options;
  if (token.length < 16)
    throw configError('weak_token', 'The token is too short.', 'Use 16 characters or more.');
  const pool = new EntityPool();

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkCaller(request, token);
    const [, id = '', action = ''] = /^\/v1\/entities\/([^/]+)(\/\w+)?$/.exec(request.url ?? '') ?? [];
    const json = (body: unknown, status = 200) => reply(response, status, body);
    switch (`${request.method} ${id ? `/v1/entities/ID${action}` : request.url}`) {
      case 'POST /v1/cast': {
        const { intent, ...options } = await readSend(request);
        return follow(pool.track(cantrip.cast(intent, options)), request, response);
      }
      case 'POST /v1/entities':
        return json({ id: pool.add(cantrip.summon()).id }, 201);
      case 'POST /v1/entities/ID/send': {
        const { intent, ...options } = await readSend(request);
        const entity = await pool.find(id, () => cantrip.resume(id));
        return follow(pool.track(entity.send(intent, options)), request, response);
      }
      case 'POST /v1/entities/ID/cancel':
        return json(await outcomeOf(pool.runOf(id).cancel()));
      case 'POST /v1/entities/ID/submit': {
        const { batchId, outcomes } = await readBody(request, Submit);
        pool.runOf(id).submit(batchId, outcomes);
        return json({});
      }
      case 'GET /v1/entities/ID/turns':
        return json(await exportLines(storeOf(cantrip.loom), id));
      case 'DELETE /v1/entities/ID':
        await pool.dismiss(id);
        return json({});
      default:
        throw configError(
          'no_route',
          `There is no route ${request.method} ${request.url}.`,
          'Try POST /v1/cast.',
        );
    }
  }

  const server = createServer((request, response) => {
    route(request, response).catch((thrown) => {
      const error = engineError(thrown, 'config');
      if (response.headersSent) response.destroy();
      else reply(response, statuses[error.code] ?? (error.domain === 'store' ? 500 : 400), { error });
    });
  });
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (cause) {
    if (systemCode(cause) !== 'EADDRINUSE') throw cause;
    throw configError(
      'port_in_use',
      `Port ${port} is taken.`,
      'Stop the program that holds it, or choose another.',
    );
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    token,
    async close() {
      const closed = once(server.close(), 'close');
      await pool.close();
      server.closeAllConnections();
      await closed;
    },
  };
}

/** Checking `Host` stops DNS rebinding. Only a web page sends `Origin`, and none may use this server. */
function checkCaller({ headers }: IncomingMessage, token: string): void {
  if (headers.origin !== undefined || !/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(headers.host ?? ''))
    throw new ConclaveError(
      'foreign_origin',
      'This server answers only to programs that use its own address.',
    );
  if (!isToken(headers.authorization ?? '', `Bearer ${token}`))
    throw configError(
      'unauthorized',
      'The token is missing or wrong.',
      'Send "Authorization: Bearer TOKEN".',
    );
}

async function readBody<T>(request: IncomingMessage, schema: z.ZodType<T>): Promise<T> {
  const chunks: Buffer[] = [];
  let size = 0;
  // It is read to the end even when too large, or the client would miss the refusal.
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MAX_BODY) chunks.push(chunk);
  }
  if (size > MAX_BODY)
    throw configError('too_large', `The request has over ${MAX_BODY} bytes.`, 'Send less.');
  return validate(schema, parseJson(decodeText(Buffer.concat(chunks), BODY), BODY), BODY);
}

async function readSend(request: IncomingMessage) {
  const { output, ...given } = await readBody(request, Send);
  try {
    return { ...given, output: output && z.fromJSONSchema(output) };
  } catch (error) {
    throw configError(
      'bad_schema',
      `The output is no usable JSON Schema: ${errorInfo(error).message}.`,
      'Simplify it.',
    );
  }
}

function reply(response: ServerResponse, status: number, body: unknown): void {
  response
    .writeHead(status, { 'Content-Type': 'application/json' })
    .end(`${JSON.stringify(redacted(body))}\n`);
}

async function outcomeOf(result: Run<unknown>['result']) {
  const { events: _, ...outcome } = await result;
  return outcome;
}

/** Answers with the result, or with server-sent events that end with it. Hanging up cancels the run. */
async function follow(run: Run<unknown>, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (response.destroyed) void run.cancel();
  response.on('close', () => void run.cancel());
  if (!request.headers.accept?.includes('text/event-stream'))
    return reply(response, 200, await outcomeOf(run.result));
  const frame = (name: string, data: unknown) =>
    `event: ${name}\ndata: ${JSON.stringify(redacted(data))}\n\n`;
  response.writeHead(200, { 'Content-Type': 'text/event-stream', 'Cache-Control': 'no-store' });
  await pipeline(async function* () {
    for await (const event of run) yield frame(event.type, event);
    yield frame('result', await outcomeOf(run.result));
  }, response);
}
