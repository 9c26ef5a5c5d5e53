// Reads the messages and tools of a model call from its span's attributes.

import { asText, fieldsOf, isFields, itemsOf, jsonIn, orNone, textIn } from '../../llm/fields.ts';
import type { Fields, LlmCall, LlmMessage, LlmTool } from '../../llm/index.ts';
import { firstText } from './conventions.ts';

/** What OpenInference puts in place of a value that it was told to hide. */
const HIDDEN = '__REDACTED__';

const roles: Record<string, LlmMessage['role']> = {
  system: 'system',
  developer: 'system',
  assistant: 'assistant',
  model: 'assistant',
  ai: 'assistant',
  tool: 'tool',
  function: 'tool',
};
const roleIn = (role: unknown) => (Object.hasOwn(roles, textIn(role)) && roles[textIn(role)]) || 'user';

const listIn = (value: unknown): Fields[] => itemsOf(typeof value === 'string' ? jsonIn(value) : value);

/** The items of a list that was flattened into attributes such as `prefix.0.name`. */
function flattened(attributes: Fields, prefix: string): Fields[] {
  const items = new Map<number, Fields>();
  for (const [key, value] of Object.entries(attributes)) {
    const [, index, name] = (key.startsWith(prefix) && /^\.(\d+)\.(.+)/.exec(key.slice(prefix.length))) || [];
    if (name && value !== HIDDEN) items.set(Number(index), { ...items.get(Number(index)), [name]: value });
  }
  return [...items].sort(([a], [b]) => a - b).map(([, item]) => item);
}

/** The messages that went in or came out, in whichever convention the span has them. */
export function messagesIn(attributes: Fields, side: 'input' | 'output'): LlmMessage[] {
  const readings = [
    flattened(attributes, `llm.${side}_messages`).map(openInferenceMessage),
    listIn(attributes[`gen_ai.${side}.messages`]).flatMap(genAiMessages),
    flattened(attributes, side === 'input' ? 'gen_ai.prompt' : 'gen_ai.completion').map(earlyGenAiMessage),
  ];
  return readings.find((messages) => messages.length > 0) ?? [];
}

export function instructionsIn({ 'gen_ai.system_instructions': given }: Fields): string {
  const parts = listIn(given);
  return parts.length > 0 ? parts.map(({ content }) => asText(content)).join('\n\n') : textIn(given);
}

function openInferenceMessage(message: Fields): LlmMessage {
  const parts = flattened(message, 'message.contents');
  const textOf = (isThinking: boolean) =>
    parts
      .filter((part) => (part['message_content.type'] === 'reasoning') === isThinking)
      .map((part) => textIn(part['message_content.text']))
      .join('');
  const calls = flattened(message, 'message.tool_calls').map((call) =>
    callOf(call['tool_call.id'], call['tool_call.function.name'], call['tool_call.function.arguments']),
  );
  const callId = firstText(message, 'message.tool_call_id');
  return {
    // Anthropic's results are parts of a user's message.
    role: callId ? 'tool' : roleIn(message['message.role']),
    text: asText(message['message.content']) || textOf(false),
    thinking: textOf(true) || undefined,
    images: orNone(parts.flatMap((part) => firstText(part, 'message_content.image.image.url') ?? [])),
    calls: orNone(calls),
    callId,
  };
}

function genAiMessages({ role, parts: given, content }: Fields): LlmMessage[] {
  const parts = itemsOf(given);
  const ofType = (...types: string[]) => parts.filter(({ type }) => types.includes(textIn(type)));
  const textOf = (...types: string[]) =>
    ofType(...types)
      .map((part) => asText(part.content))
      .join('');
  const results = ofType('tool_call_response').map(
    ({ id, response, result }): LlmMessage => ({
      role: 'tool',
      callId: textIn(id),
      text: resultText(response ?? result),
    }),
  );
  if (results.length > 0 && results.length === parts.length) return results;
  const images = ofType('uri', 'blob')
    .filter(({ modality }) => modality === 'image')
    .map(
      ({ uri, mime_type, content }) => textIn(uri) || `data:${textIn(mime_type)};base64,${textIn(content)}`,
    );
  const message: LlmMessage = {
    role: roleIn(role),
    text: textOf('text') || textIn(content),
    thinking: textOf('reasoning', 'thinking') || undefined,
    images: orNone(images),
    calls: orNone(ofType('tool_call').map(({ id, name, arguments: args }) => callOf(id, name, args))),
  };
  return [...results, message];
}

/** The AI SDK, and so Mastra, wraps a result in its type. */
function resultText(result: unknown): string {
  const { type, value } = fieldsOf(typeof result === 'string' ? jsonIn(result) : result);
  return asText(/^(?:error-)?(?:text|json)$/.test(textIn(type)) && value !== undefined ? value : result);
}

/** The conventions' first form, which OpenLLMetry's instrumentors made common. */
function earlyGenAiMessage(message: Fields): LlmMessage {
  const calls = flattened(message, 'tool_calls').map(({ id, name, arguments: args }) =>
    callOf(id, name, args),
  );
  const callId = firstText(message, 'tool_call_id');
  return { role: roleIn(message.role), text: asText(message.content), calls: orNone(calls), callId };
}

export const callOf = (id: unknown, name: unknown, args: unknown): LlmCall => ({
  id: textIn(id),
  gate: textIn(name),
  args: asText(args) || '{}',
});

/** Each instrumentor gives a tool as its provider or its framework spells it. */
export function toolsIn(attributes: Fields): LlmTool[] {
  const schemas = flattened(attributes, 'llm.tools').map((tool) => jsonIn(textIn(tool['tool.json_schema'])));
  const given = schemas.length > 0 ? itemsOf(schemas) : listIn(attributes['gen_ai.tool.definitions']);
  return given
    .flatMap(
      (tool) =>
        orNone(itemsOf(tool.function_declarations)) ?? [isFields(tool.function) ? tool.function : tool],
    )
    .filter(({ name }) => textIn(name))
    .map((tool) => {
      const schema = tool.parameters ?? tool.input_schema ?? tool.inputSchema ?? tool.parameters_json_schema;
      const parameters = JSON.parse(JSON.stringify(schema ?? null));
      return { name: textIn(tool.name), description: textIn(tool.description), parameters };
    });
}
