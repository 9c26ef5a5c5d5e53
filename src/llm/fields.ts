// Reading and merging JSON of unknown shape. A value of the wrong type reads as an empty one.

import { isExactNumber, parseExact } from '../base/exact-json.ts';
import { isRecord } from '../base/json.ts';
import type { Fields } from './types.ts';

export const isFields = (value: unknown): value is Fields => isRecord(value) && !isExactNumber(value);

export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : {});

export const itemsOf = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(fieldsOf) : []);

export const textIn = (value: unknown): string => (typeof value === 'string' ? value : '');

/** A string as it is, and any other value as JSON. */
export const asText = (value: unknown): string =>
  typeof value === 'string' ? value : value == null ? '' : JSON.stringify(value);

export function numberIn(value: unknown): number | undefined {
  if (isExactNumber(value)) return Number(value.rawJSON);
  return typeof value === 'number' ? value : undefined;
}

export const countIn = (value: unknown): number => Math.max(0, Math.round(numberIn(value) ?? 0));

/** One string or a list of them, as a list. */
export const textsIn = (value: unknown): string[] | undefined =>
  value == null ? undefined : [value].flat().map(textIn);

/** The JSON in `text`, with every number exact; undefined when it is not JSON. */
export function jsonIn(text: string): unknown {
  try {
    return parseExact(text);
  } catch {
    return undefined;
  }
}

/** The JSON object in `text`, with every number exact; undefined when it holds anything else. */
export function objectIn(text: string): Fields | undefined {
  const value = jsonIn(text);
  return isFields(value) ? value : undefined;
}

/** `over` laid on `base`. Objects are merged field by field, and any other value replaces the one under it. */
export function mergeFields(base: Fields, over: Fields = {}): Fields {
  const merged = Object.entries(over).flatMap(([name, value]) => {
    const under = base[name];
    if (value === undefined) return [];
    return [[name, isFields(under) && isFields(value) ? mergeFields(under, value) : value]];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

/** A list for a field that is left out when empty. */
export const orNone = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);
