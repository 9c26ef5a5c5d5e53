import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { readText } from '../../base/node/files.ts';
import { ArrowStyleSchema, type GeneKind, type StrandShape } from '../../model/agents/shape.ts';
import { checkArrowStyle, defaultArrowStyle } from '../../protocol/route.ts';
import { parseTriggers, toTriggerTree } from '../../protocol/triggers.ts';
import type { LocalCode } from './local-realm.ts';
import { aBoolean, aString, checkOptionValues, type OptionCheck } from './options.ts';
import type {
  AgentOptions,
  AnswerOptions,
  DataOptions,
  Priority,
  ReceiveOptions,
  Schema,
  SendOptions,
} from './types.ts';

export type GivenOptions = ReceiveOptions &
  AnswerOptions &
  SendOptions &
  Partial<DataOptions> & { schema?: Schema };

const isFunction = (value: unknown) => typeof value === 'function';
const isSchema = (value: unknown) => '~standard' in Object(value);
const aList: OptionCheck = ['a list', Array.isArray];
const ordered = {
  name: aString,
  priority: ['a whole number, or a list of them', (value) => [value].flat().every(Number.isInteger)],
  schema: ["a schema, such as zod's", isSchema],
} satisfies Record<string, OptionCheck>;

const agentChecks: Record<string, OptionCheck> = {
  name: aString,
  flow: ['true, or an object', (value) => typeof value === 'boolean' || isRecord(value)],
};

const flowChecks: Record<string, OptionCheck> = {
  triggers: [
    'a list of names, a tree or a path',
    (value) => isRecord(value) || [value].flat().every((name) => typeof name === 'string'),
  ],
  data: ['an object of schemas', (value) => isRecord(value) && Object.values(value).every(isSchema)],
  styles: [
    'a list of { stem, brackets: [open, close], separator, tip }',
    (value) => ArrowStyleSchema.array().safeParse(value).success,
  ],
};

const geneChecks: Record<GeneKind, Record<string, OptionCheck>> = {
  receiver: ordered,
  hook: ordered,
  answer: {
    name: aString,
    schema: ordered.schema,
    concurrency: ['a whole number above 0', (value) => Number.isInteger(value) && Number(value) > 0],
  },
  upload: {},
  download: {},
  sender: {
    name: aString,
    multi: aBoolean,
    every: ['a number of seconds', (value) => typeof value === 'number'],
    runWhile: ['a function or a boolean', (value) => isFunction(value) || typeof value === 'boolean'],
    onActions: aList,
    onTriggers: aList,
    useData: aBoolean,
    dataMode: aString,
    whenData: ['a function', isFunction],
  },
};

/** Reads `[options], handler`. */
export function readArguments(
  kind: GeneKind,
  args: unknown[],
): { options: GivenOptions; handler: LocalCode['handler'] } {
  const handler = args.at(-1);
  const gene = kind === 'answer' ? 'An answer' : `A ${kind}`;
  const options = args.length > 1 ? args[0] : {};
  if (typeof handler !== 'function' || !isRecord(options) || args.length > 2) {
    throw new ConclaveError('bad_handler', `${gene} needs a function as its last argument.`, {
      hint: 'Options, if there are any, go before it.',
    });
  }
  if (handler.constructor.name.includes('Generator')) {
    throw new ConclaveError('bad_handler', `${gene} cannot be a generator.`, {
      hint:
        kind === 'answer'
          ? 'Return the answer, and send text ahead of it with stream(text).'
          : 'Return a value. A sender with multi: true returns a list of payloads.',
    });
  }
  checkOptionValues(`The ${kind}`, options, geneChecks[kind]);
  return { options, handler: handler as LocalCode['handler'] };
}

export function readRoute(route: unknown): string {
  if (typeof route === 'string') return route.trim();
  throw new ConclaveError('bad_route', 'The first argument must be a route.', {
    hint: "Give one such as 'idle --> busy'. Without a flow, any label will do.",
  });
}

export function readPriority(priority: Priority = []): number[] {
  return [priority].flat();
}

/** Checks an agent's options, and gives its flow. */
export function readFlow(
  agent: AgentOptions,
  folder: string,
): Pick<StrandShape, 'flow' | 'styles' | 'triggers'> {
  checkOptionValues('The agent', agent, agentChecks);
  const { flow } = agent;
  if (!flow) return { flow: false, styles: [], triggers: null };
  const options = flow === true ? {} : flow;
  checkOptionValues('The flow', options, flowChecks);
  const styles = [...(options.styles ?? [defaultArrowStyle])];
  for (const style of styles) checkArrowStyle(style);
  const given = options.triggers;
  if (typeof given === 'object') return { flow: true, styles, triggers: toTriggerTree(given) };
  const file = resolve(folder, given ?? 'TRIGGERS');
  const present = given !== undefined || existsSync(file);
  return { flow: true, styles, triggers: present ? parseTriggers(readText(file), file) : null };
}
