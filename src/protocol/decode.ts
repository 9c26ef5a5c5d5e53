import { ConclaveError } from '../base/errors.ts';
import { isRecord } from '../base/json.ts';
import { defaultLimits } from '../base/limits.ts';
import { NOT_JSON, parsePythonJson, pythonText, tooDeep, WholeFloat } from './python-json.ts';

/** What a peer sent, as a relay delivers it. */
export interface Message<Content = unknown> {
  remote_addr: string;
  content: Content;
}

interface Envelope {
  _version: unknown;
  _payload: unknown;
  _type: unknown;
}

export function isMessage(value: unknown): value is Message {
  return isRecord(value) && 'remote_addr' in value && 'content' in value;
}

/**
 * Decodes a line from a relay, without its LF: a `Message`, or a bare value such as the relay's own warning.
 * Null means that there is nothing to deliver. An integer too large for a number is a bigint.
 * Throws `too_deep` or `bad_envelope` for a line to drop.
 */
export function decodeLine(line: string): unknown {
  return exactlyIfNeeded((reader) => reader.line(line));
}

/** Decodes the `content` of a relayed line, which is the line that its sender wrote. Throws as `decodeLine`. */
export function decodeContent(content: string): unknown {
  return exactlyIfNeeded((reader) => {
    const parsed = reader.unwrap(content);
    return isEnvelope(parsed) ? reader.open(parsed) : reader.recover(parsed, 0);
  });
}

/** The `_type` of an envelope, for `encodeEnvelopeLike` to keep its floats. */
export function envelopeType(content: string): unknown {
  const parsed = parsePythonJson(content);
  return isEnvelope(parsed) ? parsed._type : undefined;
}

const mayHoldJsonString = /[:,[] ?"(?: |\\[tnr"])*(?:[-\d[{]|\\"|true|false|null|NaN|Infinity)/;

/** The first string in an envelope that Summoner's own clients would alter, since it looks like JSON. */
export function findAlteredString(envelope: string): { sent: string; arrives: string } | undefined {
  const payload = envelope.slice(envelope.indexOf('"_payload"'));
  if (!mayHoldJsonString.test(payload)) return undefined;
  try {
    const parsed = parsePythonJson(envelope);
    for (const pending = isEnvelope(parsed) ? [parsed._payload] : []; pending.length > 0; ) {
      const sent = pending.pop();
      if (typeof sent === 'object' && sent !== null)
        for (const item of Object.values(sent)) pending.push(item);
      if (typeof sent !== 'string') continue;
      const arrives = pythonText(new Reader(true).recover(sent, 0, true));
      if (arrives !== sent) return { sent, arrives };
    }
  } catch {
    // The content nests too deeply to check.
  }
  return undefined;
}

function isEnvelope(value: unknown): value is Envelope {
  return isRecord(value) && '_payload' in value && '_type' in value && '_version' in value;
}

/** `JSON.parse` serves nearly every line. The few that it reads with a loss are read again, slowly. */
function exactlyIfNeeded(read: (reader: Reader) => unknown): unknown {
  const quick = new Reader(false);
  const value = read(quick);
  return quick.lossy ? read(new Reader(true)) : value;
}

class Reader {
  lossy = false;
  readonly #exact: boolean;

  constructor(exact: boolean) {
    this.#exact = exact;
  }

  line(line: string): unknown {
    const parsed = this.unwrap(line);
    if (typeof parsed === 'string') return parsed.endsWith('\n') ? parsed.slice(0, -1) : parsed;
    if (!isMessage(parsed)) return this.recover(parsed, 0);
    parsed.content = this.unwrap(parsed.content);
    if (!isEnvelope(parsed.content)) return this.recover(parsed, -1);
    return { remote_addr: this.recover(parsed.remote_addr, 0), content: this.open(parsed.content) };
  }

  open({ _version, _payload, _type }: Envelope): unknown {
    if (typeof _version === 'object' && _version !== null && !(_version instanceof WholeFloat)) {
      throw new ConclaveError('bad_envelope', 'Its _version is a list or an object.');
    }
    return this.#cast(_payload, _type, 0);
  }

  /** Parses a string for as long as it is JSON. */
  unwrap(given: unknown): unknown {
    let value = given;
    while (typeof value === 'string') {
      const parsed = parsePythonJson(value, this.#exact);
      if (parsed === NOT_JSON) break;
      value = parsed;
    }
    return value;
  }

  /** Unwraps every string at any depth, which is all that can be done for what no `_type` describes. */
  recover(given: unknown, depth: number, keepFloats = false): unknown {
    const value = this.unwrap(given);
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) this.lossy = true;
    if (typeof value !== 'object' || value === null) return value;
    if (value instanceof WholeFloat) return keepFloats ? value : value.value;
    if (depth >= defaultLimits.jsonDepth) throw tooDeep();
    if (Array.isArray(value)) return value.map((item) => this.recover(item, depth + 1, keepFloats));
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, this.recover(item, depth + 1, keepFloats)]),
    );
  }

  #cast(given: unknown, type: unknown, depth: number): unknown {
    if (type === 'str') {
      if (typeof given === 'string') return given;
      this.lossy = true;
      return pythonText(this.recover(given, depth, true));
    }
    if (type === 'int') return toInt(this.recover(given, depth));
    if (type === 'float') return toFloat(this.recover(given, depth));
    if (type === 'bool') return isTruthy(this.recover(given, depth));

    const value = this.unwrap(given);
    if (depth < defaultLimits.jsonDepth && !(value instanceof WholeFloat)) {
      if (Array.isArray(type) && Array.isArray(value)) {
        return value.map((item, index) => this.#cast(item, type[index], depth + 1));
      }
      if (isRecord(type) && isRecord(value)) return this.#castFields(value, type, depth + 1);
    }
    return this.recover(value, depth);
  }

  /** The keys that `_type` describes come first. */
  #castFields(value: Record<string, unknown>, type: Record<string, unknown>, depth: number): unknown {
    const fields: Record<string, unknown> = {};
    for (const key in type) {
      if (Object.hasOwn(value, key)) define(fields, key, this.#cast(value[key], type[key], depth));
    }
    for (const key in value)
      if (!Object.hasOwn(type, key)) define(fields, key, this.recover(value[key], depth));
    return fields;
  }
}

function define(fields: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== '__proto__') fields[key] = value;
  else Object.defineProperty(fields, key, { value, enumerable: true, writable: true, configurable: true });
}

function toInt(value: unknown): unknown {
  if (typeof value === 'boolean') return Number(value);
  if (typeof value === 'string' && /^[+-]?\d+(?:_\d+)*$/.test(value.trim())) {
    const whole = BigInt(value.replaceAll('_', ''));
    return Number.isSafeInteger(Number(whole)) ? Number(whole) : whole;
  }
  if (typeof value !== 'number' || Number.isNaN(value)) return value;
  // Adding zero turns -0 into 0.
  if (Number.isFinite(value)) return Math.trunc(value) + 0;
  throw new ConclaveError('bad_envelope', 'It holds an infinite number typed as an integer.');
}

const floatText = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/;

function toFloat(value: unknown): unknown {
  if (typeof value === 'boolean' || typeof value === 'bigint') return Number(value);
  if (typeof value !== 'string') return value;
  const text = value
    .trim()
    .toLowerCase()
    .replace(/(?<=\d)_(?=\d)/g, '');
  if (/^[+-]?nan$/.test(text)) return Number.NaN;
  if (/^[+-]?inf(?:inity)?$/.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  return floatText.test(text) ? Number(text) : value;
}

function isTruthy(value: unknown): boolean {
  if (typeof value === 'object' && value !== null) return Object.keys(value).length > 0;
  return Number.isNaN(value) || Boolean(value);
}
