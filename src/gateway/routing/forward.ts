import {
  type ClientRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  request,
  type ServerResponse,
} from 'node:http';
import { request as secureRequest } from 'node:https';
import type { Duplex } from 'node:stream';
import { ConclaveError } from '../../base/errors.ts';
import { isPlaceholderKey } from '../../base/mask.ts';
import { SPAN_HEADER, TRACE_HEADER } from '../../model/agents/reports.ts';
import { baseUrlOf, type PresetName, type Provider, presetAt, presets } from '../../model/llm/providers.ts';
import type { Admission } from '../options.ts';
import type { Network } from './network.ts';
import { PLACEHOLDER_KEY } from './routes.ts';

/** These describe one connection, so they are not passed to the next. */
const hopByHop = [
  'connection',
  'proxy-connection',
  'keep-alive',
  'transfer-encoding',
  'upgrade',
  'te',
  'trailer',
];
const notSent = new Set([...hopByHop, 'host', 'expect', TRACE_HEADER, SPAN_HEADER]);
const notReturned = new Set(hopByHop);

function without(names: Set<string>, headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !names.has(name)));
}

/** Where one call goes, and with which headers. */
export interface Target {
  /** The base address that the agent's library would have had. */
  base: URL;
  /** The path and query, exactly as they are sent. */
  path: string;
  headers: IncomingHttpHeaders;
  preset: PresetName;
  /** Set when the call is made with the default provider's key. */
  lender?: Provider;
}

/** A call goes where it would have gone, unless it carries the placeholder that asks for the default provider. */
export function targetOf(
  { route, borrows }: Admission,
  path: string,
  incoming: IncomingHttpHeaders,
  preferred: () => Provider | undefined,
): Target {
  const headers = without(notSent, incoming);
  const { upstream, service, isDefault } = route;
  if (!borrows || headers.authorization !== `Bearer ${PLACEHOLDER_KEY}`) {
    // The AI SDK takes Anthropic's variable to hold the version, which its own default address does.
    const version = service === 'anthropic' && isDefault && path.startsWith('/messages') ? '/v1' : '';
    return {
      base: upstream,
      path: version + path,
      headers,
      preset: service === 'azure' ? service : presetAt(upstream.href),
    };
  }
  const lender = preferred();
  if (!lender) {
    throw new ConclaveError('no_provider', 'Conclave has no default provider.', {
      hint: 'Choose one under Settings, Models.',
    });
  }
  const { preset, apiKey } = lender;
  const base = new URL(baseUrlOf(lender));
  // Anthropic serves the OpenAI protocol too, one level down.
  const prefix = base.pathname.replace(/\/*$/, presets[preset].dialect === 'anthropic' ? '/v1' : '');
  const { authorization: _, ...rest } = headers;
  return {
    base,
    path: prefix + path.replace(/^\/v1/, ''),
    headers: apiKey ? { ...rest, authorization: `Bearer ${apiKey}` } : rest,
    preset,
    lender,
  };
}

/** The keys that a call carries. */
export function keysIn({ headers, path }: Target): string[] {
  const inQuery = /[?&]key=([^&]+)/.exec(path)?.[1];
  const given = [
    headers.authorization?.replace(/^\w+ /, ''),
    headers['api-key'],
    headers['x-api-key'],
    headers['x-goog-api-key'],
    inQuery,
  ];
  return given.filter((key): key is string => typeof key === 'string' && !isPlaceholderKey(key));
}

function open(method: string | undefined, { base, path, headers }: Target, network: Network): ClientRequest {
  const send = base.protocol === 'https:' ? secureRequest : request;
  return send(base.origin, { ...network.optionsFor(base), method, path, headers });
}

/** Sends a request on as it came. `body` is given where it has been read already, or is a fork's, which has no `incoming`. Redirects are not followed. */
export function sendOn(
  incoming: IncomingMessage | undefined,
  target: Target,
  network: Network,
  signal: AbortSignal,
  body?: Buffer,
) {
  return new Promise<IncomingMessage>((resolve, reject) => {
    signal.throwIfAborted();
    const outgoing = open(incoming?.method ?? 'POST', target, network)
      .on('response', resolve)
      .on('error', reject);
    signal.addEventListener('abort', () => {
      outgoing.destroy();
      // A request that is still waiting for its proxy has no socket whose error would end it.
      reject(signal.reason);
    });
    if (body || !incoming) outgoing.end(body);
    else incoming.pipe(outgoing);
  });
}

/**
 * Hands an answer back byte for byte, each chunk as it arrives. `own` is the agent's address for the target's
 * origin. It settles once the answer has ended, broken off or been abandoned, however the server frames it.
 */
export function handBack(
  answer: IncomingMessage,
  response: ServerResponse,
  target: Target,
  own: string,
  signal: AbortSignal,
) {
  const headers = without(notReturned, answer.headers);
  // A library would resolve these against the gateway's origin, and so lose the part that names the agent.
  for (const name of ['location', 'x-goog-upload-url']) {
    const next = headers[name] && URL.parse(String(headers[name]), target.base.origin + target.path);
    if (next && next.origin === target.base.origin && !target.lender)
      headers[name] = own + next.pathname + next.search;
  }
  response.writeHead(answer.statusCode ?? 502, answer.statusMessage, headers);
  if (headers['content-type']?.includes('text/event-stream')) response.flushHeaders();
  return new Promise<void>((resolve, reject) => {
    signal.addEventListener('abort', () => reject(signal.reason));
    answer.on('error', reject).on('end', resolve).pipe(response);
  });
}

/** Joins a WebSocket to the provider's, and settles once the provider has accepted or refused it. */
export function tunnel(incoming: IncomingMessage, socket: Duplex, target: Target, network: Network) {
  const headers = { ...target.headers, connection: 'Upgrade', upgrade: incoming.headers.upgrade };
  const head = ({ statusCode, statusMessage }: IncomingMessage, fields: IncomingHttpHeaders) => {
    const lines = Object.entries(fields).flatMap(([name, value]) =>
      [value].flat().map((each) => `${name}: ${each}\r\n`),
    );
    socket.write(`HTTP/1.1 ${statusCode} ${statusMessage}\r\n${lines.join('')}\r\n`);
  };
  return new Promise<void>((resolve, reject) => {
    const outgoing = open(incoming.method, { ...target, headers }, network).on('error', reject);
    socket.once('close', () => {
      outgoing.destroy();
      resolve();
    });
    outgoing.on('response', (answer) => {
      head(answer, { ...without(notReturned, answer.headers), connection: 'close' });
      answer.on('error', () => socket.destroy()).pipe(socket);
      resolve();
    });
    outgoing.on('upgrade', (answer, upstream, early) => {
      head(answer, answer.headers);
      socket.write(early);
      upstream.setTimeout(0).on('error', () => socket.destroy());
      socket
        .once('close', () => upstream.destroy())
        .pipe(upstream)
        .pipe(socket);
      resolve();
    });
    outgoing.end();
  });
}
