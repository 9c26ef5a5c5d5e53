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

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

export function detectEncoding(bytes: Uint8Array): Encoding {
  const [first, second] = bytes;
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  if (first === 0xfe && second === 0xff) return 'utf-16be';
  // With no byte-order mark, UTF-16 gives itself away by the zero beside an ASCII first character.
  if (first && second === 0) return 'utf-16le';
  if (first === 0 && second) return 'utf-16be';
  return 'utf-8';
}

/** The one decoder for files that people save: UTF-8 or UTF-16 in, text with LF and no byte-order mark out. */
export function decodeText(bytes: Uint8Array, file: string): string {
  const encoding = detectEncoding(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch (cause) {
    const lossy = new TextDecoder(encoding).decode(bytes);
    throw new ConclaveError('bad_encoding', `This is not valid ${encoding.toUpperCase()} text.`, {
      where: { file, line: lineAt(lossy, lossy.indexOf('\ufffd')) },
      hint: 'Save the file as UTF-8.',
      cause,
    });
  }
}

/** The line, counted from 1, that holds `offset`. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

/** Says where the value at a path stands in JSON text; on its first line when there is no such value. */
export function placesInJson(text: string, file: string): (path: readonly PropertyKey[]) => SourcePlace {
  const keyOf = (path: readonly PropertyKey[]) => JSON.stringify(path.map(String));
  // Read once, and only when asked: a file may have no fault, or thousands.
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
