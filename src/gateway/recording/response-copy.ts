import type { IncomingMessage } from 'node:http';
import type { Transform } from 'node:stream';
import { finished } from 'node:stream/promises';
import { StringDecoder } from 'node:string_decoder';
import * as zlib from 'node:zlib';
import type { ErrorInfo } from '../../base/errors.ts';
import { type Dialect, type OnDelta, replyReader } from '../../llm/index.ts';
import { retryAfterMs } from '../../llm/retry-after.ts';
import type { CallOutcome } from './model-call.ts';

type Codec = [
  stream: () => Transform,
  whole: (bytes: Buffer, options: { maxOutputLength: number }) => Buffer,
];

const codecs = new Map<string | undefined, Codec>([
  ['gzip', [zlib.createUnzip, zlib.unzipSync]],
  ['deflate', [zlib.createUnzip, zlib.unzipSync]],
  ['br', [zlib.createBrotliDecompress, zlib.brotliDecompressSync]],
  ['zstd', [zlib.createZstdDecompress, zlib.zstdDecompressSync]],
]);

/** A request's body as it was before its `content-encoding`; as it is, when that cannot be undone. */
export function decompress(bytes: Buffer, encoding: string | undefined, maxOutputLength: number): Buffer {
  try {
    return codecs.get(encoding)?.[1](bytes, { maxOutputLength }) ?? bytes;
  } catch {
    return bytes;
  }
}

const QUOTED_LENGTH = 500;

/** Reads a copy of a response on its way to the agent. It never fails, and never holds that back. */
export function readResponseCopy(answer: IncomingMessage, dialect: Dialect, onDelta: OnDelta) {
  const { statusCode: status = 0, headers } = answer;
  const reader = replyReader(dialect, onDelta);
  const decoder = new StringDecoder();
  let start = '';
  const read = (bytes: Buffer) => {
    const text = decoder.write(bytes);
    start += text.slice(0, QUOTED_LENGTH - start.length);
    reader.push(text);
  };
  const inflater = codecs.get(headers['content-encoding'])?.[0]().on('data', read);
  // Compressed data that was cut off leaves the reply without its stop, which says as much.
  const inflated = inflater && finished(inflater).catch(() => {});
  const take = inflater ? (bytes: Buffer) => void inflater.write(bytes) : read;
  answer.on('data', take);

  return {
    /** Call it once the response has ended, has `broken` off, or was `cancelled` from the agent's side. */
    async outcome({ broken, cancelled }: { broken?: ErrorInfo; cancelled: boolean }): Promise<CallOutcome> {
      answer.off('data', take);
      inflater?.end();
      await inflated;
      const reply = reader.end();
      const fail = (message: string, mayRetry: boolean): CallOutcome => ({
        reply,
        retryAfterMs: reply.error?.retryAfterMs ?? retryAfterMs((name) => headers[name]),
        failure: {
          code: 'provider_error',
          message,
          domain: 'provider',
          retry: mayRetry ? 'yes' : 'no',
          context: status >= 400 ? { status: String(status) } : undefined,
        },
      });
      // A library follows a redirect with the same request, which is then one turn.
      const retried = status < 400 || status >= 500 || [408, 409, 429].includes(status);
      if (status >= 300)
        return fail(`The provider answered ${status}: ${reply.error?.message ?? start}`, retried);
      if (reply.error) return fail(reply.error.message, true);
      if (reply.stop) return { reply };
      if (cancelled) return { reply, cancelled };
      return fail(broken?.message ?? "The provider's answer ended before it was whole.", true);
    },
  };
}
