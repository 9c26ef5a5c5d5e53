import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { describeError, errorInfo } from '../base/errors.ts';
import { isRecord, type Json } from '../base/json.ts';
import { createMasker } from '../base/mask.ts';
import { masked } from '../store/loom/protect.ts';
import { chatCompletions } from './chat-completions.ts';
import { jsonIn, listenIn } from './listen-in.ts';
import type { Caller, GatewayOptions } from './options.ts';
import { handBack, sendOn } from './pass-through.ts';
import { beginRecording, type Recording } from './recorder.ts';
import { responses } from './responses.ts';
import { upstreamFor } from './upstream.ts';

/** Local servers take any key, and people give them words such as "ollama", which must not be masked. */
const SHORTEST_KEY = 12;

const dialects = new Map([
  ['/chat/completions', chatCompletions],
  ['/responses', responses],
]);

/** Makes the function that passes one call on and records it. That function never rejects. */
export function callHandler(
  { providers, secrets, loom }: GatewayOptions,
  callers: ReadonlyMap<string, Caller>,
) {
  // Two calls that extend one history must not both take it to be unextended.
  const inTurn = pLimit(1);

  async function pass(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, token = '', path = '', query = ''] = /^\/([\w-]+)\/v1([^?]*)(.*)$/.exec(request.url ?? '') ?? [];
    const caller = request.headers.origin === undefined ? callers.get(token) : undefined;
    if (!caller)
      return refuse(response, 404, "This is no running agent's address. Use OPENAI_BASE_URL as it is.");

    const { baseUrl, headers, preset, priced } = upstreamFor(providers, caller.env, request.headers);
    const url = new URL(baseUrl.replace(/\/+$/, '') + path + query);
    const left = new AbortController();
    response.once('close', () => left.abort());

    // The engine keeps its own turns.
    const ours = request.headers['user-agent']?.startsWith('conclave/');
    const dialect =
      request.method === 'POST' && !ours && providers.records(caller.agent) && dialects.get(path);
    const bytes = dialect ? await buffer(request) : undefined;
    const body = bytes && jsonIn(bytes.toString());
    const stored = Promise.withResolvers<void>();
    let recording: Recording | undefined;
    if (dialect && isRecord(body)) {
      const key = headers.authorization?.replace(/^Bearer /, '') ?? '';
      const masker = createMasker(key.length < SHORTEST_KEY ? [] : [key]);
      const call = {
        agent: caller.name,
        dialect,
        body: body as Record<string, Json>,
        preset,
        price: priced && priced.model === body.model ? priced.price : undefined,
        hide: <T>(value: T) => masked(value, masker),
        runner: {
          agent: caller.name,
          cancel() {
            left.abort();
            return stored.promise;
          },
        },
      };
      // A full disk must not take the agent's model away.
      recording = await inTurn(async () => beginRecording(await loom(), call)).catch(
        (error) => void console.error(error),
      );
    }

    let heard: Promise<void> | undefined;
    let failure: string | undefined;
    try {
      const answer = await sendOn(request, { url, headers, signal: left.signal, body: bytes });
      if (dialect && recording) heard = listenIn(answer, dialect, recording.answer, recording.delta);
      await handBack(answer, response);
    } catch (error) {
      failure = `The call to ${url.origin} failed: ${errorInfo(error).message || 'no connection'}.`;
    }
    const cancelled = left.signal.aborted;
    await heard;
    if (recording && !recording.answer.stop) recording.answer.error ??= failure;
    await inTurn(() => recording?.finish(cancelled)).catch(console.error);
    stored.resolve();

    if (!failure) response.end();
    // Not a 5xx, which the agent's library would try again.
    else if (cancelled) refuse(response, 400, 'The call was cancelled in Conclave.');
    else refuse(response, 502, failure);
  }

  function refuse(response: ServerResponse, status: number, message: string): void {
    if (response.headersSent) return void response.destroy();
    const error = { message: secrets.mask(message), type: 'conclave_proxy' };
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ error }));
  }

  return (request: IncomingMessage, response: ServerResponse): Promise<void> =>
    pass(request, response).catch((error: unknown) => refuse(response, 400, describeError(errorInfo(error))));
}
