import { ConclaveError, errorInfo } from '../base/errors.ts';
import { parseExact } from '../base/exact-json.ts';
import { parseJson } from '../base/text.ts';
import { envelopeOf } from '../model/asking/wire.ts';
import { fieldPath, setField } from '../model/messages/field-path.ts';
import { payloadText, readPayload } from '../model/messages/payload.ts';

export interface TypedMessage {
  text: string;
  raw?: boolean;
}

/** Reads JSON that the user typed. Throws `bad_json` or `too_deep`. */
export function readTyped(text: string, maxDepth?: number): unknown {
  try {
    parseJson(text, 'message', maxDepth);
  } catch (cause) {
    const { code, message, hint } = errorInfo(cause);
    const example = 'Write it like {"kind": "hello"}, and put plain text in double quotes.';
    throw new ConclaveError(code, message, { hint: code === 'bad_json' ? example : hint, cause });
  }
  return parseExact(text);
}

/** Returns the wire line for a typed message: as it is when `raw`, else as JSON in Summoner's envelope. */
export function composeLine({ text, raw }: TypedMessage, maxDepth?: number): string {
  return raw ? text : envelopeOf(readTyped(text, maxDepth));
}

/** Returns `content` with one field of its payload set, or undefined if the payload has no place for that field. */
export function withField(content: string, field: string, value: unknown): string | undefined {
  const payload = readPayload(content, parseExact);
  const before = JSON.stringify(payload);
  if (!setField(payload, fieldPath(field), value)) return undefined;
  const after = JSON.stringify(payload);
  if (after === before) return content;
  // A peer that sends bare JSON expects no envelope back.
  return payloadText(content) === content ? after : envelopeOf(payload);
}
