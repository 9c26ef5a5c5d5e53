import { createParser } from 'eventsource-parser';
import { asText, fieldsOf, isFields, itemsOf, jsonIn, numberIn, textIn } from './fields.ts';
import type { Dialect, LlmError, LlmReply, OnDelta } from './types.ts';

/** No model writes this much. A server that never stops must not fill the memory of the process that reads it. */
const LONGEST_REPLY = 128 * 1024 * 1024;

export interface ReplyReader {
  /** Takes the next piece of the response's text, cut anywhere. */
  push(text: string): void;
  /** The reply as far as it has come. Call it once, when the response has ended or been given up. */
  end(): LlmReply;
}

/**
 * Reads a response's body, whether it is a stream of events or one JSON document. The body's first character
 * says which, since servers label each as the other.
 */
export function replyReader(dialect: Dialect, onDelta: OnDelta = () => {}): ReplyReader {
  const accumulator = dialect.accumulate((kind, text) => text && onDelta(kind, text));
  let error: LlmError | undefined;
  let streamed: boolean | undefined;
  let body = '';
  let length = 0;

  function take(text: string): void {
    // Without `alt=sse`, Gemini streams one JSON list of responses.
    for (const json of [jsonIn(text)].flat().filter(isFields)) {
      error ??= readError(json);
      accumulator.add(json);
    }
  }
  const events = createParser({ onEvent: ({ data }) => take(data) });

  return {
    push(text) {
      length += text.length;
      if (length > LONGEST_REPLY) {
        error ??= { message: 'The reply is over 128 MB, so Conclave read no more of it.', kind: '' };
        return;
      }
      streamed ??= /\S/.test(text) ? !/^\s*[[{]/.test(text) : undefined;
      if (streamed) events.feed(text);
      else body += text;
    },
    end() {
      // Some servers close the stream without the blank line that ends its last event.
      if (streamed) events.feed('\n\n');
      else take(body);
      const reply = accumulator.reply();
      return { ...reply, error: error ?? reply.error };
    },
  };
}

/** Reads a response's whole body. */
export function readReply(dialect: Dialect, body: string): LlmReply {
  const reader = replyReader(dialect);
  reader.push(body);
  return reader.end();
}

/** The error in a response's JSON or in one event, in any dialect; undefined when it holds none. */
export function readError(json: unknown): LlmError | undefined {
  // Gemini wraps its error in a list.
  const body = fieldsOf(Array.isArray(json) ? json[0] : json);
  const bare = body.type === 'error' || body.object === 'error' ? body : undefined;
  const given = body.error || fieldsOf(body.response).error || bare;
  if (!given) return undefined;
  const error = fieldsOf(given);
  if (error.error) return readError(error);
  const delay = itemsOf(error.details).find((detail) => detail.retryDelay)?.retryDelay;
  const retryAfterMs = Number.parseFloat(textIn(delay)) * 1000;
  return {
    message: asText(error.message ?? given),
    kind: [error.type, error.code, error.status, error.param].map(asText).filter(Boolean).join(' '),
    status: numberIn(error.code),
    retryAfterMs: Number.isFinite(retryAfterMs) ? retryAfterMs : undefined,
  };
}
