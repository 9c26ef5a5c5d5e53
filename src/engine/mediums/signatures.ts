import { isRecord, type Json } from '../../base/json.ts';
import { type Gate, propertiesOf } from '../gates/gate.ts';

/** A gate as a function for code: how to call it, what it does, and what its arguments are. */
export function describeGate({ name, description, parameters }: Gate): string {
  const notes = propertiesOf(parameters).flatMap(([field, schema]) =>
    isRecord(schema) && schema.description ? [`\n    ${field}: ${schema.description}`] : [],
  );
  return `${name}(${membersOf(parameters)})\n  ${description}${notes.join('')}`;
}

function membersOf(schema: Json): string {
  const required = isRecord(schema) && Array.isArray(schema.required) ? schema.required : [];
  return propertiesOf(schema)
    .map(([name, field]) => `${name}${required.includes(name) ? '' : '?'}: ${typeOf(field)}`)
    .join(', ');
}

function typeOf(schema: Json | undefined): string {
  if (!isRecord(schema)) return 'any';
  const { type, items, anyOf = schema.oneOf } = schema;
  if ('const' in schema) return JSON.stringify(schema.const);
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => JSON.stringify(value)).join(' | ');
  if (Array.isArray(anyOf)) return anyOf.map(typeOf).join(' | ');
  if (type === 'array') return `Array<${typeOf(items)}>`;
  if (propertiesOf(schema).length > 0) return `{ ${membersOf(schema)} }`;
  return type === undefined ? 'any' : [type].flat().join(' | ');
}

/** Code may pass a gate's arguments in order, or as one object of them by name. */
export function argumentsFor(name: string, gate: Gate | undefined, args: Json[]): Json {
  const fields = propertiesOf(gate?.parameters);
  const [first] = args;
  if (name !== 'done' && args.length === 1 && isRecord(first)) {
    const [, leading] = fields[0] ?? [];
    const takesObject = isRecord(leading) && (leading.type === 'object' || leading.type === undefined);
    if (!takesObject || Object.keys(first).every((key) => fields.some(([field]) => field === key)))
      return first;
  }
  // In JSON an argument that was skipped with `undefined` has become null.
  const named = args.map((value, index) => [fields[index]?.[0] ?? `argument${index + 1}`, value] as const);
  return Object.fromEntries(named.filter(([, value], index) => value !== null || index === args.length - 1));
}
