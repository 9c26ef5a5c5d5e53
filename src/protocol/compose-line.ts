import { ConclaveError, errorInfo } from '../base/errors.ts';
import { isExactNumber, parseExact, typeOfExact } from '../base/exact-json.ts';
import { isRecord } from '../base/json.ts';
import { parseJson } from '../base/text.ts';
import { fieldPath } from '../model/messages/filter.ts';
import { payloadText, readPayload } from '../model/messages/payload.ts';
import { WIRE_VERSION } from './encode.ts';

export interface TypedMessage {
  text: string;
  raw?: boolean;
}

function envelopeOf(payload: unknown): string {
  return JSON.stringify({ _version: WIRE_VERSION, _payload: payload, _type: typeOfExact(payload) });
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

/** `content` with one field of its payload set, wherever a filter would find it; failing that, added at the top. */
export function withField(content: string, field: string, value: unknown): string {
  const payload = readPayload(content, parseExact);
  const path = fieldPath(field);
  let found = false;

  function set(at: unknown, [step = '', ...rest]: string[]): void {
    if (!isContainer(at)) return;
    const wanted = (key: string) =>
      Array.isArray(at) ? step === '[]' : key.toLowerCase() === step.toLowerCase();
    for (const key of Object.keys(at).filter(wanted)) {
      if (rest.length > 0) set(at[key], rest);
      else {
        at[key] = value;
        found = true;
      }
    }
  }

  function visit(at: unknown): void {
    if (!isContainer(at)) return;
    for (const inner of Object.values(at)) visit(inner);
    set(at, path);
  }

  visit(payload);
  const addable = path.length === 1 && isRecord(payload) && isContainer(payload);
  if (!found && !addable) return content;
  const edited = found ? payload : { ...(payload as object), [path.join()]: value };
  // A peer that sends bare JSON expects no envelope back.
  return payloadText(content) === content ? JSON.stringify(edited) : envelopeOf(edited);
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !isExactNumber(value);
}
