import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { z } from 'zod';
import { ConclaveError, errorInfo, systemCode } from '../../base/errors.ts';
import { version } from '../../base/node/version.ts';
import { GateError } from '../errors.ts';
import { refuseStrayKeys } from '../options.ts';
import { AllowList, type NetworkOptions, pinnedTo } from './allow-list.ts';
import { type Gate, makeGate } from './gate.ts';

export interface FetchOptions extends NetworkOptions {
  /** For the whole call, redirects included; 30 s by default. */
  timeoutMs?: number;
  /** A longer body is cut off; 1 MiB by default. */
  maxBytes?: number;
}

export interface Fetched {
  /** Where the redirects led. */
  url: string;
  status: number;
  content_type: string;
  text: string;
  truncated: boolean;
}

const MAX_REDIRECTS = 5;

/** The `fetch` gate: a GET request that keeps to an allow-list at every redirect. */
export function fetchGate(options: FetchOptions): Gate<{ url: string }, Fetched> {
  refuseStrayKeys('fetchGate()', options, ['allow', 'resolve', 'timeoutMs', 'maxBytes']);
  const { timeoutMs = 30_000, maxBytes = 1024 * 1024 } = options;
  const allowList = new AllowList(options);

  async function get(first: URL, signal: AbortSignal) {
    let url = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const pinned = pinnedTo(await allowList.admit(url));
      const headers = { 'User-Agent': `conclave/${version}` };
      const request = (url.protocol === 'https:' ? https : http).get(url, {
        ...pinned,
        headers,
        signal,
        agent: false,
      });
      // An abort in mid-response is emitted on the request too, and would crash the process if nothing listened.
      request.on('error', () => {});
      const [response] = (await once(request, 'response')) as [IncomingMessage];
      const { statusCode: status = 0, headers: given } = response;
      if (status < 300 || status > 399 || !given.location) {
        const content_type = given['content-type'] ?? '';
        return { url: url.href, status, content_type, ...(await readBody(response, content_type, maxBytes)) };
      }
      response.destroy();
      url = new URL(given.location, url);
    }
    throw new GateError('too_many_redirects', `${first.href} redirects more than ${MAX_REDIRECTS} times.`);
  }

  return makeGate({
    name: 'fetch',
    description: `GET a URL on ${options.allow.join(', ')}. Returns {url, status, content_type, text, truncated}.`,
    input: z.strictObject({ url: z.url().describe('The whole address') }),
    onCrash: 'observe',
    async run({ url }, { signal }) {
      const deadline = AbortSignal.timeout(timeoutMs);
      try {
        return await get(new URL(url), AbortSignal.any([signal, deadline]));
      } catch (error) {
        if (error instanceof ConclaveError || signal.aborted) throw error;
        if (deadline.aborted) throw new GateError('fetch_timeout', `${url} took over ${timeoutMs / 1000} s.`);
        throw new GateError(
          'fetch_failed',
          `${url} failed: ${errorInfo(error).message || systemCode(error)}.`,
        );
      }
    },
  });
}

async function readBody(response: IncomingMessage, contentType: string, maxBytes: number) {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  const bytes = Buffer.concat(chunks).subarray(0, maxBytes);
  const [, charset] = /charset="?([\w-]+)/i.exec(contentType) ?? [];
  // A page may name its charset in a <meta> tag. Any other type can only in an XML declaration.
  const labels = {
    xml: !/html|^$/i.test(contentType),
    transportLayerEncodingLabel: charset,
    defaultEncoding: 'UTF-8',
  };
  // This package requires the decoder too. On Node 22, importing both at the top keeps the engine from loading.
  const { default: sniffEncoding } = await import('html-encoding-sniffer');
  const text = legacyHookDecode(bytes, sniffEncoding(bytes, labels));
  if (text.includes('\0'))
    throw new GateError('not_text', `The reply is not text, but ${contentType || 'binary'}.`);
  return { text, truncated: size > maxBytes };
}
