// Cases as JSON Lines, or as one JSON list.

import { applyEdits, modify } from 'jsonc-parser';
import { ConclaveError, errorInfo } from '../../../base/errors.ts';
import { isExactNumber, parseExact } from '../../../base/exact-json.ts';
import { isRecord } from '../../../base/json.ts';
import { parseJson, placesInJson } from '../../../base/text.ts';
import { Lines } from './lines.ts';
import type { CaseTable, Row } from './rows.ts';

/** A bare text stands for a case with only an input. */
export function rowOf(item: unknown, file: string, line: number): Row {
  if (typeof item === 'string') return { line, values: { input: item } };
  if (isRecord(item) && !isExactNumber(item)) return { line, values: item };
  throw new ConclaveError('bad_case', 'This is not a case.', {
    where: { file, line },
    hint: 'Write each case as an object, such as {"input": "Where is my lamp?", "target": "shipping"}.',
  });
}

export function readJsonLines(original: string, file: string): CaseTable {
  const lines = new Lines(original);
  const rows = lines.text.split('\n').flatMap((text, at) => {
    if (!text.trim()) return [];
    try {
      parseJson(text, file);
    } catch (cause) {
      const where = { file, line: at + 1 };
      throw ConclaveError.from({ ...errorInfo(cause), where, hint: 'Write each case as JSON, on one line.' });
    }
    return rowOf(parseExact(text), file, at + 1);
  });
  return {
    rows,
    rewrite: (changed, added) =>
      lines.rewrite(
        [...changed].map(([at, values]) => {
          const line = rows[at]?.line ?? 0;
          return { line, lastLine: line, text: values && JSON.stringify(values) };
        }),
        added.map((values) => JSON.stringify(values)),
        rows.at(-1)?.line ?? 0,
      ),
  };
}

export function readJsonList(text: string, file: string): CaseTable {
  parseJson(text, file);
  const placeOf = placesInJson(text, file);
  const rows = (parseExact(text) as unknown[]).map((item, at) => rowOf(item, file, placeOf([at]).line ?? 1));
  const indent = /^[ \t]+/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: indent[0] === ' ', tabSize: indent.length };
  return {
    rows,
    rewrite(changed, added) {
      // The last rows go first, so that a removal moves no row that is still to be edited.
      const edits = [
        ...[...changed].sort(([a], [b]) => b - a),
        ...added.map((values) => [-1, values] as const),
      ];
      return edits.reduce(
        (edited, [at, values]) =>
          applyEdits(edited, modify(edited, [at], values ?? undefined, { formattingOptions })),
        text,
      );
    },
  };
}
