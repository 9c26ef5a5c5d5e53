import type { IncomingMessage } from 'node:http';
import { PassThrough, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip, createZstdDecompress } from 'node:zlib';
import { createParser } from 'eventsource-parser';
import { type Answer, type Delta, type Dialect, errorIn } from './dialect.ts';

const decoders: Record<string, () => Transform> = {
  gzip: createUnzip,
  deflate: createUnzip,
  br: createBrotliDecompress,
  zstd: createZstdDecompress,
};

export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Fills `answer` from a copy of a response on its way to the agent. It never fails, and never slows that. */
export async function listenIn(response: IncomingMessage, dialect: Dialect, answer: Answer, delta: Delta) {
  const { statusCode = 0, headers } = response;
  const copy = decoders[headers['content-encoding'] ?? '']?.() ?? new PassThrough();
  response.on('data', (chunk) => copy.write(chunk)).once('close', () => copy.end());

  const read = dialect.reader(answer, (kind, text) => {
    if (kind !== 'args') answer[kind] += text;
    if (text) delta(kind, text);
  });
  const take = (text: string) => {
    const json = jsonIn(text);
    answer.error ??= errorIn(json);
    read(json);
  };
  const events =
    headers['content-type']?.includes('text/event-stream') &&
    createParser({ onEvent: ({ data }) => take(data) });

  let body = '';
  try {
    for await (const text of copy.setEncoding('utf8')) {
      if (events) events.feed(text);
      else body += text;
    }
  } catch {
    // Compressed data that was cut off. The answer then has no stop, which says as much.
  }
  take(body);
  if (statusCode >= 300)
    answer.error = `The provider answered ${statusCode}: ${answer.error ?? body.slice(0, 500)}`;
}
