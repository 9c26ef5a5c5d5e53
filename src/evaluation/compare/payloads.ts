import { isRecord } from '../../base/json.ts';
import { decodeContent } from '../../protocol/decode.ts';
import { stringifyPayload } from '../../protocol/encode.ts';

/** A path is written as `order.items[0].sku`. The empty path is the whole payload. */
export type PathTest = (path: string) => boolean;

export interface Difference {
  path: string;
  before: unknown;
  after: unknown;
}

const BLANK = '…';

/** The payload as an agent would receive it. A line that cannot be decoded stands for itself. */
export function payloadOf(line: string): unknown {
  try {
    const payload = decodeContent(line);
    if (!isRecord(payload) || payload.kind !== 'conclave.ask') return payload;
    // The relay wrote the instance, and not the asker.
    const { instance: _, ...asked } = payload;
    return asked;
  } catch {
    return line;
  }
}

const child = (path: string, key: string) => (path ? `${path}.${key}` : key);

/** The payload as it is compared: keys in order, and each ignored value blanked. Its key must still be there. */
export function comparable(payload: unknown, isIgnored: PathTest = () => false): string {
  function blanked(value: unknown, path: string): unknown {
    if (isIgnored(path)) return BLANK;
    if (Array.isArray(value)) return value.map((item, at) => blanked(item, `${path}[${at}]`));
    if (!isRecord(value)) return value;
    return Object.fromEntries(
      Object.keys(value)
        .sort()
        .map((key) => [key, blanked(value[key], child(path, key))]),
    );
  }
  return stringifyPayload(blanked(payload, ''));
}

/** Its type, and for an object its keys. Messages of one outline are taken to be of one kind. */
export function outlineOf(payload: unknown): string {
  if (isRecord(payload)) return JSON.stringify(Object.keys(payload).sort());
  return Array.isArray(payload) ? 'list' : typeof payload;
}

/** Where two payloads differ. A list of another length, or an object with other keys, differs as a whole. */
export function differences(before: unknown, after: unknown, path = ''): Difference[] {
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.flatMap((item, at) => differences(item, after[at], `${path}[${at}]`));
  }
  if (isRecord(before) && isRecord(after) && outlineOf(before) === outlineOf(after)) {
    return Object.keys(before).flatMap((key) => differences(before[key], after[key], child(path, key)));
  }
  return Object.is(before, after) ? [] : [{ path, before, after }];
}

/** Every value in a payload, itself included, with its path. */
export function valuesIn(value: unknown, path = ''): [path: string, value: unknown][] {
  return [[path, value], ...partsOf(value, path).flatMap(([at, part]) => valuesIn(part, at))];
}

/** Whether anything is left to compare in a payload, once the ignored paths are taken out. */
export function hasValueBesides(value: unknown, isIgnored: PathTest, path = ''): boolean {
  if (isIgnored(path)) return false;
  const parts = partsOf(value, path);
  return parts.length === 0 || parts.some(([at, part]) => hasValueBesides(part, isIgnored, at));
}

/** The items of a list or the fields of an object, with their paths. */
function partsOf(value: unknown, path: string): [path: string, value: unknown][] {
  if (Array.isArray(value)) return value.map((item, at) => [`${path}[${at}]`, item]);
  return Object.entries(isRecord(value) ? value : {}).map(([key, item]) => [child(path, key), item]);
}

/**
 * Tests for the paths in `varies`, and for the fields in `ignore`, which go by name or by the end of their path.
 * `items[0].sku` is one item's, and `items[].sku` and `items.sku` are every item's.
 */
export function ignoring(varies: readonly string[], ignore: readonly string[] = []): PathTest {
  return (path) =>
    varies.includes(path) ||
    ignore.some((field) =>
      ['$&', '[]', ''].some((index) => `.${path.replace(/\[\d+\]/g, index)}.`.includes(`.${field}.`)),
    );
}

/** Replaces whole JSON strings in a line, and leaves every other byte as it is. */
export function replaceStrings(line: string, replacements: ReadonlyMap<string, string>): string {
  if (replacements.size === 0) return line;
  return line.replace(/"((?:[^"\\]|\\.)*)"/g, (quoted, text: string) => {
    const replacement = replacements.get(text);
    return replacement === undefined ? quoted : JSON.stringify(replacement);
  });
}
