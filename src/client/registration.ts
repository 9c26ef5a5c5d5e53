import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { ConclaveError } from '../model/errors.ts';
import { isRecord } from '../model/json.ts';
import type { GeneKind, StrandShape } from '../model/shape.ts';
import { didYouMean } from '../model/suggest.ts';
import { checkArrowStyle, defaultArrowStyle } from '../protocol/route.ts';
import { parseTriggers, toTriggerTree } from '../protocol/triggers.ts';
import { readText } from '../system/files.ts';
import type { LocalCode } from './local-realm.ts';
import type { AgentOptions, DataOptions, Priority, ReceiveOptions, Schema, SendOptions } from './types.ts';

// Node strips an agent's types without checking them, so nothing here can rely on them.

export type GivenOptions = ReceiveOptions & SendOptions & Partial<DataOptions> & { schema?: Schema };

type Check = [description: string, fits: (value: unknown) => boolean];

const isFunction = (value: unknown) => typeof value === 'function';
const aBoolean: Check = ['true or false', (value) => typeof value === 'boolean'];
const aString: Check = ['a string', (value) => typeof value === 'string'];
const aList: Check = ['a list', Array.isArray];
const ordered = {
  name: aString,
  priority: ['a whole number, or a list of them', (value) => [value].flat().every(Number.isInteger)],
  schema: ["a schema, such as zod's", (value) => '~standard' in Object(value)],
} satisfies Record<string, Check>;

const optionChecks: Record<GeneKind | 'agent' | 'flow', Record<string, Check>> = {
  agent: {
    name: aString,
    flow: ['true, or an object', (value) => typeof value === 'boolean' || isRecord(value)],
  },
  flow: {
    triggers: ['a list, a tree or a path', (value) => typeof value === 'string' || value instanceof Object],
    data: [
      'an object of schemas',
      (value) => isRecord(value) && Object.values(value).every(ordered.schema[1]),
    ],
    styles: aList,
  },
  receiver: ordered,
  hook: ordered,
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

export function checkOptions(kind: keyof typeof optionChecks, options: object): void {
  const checks = optionChecks[kind];
  for (const [key, value] of Object.entries(options)) {
    const check = Object.hasOwn(checks, key) ? checks[key] : undefined;
    if (!check) {
      const known = Object.keys(checks);
      throw new ConclaveError('bad_option', `The ${kind} has no option "${key}".`, {
        hint: didYouMean(key, known) ?? `It takes ${known.join(', ') || 'none'}.`,
      });
    }
    if (value !== undefined && !check[1](value)) {
      throw new ConclaveError('bad_option', `The option "${key}" must be ${check[0]}.`);
    }
  }
}

/** Reads `[options], handler`. */
export function readArguments(
  kind: GeneKind,
  args: unknown[],
): { options: GivenOptions; handler: LocalCode['handler'] } {
  const handler = args.at(-1);
  const options = args.length > 1 ? args[0] : {};
  if (typeof handler !== 'function' || !isRecord(options) || args.length > 2) {
    throw new ConclaveError('bad_handler', `A ${kind} needs a function as its last argument.`, {
      hint: 'Options, if there are any, go before it.',
    });
  }
  if (handler.constructor.name.includes('Generator')) {
    throw new ConclaveError('bad_handler', `A ${kind} cannot be a generator.`, {
      hint: 'Return a value. A sender with multi: true returns a list of payloads.',
    });
  }
  checkOptions(kind, options);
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

export function readFlow(
  { flow }: AgentOptions,
  folder: string,
): Pick<StrandShape, 'flow' | 'styles' | 'triggers'> {
  if (!flow) return { flow: false, styles: [], triggers: null };
  const options = flow === true ? {} : flow;
  checkOptions('flow', options);
  const styles = [...(options.styles ?? [defaultArrowStyle])];
  for (const style of styles) checkArrowStyle(style);
  const given = options.triggers;
  if (typeof given === 'object') return { flow: true, styles, triggers: toTriggerTree(given) };
  const file = resolve(folder, given ?? 'TRIGGERS');
  const present = given !== undefined || existsSync(file);
  return { flow: true, styles, triggers: present ? parseTriggers(readText(file), file) : null };
}
