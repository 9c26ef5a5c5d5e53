import { z } from 'zod';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import type { ImageSource } from '../../base/images.ts';
import { isRecord, type Json } from '../../base/json.ts';
import { findTooDeep } from '../../base/text.ts';
import { describeIssues } from '../../base/validate.ts';
import { configError, GateError } from '../errors.ts';
import { refuseStrayKeys } from '../options.ts';
import { fitArguments, MAX_VALUE_DEPTH, storedValue, stringifyKeepingDigits } from './arguments.ts';

export interface GateContext {
  /** Aborts when the run is cancelled or out of time. */
  signal: AbortSignal;
  callId: string;
  /** Records a diff or a screenshot with this call, for people. The model does not see it. */
  attach(evidence: { diff?: string; image?: string }): void;
  /** Shows the model a text or images beside this call's result. */
  show(content: { text?: string; images?: readonly ImageSource[] }): void;
}

export interface GateDefinition<Input, Output> {
  name: string;
  description: string;
  /** An object schema. Every field needs `.describe()`. */
  input: z.ZodType<Input>;
  output?: z.ZodType<Output>;
  /** The model sees the result for one turn only. The loom keeps it. */
  ephemeral?: boolean;
  /** Each call waits for the user's consent. */
  approval?: boolean;
  /** What a throw that is no `GateError` does: end the run (the default), or go to the model. */
  onCrash?: 'fail' | 'observe';
  /** A unified diff of what the call would change. The user is asked again if it differs once they have agreed. */
  preview?(input: Input): string | Promise<string>;
  /** Without it, the program answers the call itself: see the event `gate.batch`. */
  run?(input: Input, context: GateContext): Output | Promise<Output>;
}

export interface Gate<Input = unknown, Output = unknown> extends Readonly<GateDefinition<Input, Output>> {
  /** The input's JSON Schema, as the model sees it. */
  readonly parameters: Json;
  /** Runs the gate outside any loop, with the same checks. */
  call(args: unknown, signal?: AbortSignal): Promise<Output>;
}

const definitionKeys = [
  'name',
  'description',
  'input',
  'output',
  'run',
  'ephemeral',
  'approval',
  'onCrash',
  'preview',
];

export const delegationGates = ['call_entity', 'call_entity_batch'] as const;

export const isDelegation = (gate: Gate | string): boolean => delegationGates.some((name) => name === gate);

/** The name of a gate, or of a built-in one that a circle holds by name alone. */
export const nameOf = (gate: Gate | string): string => (typeof gate === 'string' ? gate : gate.name);

export const reservedNames = [
  'done',
  'submit_answer',
  'call_gate',
  'call_entity',
  'call_entity_batch',
  'js',
  'console',
];

/**
 * Defines a typed gate: a function that an entity may call.
 *
 * @example
 * const add = gate({
 *   name: 'add',
 *   description: 'Add two numbers.',
 *   input: z.object({ a: z.number().describe('One number'), b: z.number().describe('The other') }),
 *   run: ({ a, b }) => a + b,
 * });
 */
export function gate<Input, Output>(definition: GateDefinition<Input, Output>): Gate<Input, Output> {
  // A gate may be made from another, as in gate({ ...read, ephemeral: true }).
  const { parameters: _, call: __, ...given } = { ...definition } as Gate;
  refuseStrayKeys('gate()', given, definitionKeys);
  const { name, description, input, output } = definition;
  const refuse = (problem: string, hint: string) =>
    configError('bad_gate', `The gate "${name}" ${problem}.`, hint);
  if (typeof name !== 'string' || !/^[A-Za-z_]\w{0,63}$/.test(name))
    throw refuse('has a name that providers refuse', 'Use up to 64 letters, digits and underscores.');
  if (reservedNames.includes(name)) throw refuse('has a reserved name', 'Choose another.');
  if (!description?.trim()) throw refuse('has no description', 'Say what it does, for the model.');
  const parameters = schemaOf(input, `The input of "${name}"`);
  if (!isRecord(parameters) || parameters.type !== 'object')
    throw refuse('has an input that is no object', 'Wrap it in z.object({ … }).');
  // A gate made from an MCP tool has that server's schema, whose fields need no description.
  const ownInput = input instanceof z.ZodRecord ? null : parameters;
  const [bare] = undescribed([ownInput, output ? schemaOf(output, `The output of "${name}"`) : null]);
  if (bare) throw refuse(`does not describe its field "${bare}"`, "Add .describe('…') to it.");
  return makeGate(definition);
}

/** A gate with no checks on its definition, for the engine's own and those of an MCP server. */
export function makeGate<Input, Output>(definition: GateDefinition<Input, Output>): Gate<Input, Output> {
  const made: Gate<Input, Output> = Object.freeze({
    ...definition,
    parameters: schemaOf(definition.input, definition.name),
    async call(args: unknown, signal = new AbortController().signal) {
      if (!definition.run)
        throw configError('bad_gate', `The gate "${made.name}" has no run function.`, 'Give it one.');
      const context = { signal, callId: 'direct', attach() {}, show() {} };
      const { value } = await checkOutput(made, await definition.run(await checkInput(made, args), context));
      return value as Output;
    },
  });
  return made;
}

/** Each zod schema's JSON Schema. Some gates are made anew for each run, and converting costs more than a turn does. */
const jsonSchemas = new WeakMap<z.ZodType, Json>();

/** The inputs of gates that only pass their arguments on as JSON, so that no number in them need be read. */
const passedOn = new WeakSet<z.ZodType>();

export function passingJsonOn<Schema extends z.ZodType>(input: Schema): Schema {
  passedOn.add(input);
  return input;
}

/** An input that takes any object and is shown as `schema`, for a gate whose other end checks its arguments. */
export function uncheckedInput(schema: Json): z.ZodType<Record<string, unknown>> {
  const input = z.record(z.string(), z.unknown());
  jsonSchemas.set(input, schema);
  return passingJsonOn(input);
}

export function schemaOf(schema: z.ZodType, subject: string): Json {
  if (typeof schema?.safeParse !== 'function')
    throw configError('bad_schema', `${subject} is no zod schema.`, 'Give one, such as z.object({ … }).');
  const json = jsonSchemas.get(schema) ?? writeSchema(schema, subject);
  jsonSchemas.set(schema, json);
  return json;
}

const bigIntAsInteger: z.core.ToJSONSchemaParams['unrepresentable'] = ({ zodSchema }) =>
  zodSchema._zod.def.type === 'bigint' ? { type: 'integer', format: 'int64' } : 'throw';

function writeSchema(schema: z.ZodType, subject: string): Json {
  try {
    // Zod bounds every integer at 2^53, which only costs tokens.
    const text = JSON.stringify(
      z.toJSONSchema(schema, { io: 'input', unrepresentable: bigIntAsInteger }),
      (key, value) =>
        key === '$schema' || value === Number.MAX_SAFE_INTEGER || value === Number.MIN_SAFE_INTEGER
          ? undefined
          : value,
    );
    return JSON.parse(text);
  } catch (error) {
    const message = `${subject} cannot be written as JSON Schema: ${errorInfo(error).message}.`;
    throw configError('bad_schema', message, 'Use a zod schema of plain JSON data.');
  }
}

export function propertiesOf(schema: Json | undefined): [name: string, schema: Json][] {
  return isRecord(schema) && isRecord(schema.properties) ? Object.entries(schema.properties) : [];
}

/** `.describe().nullable()` leaves the description on one of the alternatives. */
function isDescribed(field: unknown): boolean {
  if (!isRecord(field)) return false;
  return !!(field.description || field.$ref) || (Array.isArray(field.anyOf) && field.anyOf.some(isDescribed));
}

function undescribed(schema: Json | undefined): string[] {
  if (Array.isArray(schema)) return schema.flatMap(undescribed);
  if (!isRecord(schema)) return [];
  const own = propertiesOf(schema).flatMap(([name, field]) =>
    isDescribed(field) ? undescribed(field) : [name],
  );
  return [...own, ...[schema.items, schema.anyOf, schema.oneOf, schema.allOf].flatMap(undescribed)];
}

export async function checkInput<Input>(
  { name, input, parameters }: Gate<Input>,
  args: unknown,
): Promise<Input> {
  const parsed = await input.safeParseAsync(fitArguments(args, parameters, passedOn.has(input)), {
    error: (issue) => (issue.input === undefined ? 'missing required argument' : undefined),
  });
  if (parsed.success) return parsed.data;
  const message = `The arguments of ${name} are not valid: ${describeIssues(parsed.error.issues)}`;
  throw new GateError('bad_arguments', message, 'Correct them and call it again.');
}

/** The result as plain JSON, which is all that the loom and the sandbox can hold. */
export async function checkOutput(
  { name, output }: Gate,
  value: unknown,
): Promise<{ value: Json; json?: string }> {
  const refuse = (problem: string) =>
    new ConclaveError('bad_gate_output', `The result of ${name} is not valid: ${problem}`, {
      hint: 'Return plain JSON data that fits its output schema.',
      domain: 'output',
      retry: 'no',
    });
  const parsed = await output?.safeParseAsync(value);
  if (parsed?.error) throw refuse(describeIssues(parsed.error.issues));
  const data = parsed ? parsed.data : value;
  if (typeof data === 'string') return { value: data };
  let text: string;
  try {
    text = stringifyKeepingDigits(data);
  } catch (error) {
    throw refuse(`${errorInfo(error).message}.`);
  }
  if (findTooDeep(text, MAX_VALUE_DEPTH) !== -1) throw refuse(`it nests over ${MAX_VALUE_DEPTH} levels.`);
  return storedValue(text);
}
