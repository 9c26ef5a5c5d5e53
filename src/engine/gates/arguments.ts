// Between the JSON that a model reads and writes, and the values that a gate takes and gives.

import { ConclaveError } from '../../base/errors.ts';
import { type ExactNumber, isExactNumber, parseExact } from '../../base/exact-json.ts';
import { isRecord, type Json } from '../../base/json.ts';
import { parseJson } from '../../base/text.ts';
import { fieldsOf, isFields, itemsOf, textIn } from '../../llm/fields.ts';
import type { Fields } from '../../llm/types.ts';
import type { Call } from '../../model/loom/entries.ts';
import { GateError } from '../errors.ts';

/** Leaves room for the entry around a value, within what the readers of saved files accept. */
export const MAX_VALUE_DEPTH = 150;

/** A number has more digits than JavaScript keeps only if it has sixteen. */
const MANY_DIGITS = /(\d\.?){16}/;

const isInteger = (text: string) => /^-?\d+$/.test(text);

/** Whether JavaScript would change the number's value, as opposed to its spelling. */
export function losesDigits(number: string): boolean {
  const digits = (text: string) => text.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
  return MANY_DIGITS.test(number) && digits(number) !== digits(String(Number(number)));
}

function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (!isFields(value)) return change(value);
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, mapLeaves(field, change)]));
}

/** Parses JSON. `long` makes the value for each number that would lose digits. */
export function parseKeepingDigits(
  text: string,
  long: (number: ExactNumber) => unknown = (number) => number,
): unknown {
  if (!MANY_DIGITS.test(text)) return JSON.parse(text);
  return mapLeaves(parseExact(text), (leaf) => {
    if (!isExactNumber(leaf)) return leaf;
    return losesDigits(leaf.rawJSON) ? long(leaf) : Number(leaf.rawJSON);
  });
}

/** `JSON.stringify`, with a BigInt written as a number. */
export function stringifyKeepingDigits(value: unknown): string {
  return (
    JSON.stringify(value, (_, field) => (typeof field === 'bigint' ? parseExact(String(field)) : field)) ??
    'null'
  );
}

/** A value as the loom keeps it. A number that would lose digits becomes a string, and `json` has it as it was. */
export function storedValue(text: string): { value: Json; json?: string } {
  let json: string | undefined;
  const value = parseKeepingDigits(text, ({ rawJSON }) => {
    json = text;
    return rawJSON;
  }) as Json;
  return json === undefined ? { value } : { value, json };
}

export function parseArguments({ gate, args }: Call): unknown {
  // Some servers send no text at all for a call with no arguments.
  const text = args.trim() || '{}';
  try {
    const plain = parseJson(text, gate, MAX_VALUE_DEPTH);
    return MANY_DIGITS.test(text) ? parseKeepingDigits(text) : plain;
  } catch (error) {
    const reason = error instanceof ConclaveError ? error.info.message : String(error);
    const message = `The arguments of ${gate} could not be read. ${reason}`;
    throw new GateError('bad_arguments', message, 'Call it again with one JSON object.');
  }
}

/**
 * The arguments as the gate's JSON Schema means them. A null for an optional field that takes none is left out.
 * A long number stays as it was written for a gate that passes JSON on, and otherwise becomes what the field takes.
 */
export function fitArguments(args: unknown, parameters: Json, passesJsonOn: boolean): unknown {
  /** The plain schemas that a schema's references and unions come to. */
  function alternativesOf(schema: Fields, depth = 0): Fields[] {
    const steps = textIn(schema.$ref).split('/').slice(1);
    const target = schema.$ref
      ? [fieldsOf(steps.reduce<unknown>((at, step) => fieldsOf(at)[step], parameters))]
      : [];
    const nested = [...target, ...[schema.anyOf, schema.oneOf, schema.allOf].flatMap(itemsOf)];
    if (nested.length === 0 || depth > 8) return [schema];
    return [
      ...(schema.properties ? [schema] : []),
      ...nested.flatMap((each) => alternativesOf(each, depth + 1)),
    ];
  }

  function fit(value: unknown, declared: unknown[]): unknown {
    const schemas = declared.filter(isRecord).flatMap((schema) => alternativesOf(schema));
    if (Array.isArray(value))
      return value.map((item, index) =>
        fit(
          item,
          schemas.map((schema) => itemsOf(schema.prefixItems)[index] ?? schema.items),
        ),
      );
    // A direct call may pass an instance of a class, such as a Date.
    if (!isFields(value) || Object.getPrototypeOf(value) !== Object.prototype)
      return fitNumber(value, schemas, passesJsonOn);
    const fields = Object.entries(value).flatMap(([name, field]) => {
      const own = schemas.map(({ properties }) => fieldsOf(properties)[name]).filter(isRecord);
      const required = schemas.every((schema) => [schema.required].flat().includes(name));
      if (
        field === null &&
        own.length > 0 &&
        !required &&
        !own.flatMap((each) => alternativesOf(each)).some(takesNull)
      )
        return [];
      return [
        [name, fit(field, own.length > 0 ? own : schemas.map((schema) => schema.additionalProperties))],
      ];
    });
    return Object.fromEntries(fields);
  }
  return fit(args, [parameters]);
}

function takesNull(schema: Fields): boolean {
  if (schema.nullable) return true;
  if (Array.isArray(schema.enum)) return schema.enum.includes(null);
  if ('const' in schema) return schema.const === null;
  return schema.type === undefined || [schema.type].flat().includes('null');
}

function fitNumber(given: unknown, schemas: Fields[], passesJsonOn: boolean): unknown {
  const takes = (...types: string[]) =>
    schemas.some(({ type }) => [type].flat().some((each) => types.includes(textIn(each))));
  const numeric = takes('integer', 'number');
  // Code holds a long number as a string, and hands it back so.
  const quoted = typeof given === 'string' && /^-?[1-9]\d{15,}$/.test(given) && numeric && !takes('string');
  const value = quoted ? parseKeepingDigits(given) : given;
  if (passesJsonOn || (typeof value !== 'number' && !isExactNumber(value))) return value;
  const text = JSON.stringify(value);
  if (isInteger(text) && schemas.some(({ format }) => format === 'int64')) return BigInt(text);
  if (typeof value === 'number') return value;
  if (takes('string')) return text;
  // A field for a JavaScript number takes a fraction to that precision. An integer is an id, and must not change.
  if (!isInteger(text)) return Number(text);
  if (!numeric) return BigInt(text);
  const hint = 'The gate needs z.bigint() or z.string() for that field.';
  throw new GateError('bad_arguments', `${text} has more digits than this gate's number can hold.`, hint);
}
