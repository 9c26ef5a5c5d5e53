import { diffArrays } from 'diff';
import { indentAt } from '../parse/indentation.ts';
import { firstWhere, type Span, type Syntax } from '../parse/syntax.ts';

/** Replaces a span of one file. An empty span inserts. */
export interface TextEdit extends Span {
  path: string;
  text: string;
}

export const replace = (path: string, { start, end }: Span, text: string): TextEdit => ({
  path,
  start,
  end,
  text,
});
export const insert = (path: string, at: number, text: string): TextEdit => ({
  path,
  start: at,
  end: at,
  text,
});

/** Sorts edits into the order of the text. Of edits that overlap, the one that starts first is kept. */
export function disjoint(edits: TextEdit[]): TextEdit[] {
  const kept: TextEdit[] = [];
  const isInsertion = ({ start, end }: TextEdit) => Number(start === end);
  for (const edit of edits.toSorted(
    (a, b) => a.start - b.start || isInsertion(b) - isInsertion(a) || b.end - a.end,
  )) {
    if (edit.start >= (kept.at(-1)?.end ?? 0)) kept.push(edit);
  }
  return kept;
}

/** `edits` must be disjoint. */
export function applyEdits(text: string, edits: TextEdit[]): string {
  const pieces = edits.map((edit, index) => text.slice(edits[index - 1]?.end ?? 0, edit.start) + edit.text);
  return pieces.join('') + text.slice(edits.at(-1)?.end ?? 0);
}

/** Tells where a span lies after disjoint `edits`. What is inserted at either of its ends stays outside it. */
export function spanShifter(edits: TextEdit[]): (span: Span) => Span {
  const growth = [0];
  for (const { start, end, text } of edits) growth.push((growth.at(-1) ?? 0) + text.length - (end - start));
  const growthBefore = (reached: (edit: TextEdit) => boolean) => growth[firstWhere(edits, reached)] ?? 0;
  return ({ start, end }) => ({
    start: start + growthBefore((edit) => edit.end > start),
    end: end + growthBefore((edit) => edit.end > end || edit.start >= end),
  });
}

/** Where the lines of comment right above a statement begin. With none, that is where its own line begins. */
export function commentsStart(file: string, statement: Syntax): number {
  const siblings = statement.parent?.children ?? [];
  // The last line of a string in the statement before may look like a comment.
  const earliest = siblings[siblings.indexOf(statement) - 1]?.end ?? 0;
  let start = statement.start - indentAt(file, statement.start).length;
  // Block comments are read from their start, since a glob inside one may look like an opening.
  const blocks = [...file.slice(earliest, start).matchAll(/^[ \t]*\/\*(?:(?!\*\/)[\s\S])*\*\/[ \t]*\r?\n/gm)];
  while (start > 1 && file[start - 1] === '\n') {
    const block = blocks.find(({ 0: text, index }) => earliest + index + text.length === start);
    const above = block ? earliest + block.index : file.lastIndexOf('\n', start - 2) + 1;
    // A shebang and a script's block of packages belong to the file.
    if (above < earliest || !/^[ \t]*(#(?!!| \/\/\/\n)|\/[/*])/.test(file.slice(above, start))) break;
    start = above;
  }
  return start;
}

/** Removes a statement with the comment lines right above it, and leaves no gap. */
export function removal(path: string, file: string, statement: Syntax): TextEdit {
  const { start, end } = statement;
  const lineStart = start - indentAt(file, start).length;
  const rest = /^[ \t]*((#|\/\/).*)?(\n|$)/.exec(file.slice(end))?.[0];
  if (rest === undefined || (lineStart > 0 && file[lineStart - 1] !== '\n'))
    return replace(path, statement, '');

  const from = commentsStart(file, statement);
  const lineAbove = file.slice(0, from).split('\n').at(-2);
  const blanks = lineAbove?.trim() ? '' : (/^\n*/.exec(file.slice(end + rest.length))?.[0] ?? '');
  return replace(path, { start: from, end: end + rest.length + blanks.length }, '');
}

export function quote(path: string, text: string): string {
  const json = JSON.stringify(text);
  return path.endsWith('.py') ? json : `'${json.slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}

/** `text`, whose lines end in LF, with the end that each has in `saved`. A new line ends as the one before it. */
export function withLineEndsOf(saved: string, text: string): string {
  const ends = saved.match(/\r\n?|\n/g) ?? [];
  const lines = (whole: string) => whole.split(/(?<=\n)/);
  let line = 0;
  return diffArrays(lines(saved.replace(/\r\n?/g, '\n')), lines(text))
    .flatMap(({ added, removed, value }) =>
      value.map((each) => {
        const end = ends[added ? Math.max(line - 1, 0) : line++] ?? ends[0] ?? '\n';
        return removed ? '' : each.replace('\n', end);
      }),
    )
    .join('');
}
