// Writes values as source. Whatever a text holds stays text: only its known placeholders become code.

import { escapePattern } from '../../../base/words.ts';
import type { GeneValue } from '../../../model/dna/plan.ts';
import { type Expr, isPython } from '../trace/program.ts';
import { type Part, type Placeholder, type Prose, placeholdersOf } from '../trace/prose.ts';

/** Text, or code whose value goes there. `inline` code is written inside the string. */
type Piece = string | { code: string; inline: boolean };

/** `value` as it would be written in place of `like`, whose quotes it keeps. */
export function literal(value: GeneValue, like: Expr): string {
  if (typeof value === 'string') return stringSource([value], like);
  const word = String(value);
  return typeof value === 'boolean' && isPython(like) ? (value ? 'True' : 'False') : word;
}

export const doubledBraces = (text: string): string => text.replace(/[{}]/g, '$&$&');

/** What must stand in the source, or in the prompt's file, for it to read as `text`. */
export function proseSource(prose: Prose, text: string): string {
  const pieces = withPlaceholders(prose.padded(text), prose).map((part): Piece => {
    if (typeof part === 'string') return prose.isTemplate ? doubledBraces(part) : part;
    if (!part.expr) return part.token;
    const inline = !isPython(part.expr) || part.expr.node.type === 'interpolation';
    return { code: inline ? part.token : part.expr.node.text, inline };
  });
  return prose.file ? pieces.join('') : stringSource(pieces, prose.expr);
}

/** Finds the old text's placeholders in a new one. */
function withPlaceholders(text: string, prose: Prose): Part[] {
  const known = new Map(placeholdersOf(prose).map((each) => [each.token, each]));
  if (known.size === 0) return [text];
  const tokens = [...known.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(`(${tokens.map(escapePattern).join('|')})`);
  const before = joinedText<Placeholder>(prose.parts).flatMap((part): Part[] =>
    typeof part === 'string' ? part.split(pattern).filter((_, index) => index % 2 === 1) : [part],
  );
  const pieces = text.split(pattern);
  // A text may have `{name}` both as a placeholder and as plain text. While none is added or removed, each keeps its role.
  const isAligned =
    pieces.length === 2 * before.length + 1 &&
    before.every((part, index) => pieces[2 * index + 1] === (typeof part === 'string' ? part : part.token));
  return pieces.map((piece, index) =>
    index % 2 === 0 ? piece : ((isAligned ? before[(index - 1) / 2] : known.get(piece)) ?? piece),
  );
}

/** Joins neighbouring texts, since what needs an escape may lie across two. */
function joinedText<Other>(pieces: (string | Other)[]): (string | Other)[] {
  const joined: (string | Other)[] = [];
  for (const piece of pieces) {
    if (typeof piece === 'string' && typeof joined.at(-1) === 'string')
      joined.push(`${joined.pop()}${piece}`);
    else joined.push(piece);
  }
  return joined;
}

function stringSource(given: Piece[], like: Expr): string {
  const pieces = joinedText(given);
  const isString = /string/.test(like.node.type);
  const model = isString
    ? like.node.text
    : like.file.module.nodes.find(({ type }) => type === 'string')?.text;
  const opening = /^\w*("""|'''|["'`])/.exec(model ?? '')?.[1] ?? (isPython(like) ? '"' : "'");
  const quote = isString ? opening : opening.slice(-1);
  if (!isPython(like)) return scriptString(pieces, quote);

  // An expression that was joined with `+` stays so, since older Pythons refuse quotes and backslashes in an f-string's.
  const terms: Piece[][] = [[]];
  for (const piece of pieces) {
    if (typeof piece === 'string' || piece.inline) terms.at(-1)?.push(piece);
    else terms.push([piece], []);
  }
  const written = terms
    .filter((term) => term.some((piece) => piece !== ''))
    .map((term) =>
      typeof term[0] === 'object' && !term[0].inline ? term[0].code : pythonString(term, quote),
    );
  const sum = written.join(' + ') || pythonString([], quote);
  return written.length > 1 && like.node.field === 'object' ? `(${sum})` : sum;
}

/** Characters that an editor would hide or change. A tab and a line feed are not among them. */
const UNSEEN = /[^\P{Cc}\t\n]|[\p{Cs}\u2028\u2029\ufeff\ufffd]/gu;

const escaped = (text: string) =>
  text
    .replaceAll('\\', '\\\\')
    .replace(UNSEEN, (each) =>
      each === '\r' ? '\\r' : `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );

function pythonString(pieces: Piece[], liked: string): string {
  const code = pieces.map((piece) => (typeof piece === 'string' ? '' : piece.code)).join('');
  const hasLines = pieces.some((piece) => typeof piece === 'string' && piece.includes('\n'));
  const mark = liked.slice(-1);
  const quote = hasLines || code.includes(mark) ? mark.repeat(3) : liked;
  const closing = new RegExp(quote.length === 1 ? mark : `${mark}(?=${mark}${mark}|$)`, 'g');
  const body = pieces.map((piece) =>
    typeof piece === 'string'
      ? escaped(code ? doubledBraces(piece) : piece).replace(closing, '\\$&')
      : piece.code,
  );
  return `${code ? 'f' : ''}${quote}${body.join('')}${quote}`;
}

function scriptString(pieces: Piece[], liked: string): string {
  const needsTemplate = pieces.some((piece) => typeof piece !== 'string' || piece.includes('\n'));
  const quote = needsTemplate ? '`' : liked;
  const special = quote === '`' ? /`|\$(?=\{)/g : new RegExp(quote, 'g');
  const body = pieces.map((piece) =>
    typeof piece === 'string' ? escaped(piece).replace(special, '\\$&') : piece.code,
  );
  return quote + body.join('') + quote;
}
