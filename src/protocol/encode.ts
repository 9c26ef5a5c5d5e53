import { defaultLimits } from '../base/limits.ts';
import { WIRE_VERSION } from '../model/messages/payload.ts';
import { tooDeep } from './python-json.ts';

/**
 * The line, without its LF, that carries `payload`: `{"_version", "_payload", "_type"}`.
 *
 * A whole number or a bigint is an `int`, a Set a list and a Map an object; all else follows `JSON.stringify`.
 */
export function encodeEnvelope(payload: unknown): string {
  return encodeEnvelopeLike(payload, undefined);
}

/** As `encodeEnvelope`, but a whole number stays a float where `like`, the `_type` that it came with, says so. */
export function encodeEnvelopeLike(payload: unknown, like: unknown): string {
  const writer = new Writer();
  writer.write(payload, like, 0);
  return `{"_version":"${WIRE_VERSION}","_payload":${writer.json},"_type":${writer.type}}`;
}

/** Compact JSON for any decoded payload. Unlike `JSON.stringify` it keeps bigints, `NaN` and `Infinity`. */
export function stringifyPayload(payload: unknown): string {
  const writer = new Writer();
  writer.write(payload, undefined, 0);
  return writer.json;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that JSON escapes
const needsEscapes = /["\\\x00-\x1f\ud800-\udfff]/;
const quote = (text: string) => (needsEscapes.test(text) ? JSON.stringify(text) : `"${text}"`);

/** Writes a value and its type in one walk, so that the two cannot disagree. */
class Writer {
  json = '';
  type = '';

  write(given: unknown, like: unknown, depth: number): void {
    const value = typeof given === 'object' && given !== null ? simplify(given) : given;
    if (typeof value === 'string') this.#add(quote(value), '"str"');
    else if (typeof value === 'number') this.#number(value, like === 'float');
    else if (typeof value === 'boolean') this.#add(String(value), '"bool"');
    else if (typeof value === 'bigint') this.#add(String(value), '"int"');
    else if (typeof value !== 'object' || value === null) this.#add('null', '"null"');
    else if (depth >= defaultLimits.jsonDepth) throw tooDeep();
    else if (Array.isArray(value)) this.#list(value, like, depth + 1);
    else this.#object(value as Record<string, unknown>, like, depth + 1);
  }

  #add(json: string, type = json): void {
    this.json += json;
    this.type += type;
  }

  #number(value: number, wasFloat: boolean): void {
    if (Object.is(value, -0)) this.#add('-0.0', '"float"');
    else if (Number.isSafeInteger(value) && !wasFloat) this.#add(String(value), '"int"');
    else this.#add(String(value).replace(/^-?\d+$/, '$&.0'), '"float"');
  }

  #list(items: unknown[], like: unknown, depth: number): void {
    this.#add('[');
    for (let index = 0; index < items.length; index++) {
      if (index > 0) this.#add(',');
      this.write(items[index], part(like, index), depth);
    }
    this.#add(']');
  }

  #object(fields: Record<string, unknown>, like: unknown, depth: number): void {
    let lead = '{';
    for (const key of Object.keys(fields)) {
      const item = fields[key];
      if (item === undefined || typeof item === 'function' || typeof item === 'symbol') continue;
      this.#add(`${lead}${quote(key)}:`);
      this.write(item, part(like, key), depth);
      lead = ',';
    }
    this.#add(lead === '{' ? '{}' : '}');
  }
}

function part(type: unknown, key: string | number): unknown {
  return (type as Record<string | number, unknown> | null | undefined)?.[key];
}

function simplify(value: object): unknown {
  if ('toJSON' in value && typeof value.toJSON === 'function') return value.toJSON();
  if (value instanceof Map) return Object.fromEntries(value);
  return value instanceof Set ? [...value] : value;
}
