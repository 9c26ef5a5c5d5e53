// The MCP client reads messages with `JSON.parse`, which rounds long numbers. These copy a structured result that
// has any into the result's `_meta`, as text, before the client sees the message.

import { StringDecoder } from 'node:string_decoder';
import { fieldsOf, objectIn } from '../../llm/fields.ts';
import { storedValue } from './arguments.ts';

export const EXACT_KEY = 'conclave/structured-json';

function withExactCopy(message: string): string {
  const parsed = message.includes('"structuredContent"') ? objectIn(message) : undefined;
  const result = fieldsOf(parsed?.result);
  const { json } = storedValue(JSON.stringify(result.structuredContent ?? null));
  if (!json) return message;
  return JSON.stringify({
    ...parsed,
    result: { ...result, _meta: { ...fieldsOf(result._meta), [EXACT_KEY]: json } },
  });
}

/** Takes a stream's chunks, and gives back its whole lines, each a message or an event's `data`. */
function lineRewriter(): (chunk: Uint8Array) => Buffer {
  const decoder = new StringDecoder();
  let partial = '';
  return (chunk) => {
    const lines = decoder.write(chunk).split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    return Buffer.from(lines.map((line) => `${line.replace(/\{.*\}/s, withExactCopy)}\n`).join(''));
  };
}

/** The stdio transport has no public way to what it reads, so this stands in front of its buffer. */
export function keepDigitsOnStdio(transport: object): void {
  const { _readBuffer: buffer } = transport as { _readBuffer: { append(chunk: Buffer): void } };
  const append = buffer.append.bind(buffer);
  const rewrite = lineRewriter();
  buffer.append = (chunk) => append(rewrite(chunk));
}

export async function fetchKeepingDigits(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  const type = response.headers.get('content-type') ?? '';
  if (response.status !== 200 || !response.body) return response;
  if (!type.includes('text/event-stream'))
    return new Response(withExactCopy(await response.text()), response);
  const rewrite = lineRewriter();
  const lines = new TransformStream({ transform: (chunk, stream) => stream.enqueue(rewrite(chunk)) });
  return new Response(response.body.pipeThrough(lines), response);
}
