import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { describeError, errorInfo } from '../base/errors.ts';
import { isRecord, type Json } from '../base/json.ts';
import { createMasker } from '../base/mask.ts';
import { SHORTEST_KEY } from '../engine/secrets.ts';
import type { LoomContext } from '../main/host/loom/context.ts';
import type { Env } from '../model/llm/providers.ts';
import { masked } from '../store/loom/protect.ts';
import { chatCompletions } from './chat-completions.ts';
import { jsonIn, listenIn } from './listen-in.ts';
import { handBack, sendOn } from './pass-through.ts';
import { beginRecording, type Recording } from './recording.ts';
import { responses } from './responses.ts';
import { BORROWED_KEY, upstreamFor } from './upstream.ts';

interface Caller {
  /** The instance, under whose name its threads are kept. */
  name: string;
  agent: string;
  /** As it was before the proxy's address went into it. */
  env: Env;
}

const dialects = new Map([
  ['/chat/completions', chatCompletions],
  ['/responses', responses],
]);

/** An OpenAI-compatible address for each agent, which passes its calls on unchanged and records them. */
export async function startProxy(context: LoomContext) {
  const { providers, secrets } = context;
  const callers = new Map<string, Caller>();
  const passing = new Set<Promise<void>>();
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
      recording = await inTurn(() => beginRecording(context, call)).catch(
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

  const server = createServer((request, response) => {
    const passed = pass(request, response)
      .catch((error: unknown) => refuse(response, 400, describeError(errorInfo(error))))
      .finally(() => passing.delete(passed));
    passing.add(passed);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const tokens = new Map<string, string>();

  return {
    /** The variables that lead an agent's calls through here. */
    admit(caller: Caller): Record<string, string> {
      const { name, env } = caller;
      const borrows = !env.OPENAI_API_KEY && !env.OPENAI_BASE_URL ? providers.preferred() : undefined;
      if (!borrows && !providers.records(caller.agent)) return {};
      const token = tokens.get(name) ?? randomBytes(18).toString('base64url');
      tokens.set(name, token);
      callers.set(token, caller);
      return {
        OPENAI_BASE_URL: `${origin}/${token}/v1`,
        ...(borrows && { OPENAI_API_KEY: BORROWED_KEY, OPENAI_MODEL: env.OPENAI_MODEL || borrows.model }),
        // An HTTP proxy elsewhere cannot reach this machine's loopback.
        ...bypass(env),
      };
    },
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await Promise.all(passing);
    },
  };
}

function bypass(env: Env): Record<string, string> {
  if (!Object.keys(env).some((name) => /^(http|all)_proxy$/i.test(name))) return {};
  const hosts = [env.no_proxy ?? env.NO_PROXY, '127.0.0.1'].filter(Boolean).join(',');
  return { NO_PROXY: hosts, no_proxy: hosts };
}
