import {
  type Client,
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from '@a2a-js/sdk/client';
import { ConclaveError, errorInfo } from '../base/errors.ts';
import { formatBytes } from '../base/format.ts';
import { agentOfInstance } from '../model/agents/agent.ts';
import { agentEnv } from '../model/agents/reports.ts';

const MOST_REPLY_BYTES = 32 * 1024 * 1024;

/** Reads the card of the agent at `url`, and makes a client for it. It speaks A2A 1.0, or 0.3 if the card says so. */
export async function connect(url: string, token: string | undefined, signal: AbortSignal): Promise<Client> {
  const fetchImpl = fetchWithToken(url, token);
  const options = { fetchImpl, legacyCompat: { enabled: true } };
  const factory = new ClientFactory({
    transports: [new JsonRpcTransportFactory(options), new RestTransportFactory(options)],
    cardResolver: new DefaultAgentCardResolver({
      ...options,
      fetchImpl: (input, init) => fetchImpl(input, { ...init, signal }),
    }),
  });
  // The card's path is relative, so without the last slash it would replace the last segment of the address.
  return url.endsWith('.json')
    ? factory.createFromUrl(url, url)
    : factory.createFromUrl(url.replace(/\/?$/, '/'));
}

/** A card may name any host, so the token is kept to the one that the user gave. */
function fetchWithToken(url: string, token: string | undefined): typeof fetch {
  const originOf = (address: string) =>
    new URL(address).origin.replace(/\/\/localhost(?=:|$)/, '//127.0.0.1');
  return async (input, init) => {
    const target = originOf(input instanceof Request ? input.url : String(input));
    const headers = new Headers(init?.headers);
    const isHome = target === originOf(url);
    if (token && isHome) headers.set('Authorization', `Bearer ${token}`);
    const response = await fetch(input, { ...init, headers });
    if (response.status !== 401 && response.status !== 403) return bounded(response, target);
    await response.body?.cancel();
    const hint = !token
      ? `Give this agent its token with \`conclave secrets set A2A_TOKEN --grant ${agentOfInstance(process.env[agentEnv.agent] ?? 'AGENT')}\`, then restart it.`
      : isHome
        ? 'Check its token.'
        : `The token is sent only to ${originOf(url)}. Use the agent's address on ${target}.`;
    throw new ConclaveError('a2a_refused', `${target} refused the call with status ${response.status}.`, {
      hint,
    });
  };
}

/** The SDK limits each event of a stream, but neither their sum nor a reply that comes whole. */
function bounded(response: Response, origin: string): Response {
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      bytes += chunk.length;
      if (bytes <= MOST_REPLY_BYTES) return stream.enqueue(chunk);
      throw new ConclaveError(
        'too_long',
        `${origin} sent a reply of more than ${formatBytes(MOST_REPLY_BYTES)}.`,
        {
          hint: 'Have that agent give a large result as a link.',
        },
      );
    },
  });
  return new Response(response.body?.pipeThrough(counter), response);
}

export function explainFailure(error: unknown, url: string): ConclaveError {
  if (error instanceof ConclaveError) return error;
  // Node says only "fetch failed", and gives the reason as the cause.
  const { message } = errorInfo(error instanceof TypeError && error.cause ? error.cause : error);
  return new ConclaveError(
    'a2a_failed',
    `The A2A agent at ${url} could not be asked: ${message.replace(/\.?$/, '.')}`,
    {
      hint: 'Check that it is running, and its address in agent.ts.',
      cause: error,
    },
  );
}
