// Reads what a scorer compares: a part of the answer, and what the case expects. Cases come from spreadsheets, where
// all is text, and answers from models, which write JSON as text, so each is read as the other's type where it can be.

import { ConclaveError } from '../../../base/errors.ts';
import { parseExact, withPlainNumbers } from '../../../base/exact-json.ts';
import { isRecord, type Json } from '../../../base/json.ts';
import { asText, type Case } from '../../../model/evaluation/definition.ts';
import { oneLineStart } from '../../../model/loom/briefs.ts';
import { ANY_ITEM, fieldPath, isContainer, keysAt } from '../../../model/messages/field-path.ts';
import { plainName } from '../files/rows.ts';

/** The code of the error for a case that lacks what a scorer needs. */
export const NOTHING_EXPECTED = 'nothing_expected';
const PLACEHOLDER = /\{\{\s*([^{}]+?)\s*\}\}/g;

export const quote = (value: unknown): string => oneLineStart(JSON.stringify(value));

/** The JSON in a text, which may be in a Markdown fence. Undefined when it holds none. */
export function jsonIn(text: string): Json | undefined {
  try {
    return withPlainNumbers(parseExact(text.trim().replace(/^```\w*\n|\n?```$/g, '')));
  } catch {
    return undefined;
  }
}

/** Undefined when the answer has no such field. A path with `[]` gives a list. */
export function fieldOf(answer: Json, field: string | undefined): Json | undefined {
  if (field === undefined) return answer;
  const path = fieldPath(field);
  let found: unknown[] = [typeof answer === 'string' ? jsonIn(answer) : answer];
  for (const step of path) {
    found = found.filter(isContainer).flatMap((container) => {
      const keys =
        Object.hasOwn(container, step) && !Array.isArray(container) ? [step] : keysAt(container, step);
      return keys.map((key) => container[key]);
    });
  }
  return (path.includes(ANY_ITEM) && found.length > 0 ? found : found[0]) as Json | undefined;
}

export function columnOf({ input, target, fields }: Case, name: string): Json {
  const columns = Object.entries({ ...fields, input, target });
  const value = columns.find(([each]) => plainName(each) === plainName(name))?.[1];
  if (value !== undefined) return value;
  throw new ConclaveError(NOTHING_EXPECTED, `The case has no "${name}".`, { context: { column: name } });
}

/** Puts the case's columns in the place of `{{column}}`. A text that is only that keeps the column's type. */
export function filledIn(template: Json, each: Case): Json {
  if (Array.isArray(template)) return template.map((item) => filledIn(item, each));
  if (typeof template !== 'string') return template;
  const [only] = template.matchAll(PLACEHOLDER);
  if (only?.[0] === template) return columnOf(each, only[1] ?? '');
  return template.replace(PLACEHOLDER, (_, name: string) => asText(columnOf(each, name)));
}

export function foldText(text: string, ignoreCase = false): string {
  const plain = text.normalize().replaceAll('\r\n', '\n').trim();
  return ignoreCase ? plain.toLowerCase() : plain;
}

export function isSame(actual: Json | undefined, expected: Json | undefined, ignoreCase?: boolean): boolean {
  if (actual === undefined || expected === undefined) return false;
  if (typeof actual === 'string' && typeof expected === 'string')
    return foldText(actual, ignoreCase) === foldText(expected, ignoreCase);
  if (typeof actual === 'string') return isSpeltAs(expected, actual, ignoreCase);
  if (typeof expected === 'string') return isSpeltAs(actual, expected, ignoreCase);
  if (!isContainer(actual) || !isContainer(expected)) return actual === expected;
  const [ours, theirs] = [actual, expected].map((each) => new Map<string, Json>(Object.entries(each)));
  return (
    isRecord(actual) === isRecord(expected) &&
    ours?.size === theirs?.size &&
    [...(ours ?? [])].every(([key, value]) => isSame(value, theirs?.get(key), ignoreCase))
  );
}

/** A spreadsheet writes TRUE, and Python writes True. */
function isSpeltAs(value: Json, text: string, ignoreCase?: boolean): boolean {
  const read = jsonIn(typeof value === 'boolean' ? text.toLowerCase() : text);
  return typeof read !== 'string' && isSame(value, read, ignoreCase);
}

const NUMBER =
  /(?:(?<![\p{L}\d])[-−–]\p{Sc}?)?(?:\d{1,3}(?:[\u00a0\u202f']\d{3})+|\d+|(?<![\p{L}.])(?=\.\d))(?:[.,]\d+)*(?:e[-+]?\d+)?/giu;
const SCALED = /\d(?:[kKMB]|bn|\s?(?:hundred|thousand|[mb]illion|trillion)s?)\b/;
/** Half of the world reads this as a thousand and more, and the other half as one and a bit. */
const AMBIGUOUS = /^-?[1-9]\d{0,2},\d{3}$/;

/** The distinct numbers in a text, as in `$1,234.50` or `3,5`. With `strict`, an ambiguous comma is an error. */
export function numbersIn(text: string, strict = false): number[] {
  const scaled = SCALED.exec(text)?.[0];
  if (scaled)
    throw new ConclaveError('ambiguous_number', `"${scaled}" has a letter or a word for its size.`, {
      hint: 'Have it written in digits.',
    });
  const numbers = (text.match(NUMBER) ?? []).map((found) => {
    const spelt = found.replace(/[−–]/, '-').replace(/[\p{Sc}\u00a0\u202f']/gu, '');
    if (strict && AMBIGUOUS.test(spelt))
      throw new ConclaveError('ambiguous_number', `The comma in ${spelt} may mark thousands or decimals.`, {
        hint: `Write it as ${spelt.replace(',', '')} or ${spelt.replace(',', '.')}.`,
      });
    const isEnglish = /^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(spelt) || !spelt.includes(',');
    return Number(isEnglish ? spelt.replaceAll(',', '') : spelt.replaceAll('.', '').replace(',', '.'));
  });
  return [...new Set(numbers.filter(Number.isFinite))];
}
