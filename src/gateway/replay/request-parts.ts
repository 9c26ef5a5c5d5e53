// A request as a list of texts. Two requests are the same when their lists are, and a diff of the lists is readable.

import { hash } from 'node:crypto';
import { isFields, jsonIn } from '../../llm/fields.ts';
import type { LlmMessage, LlmRequest } from '../../llm/index.ts';
import type { Query } from '../../model/loom/context.ts';

/** These say how a reply is delivered, billed or filed, and not what it is. */
const incidental = new Set([
  'stream_options',
  'store',
  'user',
  'metadata',
  'safety_identifier',
  'prompt_cache_key',
  'cache_control',
  'service_tier',
]);

/** JSON with its fields in order, so that two ways to write one object agree. */
export function spell(value: unknown): string {
  const sorted = (_: string, each: unknown) =>
    isFields(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each;
  return JSON.stringify(value, sorted);
}

const digest = (value: unknown) => hash('sha1', spell(value), 'base64url').slice(0, 12);

/** A call's id is left out, since a program may make up its own on each run. */
function messagePart({ role, text, images = [], calls = [], isError, native }: LlmMessage): string {
  // The neutral form only names a part such as a file, so its content is taken from the dialect's own.
  const hasOtherParts = role !== 'assistant' && native && /^\[[\w/.+-]+\]$/m.test(text);
  const lines = [
    text,
    ...images.map((url) => `[image ${digest(url)}]`),
    ...(hasOtherParts ? [`[parts ${digest(native.items)}]`] : []),
    ...calls.map(({ gate, args }) => `${gate}(${spell(jsonIn(args) ?? args)})`),
  ];
  return `${role}${isError ? ' (error)' : ''}: ${lines.filter(Boolean).join('\n')}`;
}

export function requestParts(request: LlmRequest): string[] {
  const { model, system, messages, tools, extra, dialect: _, stream: __, ...common } = request;
  const settings = Object.entries({ ...extra, ...common })
    .filter(([name, value]) => value != null && !incidental.has(name) && spell(value) !== '{}')
    .map(([name, value]) => `${name}: ${spell(value)}`);
  return [
    `model: ${model}`,
    ...settings.sort(),
    ...tools.map(({ native, ...tool }) => `tool ${tool.name}: ${spell(native?.items[0] ?? tool)}`),
    ...(system ? [`system: ${system}`] : []),
    ...messages.map(messagePart),
  ];
}

export function queryParts(model: string, { messages, tools, toolChoice, identity }: Query): string[] {
  const { system: _, extra, ...settings } = identity;
  const said = messages.map((message): LlmMessage => ({ ...message, text: message.text ?? '' }));
  return requestParts({ ...settings, model, messages: said, tools, toolChoice, extra });
}
