import { isRecord, type Json } from './json.ts';

/** A number that JavaScript would respell, such as `10.0` or a big integer. `JSON.stringify` writes it as it was. */
export interface ExactNumber {
  readonly rawJSON: string;
}

const json = JSON as unknown as {
  parse(
    text: string,
    reviver: (key: string, value: unknown, context: { source?: string }) => unknown,
  ): unknown;
  rawJSON(text: string): ExactNumber;
  isRawJSON(value: unknown): boolean;
};

/** Text without this pattern has no number that `JSON.parse` would respell, so it can skip the slower exact reading. */
const RESPELT = /\d[.eE][\d+-]|\d{16}|-0/;

export const isExactNumber = (value: unknown): value is ExactNumber => json.isRawJSON(value);

/** `JSON.parse` for a payload that will be shown or sent on, where `10.0` must not turn into `10`. */
export function parseExact(text: string): unknown {
  if (!RESPELT.test(text)) return JSON.parse(text);
  return json.parse(text, (_, value, { source }) =>
    typeof value === 'number' && source && source !== String(value) ? json.rawJSON(source) : value,
  );
}

/** Makes such a value plain data. An integer too long for JavaScript becomes a string of its digits. */
export function withPlainNumbers(value: unknown): Json {
  if (isExactNumber(value)) {
    const number = Number(value.rawJSON);
    const isLost = /^-?\d+$/.test(value.rawJSON) ? !Number.isSafeInteger(number) : !Number.isFinite(number);
    return isLost ? value.rawJSON : number;
  }
  if (Array.isArray(value)) return value.map(withPlainNumbers);
  if (!isRecord(value)) return value as Json;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withPlainNumbers(item)]));
}

/** Summoner's `_type` for such a payload. */
export function typeOfExact(value: unknown): unknown {
  if (typeof value === 'number' || isExactNumber(value))
    return /[.e]/i.test(JSON.stringify(value)) ? 'float' : 'int';
  if (Array.isArray(value)) return value.map(typeOfExact);
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, typeOfExact(item)]));
  return value === null ? 'null' : typeof value === 'string' ? 'str' : 'bool';
}
