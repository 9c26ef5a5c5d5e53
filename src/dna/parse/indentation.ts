import { languageOf } from '../genome.ts';
import { parseModule } from './index.ts';
import type { Span } from './syntax.ts';

/** The blanks before `offset`, if nothing else precedes it on its line. */
export function indentAt(text: string, offset: number): string {
  const before = text.slice(offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1, offset);
  return /^[ \t]*$/.test(before) ? before : '';
}

/** The text of `span` as it would read at the left margin. */
export function unindented({ path, text }: { path: string; text: string }, { start, end }: Span): string {
  const indent = indentAt(text, start);
  const code = text.slice(start, end);
  return indent ? replaceBreaks(path, code, new RegExp(`\n${indent}`, 'g'), '\n') : code;
}

/** Fits code written at the left margin into the place at `offset`. */
export function indented(
  code: string,
  { path, text }: { path: string; text: string },
  offset: number,
): string {
  const indent = indentAt(text, offset);
  return indent ? replaceBreaks(path, code, /\n(?=.)/g, `\n${indent}`) : code;
}

/** Replaces line breaks, except inside strings, where changing the indentation would change the value. */
function replaceBreaks(path: string, code: string, breaks: RegExp, replacement: string): string {
  const strings = parseModule(languageOf(path), code).nodes.filter(
    ({ type }) => type === 'string' || type === 'template_string',
  );
  return code.replace(breaks, (found, at: number) =>
    strings.some(({ start, end }) => start < at && at < end) ? found : replacement,
  );
}
