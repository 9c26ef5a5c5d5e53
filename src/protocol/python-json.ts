import { ConclaveError } from '../base/errors.ts';
import { defaultLimits } from '../base/limits.ts';
import { findTooDeep } from '../base/text.ts';

export const NOT_JSON = Symbol('not JSON');

/** A float with no fraction, such as `10.0`, which a JavaScript number cannot tell from an integer. */
export class WholeFloat {
  readonly value: number;
  constructor(value: number) {
    this.value = value;
  }
}

export function tooDeep(): ConclaveError {
  return new ConclaveError(
    'too_deep',
    `The payload is nested more than ${defaultLimits.jsonDepth} levels deep.`,
    {
      hint: 'Flatten it, and check that it does not contain itself.',
    },
  );
}

// A failed parse costs an exception, so most prose is turned away by its two ends.
const opensLikeJson = /^[ \t\r\n]*(?:["[{]|(?:-?\d[\d.eE+-]*|true|false|null|NaN|-?Infinity)[ \t\r\n]*$)/;
const stringOrConstant = /"[^"\\]*(?:\\.[^"\\]*)*"?|(?<![\w.+-])(?:NaN|-?Infinity)(?![\w.])/gs;
// Room for the two levels that the relay's wrapper and the envelope add.
const maxTextDepth = defaultLimits.jsonDepth + 2;

/**
 * Parses JSON as Python does, with bare `NaN` and `Infinity`. With `exact`, which is slower, an integer that
 * a number cannot hold is a bigint and a whole float is a `WholeFloat`. Throws only `too_deep`.
 */
export function parsePythonJson(text: string, exact = false): unknown {
  if (!opensLikeJson.test(text)) return NOT_JSON;
  if (opensOften(text) && findTooDeep(text, maxTextDepth) !== -1) throw tooDeep();
  try {
    return exact ? parseWithConstants(text, true) : JSON.parse(text);
  } catch {
    if (exact || !/NaN|Infinity/.test(text)) return NOT_JSON;
  }
  try {
    return parseWithConstants(text, false);
  } catch {
    return NOT_JSON;
  }
}

/** Whether the text has enough brackets to nest too deeply. Much quicker than finding out if it does. */
function opensOften(text: string): boolean {
  if (text.length <= maxTextDepth) return false;
  let count = 0;
  for (let at = text.indexOf('['); at !== -1; at = text.indexOf('[', at + 1)) count++;
  for (let at = text.indexOf('{'); at !== -1; at = text.indexOf('{', at + 1)) count++;
  return count > maxTextDepth;
}

function parseWithConstants(text: string, exact: boolean): unknown {
  // NaN has no spelling in JSON, so it borrows a way to write zero that the text does not use.
  let nan = '0e-0';
  while (text.includes(nan)) nan += nan.slice(3);
  const json = text.replace(stringOrConstant, (token) => {
    if (token.startsWith('"')) return token;
    return token === 'NaN' ? nan : token.replace('Infinity', '1e999');
  });
  return JSON.parse(json, (_key, value, context?: { source?: string }) => {
    if (typeof value !== 'number') return value;
    const source = context?.source ?? '';
    if (source === nan) return Number.NaN;
    if (!exact) return value;
    if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value + 0 : BigInt(source);
    return Number.isInteger(value) ? new WholeFloat(value) : value;
  });
}

/** What Python's `str` gives for a value that `parsePythonJson` read exactly. */
export function pythonText(value: unknown): string {
  return typeof value === 'string' ? value : repr(value);
}

function repr(value: unknown): string {
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value === 'string') return reprString(value);
  if (value instanceof WholeFloat) return reprFloat(value.value);
  if (typeof value === 'number' && !Number.isInteger(value)) return reprFloat(value);
  if (Array.isArray(value)) return `[${value.map(repr).join(', ')}]`;
  if (typeof value !== 'object') return String(value);
  const entries = Object.entries(value).map(([key, item]) => `${repr(key)}: ${repr(item)}`);
  return `{${entries.join(', ')}}`;
}

function reprFloat(value: number): string {
  if (Number.isNaN(value)) return 'nan';
  if (!Number.isFinite(value)) return value > 0 ? 'inf' : '-inf';
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e16)) return value.toExponential().replace(/(?<=e.)\d$/, '0$&');
  return Object.is(value, -0) ? '-0.0' : Number.isInteger(value) ? `${value}.0` : String(value);
}

const escapes: Record<string, string> = { '\\': '\\\\', '\n': '\\n', '\r': '\\r', '\t': '\\t', ' ': ' ' };

function reprString(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const body = text.replace(/[\\\p{C}\p{Z}]/gu, (char) => {
    const code = char.codePointAt(0) ?? 0;
    const [letter, width] = code < 0x100 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8];
    return escapes[char] ?? `\\${letter}${code.toString(16).padStart(width, '0')}`;
  });
  return quote + body.replaceAll(quote, `\\${quote}`) + quote;
}
