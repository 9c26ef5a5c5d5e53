import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { utf16fromStringLoose } from '@exodus/bytes/utf16.js';
import {
  type JSONVisitor,
  type ParseError,
  parse as parseLeniently,
  printParseErrorCode,
  visit,
} from 'jsonc-parser';
import { ConclaveError, type SourcePlace } from './errors.ts';
import type { Json } from './json.ts';
import { defaultLimits } from './limits.ts';

const REPLACEMENT = '\ufffd';

/**
 * The text of a file that a person saved, with LF line ends. It is UTF-8 unless a byte-order mark says UTF-16.
 * Throws `bad_encoding` for anything else, so that no file is misread in silence.
 */
export function decodeText(bytes: Uint8Array, file: string): string {
  return decodeExactly(bytes, file).replace(/\r\n?/g, '\n');
}

/** Like `decodeText`, but keeps the line ends, for text that will be written back. */
export function decodeExactly(bytes: Uint8Array, file: string): string {
  const text = decodeLossily(bytes);
  // The decoder writes U+FFFD for bad bytes. A file may really hold that character, and then it encodes back.
  const damaged = text.includes(REPLACEMENT) && !sameBytes(encodeLike(bytes, text), bytes);
  const fault = text.indexOf(damaged ? REPLACEMENT : '\0');
  if (fault === -1) return text;
  throw new ConclaveError('bad_encoding', 'This is not valid UTF-8 text.', {
    where: { file, line: lineAt(text, fault) },
    hint: 'Save the file as UTF-8.',
  });
}

/** The one place where a file's bytes become text: the Encoding Standard's "decode". Bad bytes become U+FFFD. */
export const decodeLossily = (bytes: Uint8Array): string => legacyHookDecode(bytes);

/** Encodes `text` as `original` was encoded, with its byte-order mark if it had one. */
export function encodeLike(original: Uint8Array, text: string): Uint8Array {
  const marked = getBOMEncoding(original);
  const whole = marked ? `\ufeff${text}` : text;
  if (marked === 'utf-16le') return utf16fromStringLoose(whole, 'uint8-le');
  if (marked === 'utf-16be') return utf16fromStringLoose(whole, 'uint8-be');
  return new TextEncoder().encode(whole);
}

const sameBytes = (a: Uint8Array, b: Uint8Array) =>
  a.length === b.length && a.every((byte, at) => byte === b[at]);

/** The line, counted from 1, that holds `offset`. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

/** Returns a function that gives the line of the value at a path in JSON text, or line 1 if there is none. */
export function placesInJson(text: string, file: string): (path: readonly PropertyKey[]) => SourcePlace {
  const keyOf = (path: readonly PropertyKey[]) => JSON.stringify(path.map(String));
  // The lines are read once, and only when asked for: a file may have no fault, or thousands.
  let lines: Map<string, number> | undefined;
  function readLines(): Map<string, number> {
    const found = new Map<string, number>();
    const note: JSONVisitor['onArrayBegin'] = (_offset, _length, line, _column, path) =>
      void found.set(keyOf(path()), line + 1);
    visit(text, { onObjectBegin: note, onArrayBegin: note, onLiteralValue: (_, ...place) => note(...place) });
    return found;
  }
  return (path) => {
    lines ??= readLines();
    return { file, line: lines.get(keyOf(path)) ?? 1 };
  };
}

/** The offset at which JSON text first nests deeper than `maxDepth`, or -1. */
export function findTooDeep(text: string, maxDepth: number): number {
  let depth = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (inString) {
      if (char === '\\') at++;
      else if (char === '"') inString = false;
    } else if (char === '"') inString = true;
    else if (char === ']' || char === '}') depth = Math.max(0, depth - 1);
    else if ((char === '[' || char === '{') && ++depth > maxDepth) return at;
  }
  return -1;
}

/** `JSON.parse` with a bound on depth, and errors that name the file and line. */
export function parseJson(text: string, file: string, maxDepth = defaultLimits.jsonDepth): Json {
  const tooDeep = findTooDeep(text, maxDepth);
  if (tooDeep !== -1) {
    throw new ConclaveError('too_deep', `The JSON is nested more than ${maxDepth} levels deep.`, {
      where: { file, line: lineAt(text, tooDeep) },
      hint: 'Flatten it, or raise the limit jsonDepth.',
    });
  }
  try {
    return JSON.parse(text);
  } catch (cause) {
    const { offset, reason } = findSyntaxError(text);
    const cutShort = offset >= text.trimEnd().length;
    throw new ConclaveError('bad_json', `This is not valid JSON: ${reason}.`, {
      where: { file, line: lineAt(text, offset) },
      hint: cutShort ? 'The text ends early; it may be empty or cut short.' : 'Correct that line.',
      cause,
    });
  }
}

const plainReasons: Record<string, string> = {
  InvalidCommentToken: 'it cannot hold comments',
  InvalidSymbol: 'text must be in double quotes',
};

/** V8 gives no position for most syntax errors, so a second parser finds it. */
function findSyntaxError(text: string): { offset: number; reason: string } {
  const errors: ParseError[] = [];
  parseLeniently(text, errors, { disallowComments: true });
  const [first] = errors;
  if (!first) return { offset: 0, reason: 'unexpected text' };
  const { offset } = first;
  const before = text.slice(0, offset).trimEnd();
  if (before.endsWith(',') && /[\]}]/.test(text.charAt(offset))) {
    return { offset: before.length, reason: 'no comma may follow the last item' };
  }
  const code = printParseErrorCode(first.error);
  return { offset, reason: plainReasons[code] ?? code.replace(/\B[A-Z]/g, ' $&').toLowerCase() };
}
