import { type IncomingHttpHeaders, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { request as secureRequest } from 'node:https';
import { pipeline } from 'node:stream/promises';

/** These describe one connection, so they are not passed to the next. */
const hopByHop = new Set([
  'connection',
  'keep-alive',
  'transfer-encoding',
  'upgrade',
  'te',
  'trailer',
  'host',
]);

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !hopByHop.has(name)));
}

export interface Passage {
  url: URL;
  headers: IncomingHttpHeaders;
  signal: AbortSignal;
  /** The request's body, where it has been read already. */
  body?: Buffer;
}

/** Sends a request on as it came. Redirects are not followed: they are the caller's to see. */
export function sendOn(incoming: IncomingMessage, { url, headers, signal, body }: Passage) {
  return new Promise<IncomingMessage>((resolve, reject) => {
    const send = url.protocol === 'https:' ? secureRequest : request;
    const outgoing = send(url, { method: incoming.method, headers: endToEnd(headers), signal }, resolve);
    outgoing.on('error', reject);
    if (body) outgoing.end(body);
    else incoming.pipe(outgoing);
  });
}

/**
 * Hands an answer back byte for byte, each chunk as it arrives. It leaves `response` open, so that the caller
 * can store the call before the agent sees it end.
 */
export async function handBack(answer: IncomingMessage, response: ServerResponse): Promise<void> {
  response.writeHead(answer.statusCode ?? 502, endToEnd(answer.headers)).flushHeaders();
  await pipeline(answer, response, { end: false });
}
