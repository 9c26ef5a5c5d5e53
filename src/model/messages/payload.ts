import { defaultLimits } from '../../base/limits.ts';
import { findTooDeep } from '../../base/text.ts';

/** The version of Summoner's wire format that we write. */
export const WIRE_VERSION = '1.3.0';

const ENVELOPE_START = /^\s*\{\s*"_version":\s*"[^"]*",\s*"_payload":\s*/;

/**
 * The payload's text inside Summoner's envelope, or else the whole line. It is cut out and not parsed, which
 * is quick, and keeps `10.0` and big integers as they were sent.
 */
export function payloadText(content: string): string {
  const start = ENVELOPE_START.exec(content)?.[0].length;
  if (start === undefined) return content;
  let end = content.indexOf('"_type":', start);
  if (end === -1) return content;
  // A payload may have `_type` keys of its own. Then only its brackets tell where it ends.
  if (content.includes('"_type":', end + 1)) end = valueEnd(content, start) + 1;
  return content.slice(start, content.lastIndexOf(',', end));
}

/** What a peer sent, out of the line that a relay delivers. Undefined for a bare line, such as a relay's warning. */
export function readRelayed(line: string): { address: string; content: string } | undefined {
  try {
    const { remote_addr, content } = JSON.parse(line);
    if (remote_addr !== undefined && typeof content === 'string')
      return { address: String(remote_addr), content };
  } catch {
    // The line is no JSON object, so it has no sender.
  }
  return undefined;
}

function valueEnd(text: string, start: number): number {
  let depth = 0;
  for (let at = start, quoted = false; at < text.length; at++) {
    const char = text[at];
    if (quoted && char === '\\') at++;
    else if (char === '"') quoted = !quoted;
    else if (!quoted && (char === '{' || char === '[')) depth++;
    else if (!quoted && (char === '}' || char === ']')) depth--;
    else if (!quoted && char === ',' && depth === 0) return at;
  }
  return text.length;
}

const CONTROLS: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

/** JSON text with its escapes spelled out, as a reader would type it into a search. */
export function unescaped(text: string): string {
  if (!text.includes('\\')) return text;
  return text.replace(/\\(?:u([\da-fA-F]{4})|(["\\/bfnrt]))/g, (_, hex: string | undefined, char: string) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (CONTROLS[char] ?? char),
  );
}

const ESCAPE = /(?:\\u[\da-fA-F]{4})+|\\./g;
/** What JSON must escape, and what a reader could not see or tell from a space. */
const KEPT_ESCAPED = /["\\\p{Cc}\p{Cs}\p{Zl}\p{Zp}]|(?!\u200c|\u200d)\p{Cf}/gu;

/** Whether the text starts as JSON that can hold strings. In any other line, a backslash is only itself. */
const mayHaveEscapes = (text: string) => /^\s*(?:"|\{\s*"|\[\s*[-\d"[{tfnNI])/.test(text);

/** Like `payloadText`, but with the `\u` escapes that Python writes turned into letters. It is the same JSON value. */
export function readablePayload(content: string): string {
  const text = payloadText(content);
  if (!mayHaveEscapes(text)) return text;
  const escapeUnits = (char: string) =>
    char.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return text.replace(ESCAPE, (run) =>
    run.length > 2 ? unescaped(run).replace(KEPT_ESCAPED, escapeUnits) : run,
  );
}

const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?Infinity|NaN/g;

/** The payload as a value. A line that is not JSON, or nests too deep, is its own text. */
export function readPayload(content: string, parse: (text: string) => unknown = JSON.parse): unknown {
  const text = payloadText(content);
  if (text.length > defaultLimits.jsonDepth && findTooDeep(text, defaultLimits.jsonDepth) !== -1) return text;
  if (!/^\s*[-\d"[{tfn]/.test(text)) return text;
  try {
    // Python writes these bare, and JSON has no words for them.
    const finite = /NaN|Infinity/.test(text)
      ? text.replace(STRING_OR_NON_FINITE, (found) => (found.startsWith('"') ? found : `"${found}"`))
      : text;
    return parse(finite);
  } catch {
    return text;
  }
}

/** One line of at most `length` characters. */
export function previewOf(content: string, length = 200): string {
  // An escape is at most six characters long.
  const start = payloadText(content).slice(0, 6 * length + 6);
  const text = (mayHaveEscapes(start) ? unescaped(start) : start).replace(/[\s\p{Cc}]+/gu, ' ');
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** An id, a key or a signature, which nobody reads to its end. Digits among its letters tell it from a long name. */
export function isOpaque(text: string): boolean {
  return /^[\w+/=-]{32,400}$/.test(text) && /(?:\d[a-z].*?){2}/i.test(text);
}
