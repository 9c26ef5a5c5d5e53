// OpenAI's Responses API. One reply is several items: reasoning, messages and calls.

import type { DeltaKind } from '../../model/engine/runs.ts';
import {
  asText,
  countIn,
  fieldsOf,
  isFields,
  itemsOf,
  mergeFields,
  numberIn,
  orNone,
  textIn,
} from '../fields.ts';
import type {
  Accumulator,
  Dialect,
  Fields,
  LlmCall,
  LlmChoice,
  LlmMessage,
  LlmRequest,
  LlmStop,
  LlmTool,
  OnDelta,
  ToolKind,
} from '../types.ts';
import {
  adapted,
  argumentsText,
  dataUrl,
  emptyChoice,
  messageOf,
  plainChoice,
  roleOf,
  toolOf,
  usageOf,
  withCalls,
  withSystem,
} from './common.ts';
import { readContent } from './openai-content.ts';

const dialect = 'responses';

export const responses: Dialect = {
  name: dialect,
  historyField: 'input',
  pathOf: () => '/responses',
  readRequest,
  writeRequest,
  accumulate,
};

function readRequest(body: Fields): LlmRequest {
  const { model, instructions, input, tools, temperature, top_p, max_output_tokens, stream, ...rest } = body;
  const { previous_response_id, conversation, ...extra } = rest;
  const toolChoice = plainChoice(extra.tool_choice);
  const items = typeof input === 'string' ? [{ role: 'user', content: input }] : itemsOf(input);
  return {
    dialect,
    model: textIn(model),
    ...withSystem(textIn(instructions), readHistory(items)),
    tools: itemsOf(tools).map(readTool),
    toolChoice: toolChoice ?? (extra.tool_choice ? 'required' : undefined),
    temperature: numberIn(temperature),
    topP: numberIn(top_p),
    maxTokens: numberIn(max_output_tokens),
    stream: stream === true,
    previousResponseId: textIn(previous_response_id) || undefined,
    conversationId: textIn(fieldsOf(conversation).id ?? conversation) || undefined,
    extra: toolChoice ? { ...extra, tool_choice: undefined } : extra,
  };
}

function readTool(tool: Fields): LlmTool {
  const kind = tool.type === 'function' ? undefined : tool.type === 'custom' ? 'custom' : 'built-in';
  const named = { ...tool, name: tool.name ?? tool.server_label ?? tool.type };
  return { ...toolOf(named, tool.parameters, { dialect, items: [tool] }), kind };
}

const isResult = ({ type }: Fields) => /_output$|^mcp_approval_response$/.test(textIn(type));

/** Whether the item is a call that the program must answer. The provider's own calls have no `call_id`. */
const isCall = (item: Fields) =>
  item.type === 'mcp_approval_request' || (!!item.call_id && !isResult(item) && item.execution !== 'server');

function readHistory(items: Fields[]): LlmMessage[] {
  const groups: { item: number; items: Fields[]; fromModel: boolean }[] = [];
  for (const [index, item] of items.entries()) {
    const fromModel = item.role ? item.role === 'assistant' : !isResult(item);
    const last = groups.at(-1);
    if (fromModel && last?.fromModel) last.items.push(item);
    else groups.push({ item: index, items: [item], fromModel });
  }
  return groups.map(({ item, items, fromModel }) => ({
    ...(fromModel ? messageOf(readOutput(items)) : readInput(items[0] ?? {})),
    native: { dialect, items },
    item,
  }));
}

function readInput(item: Fields): LlmMessage {
  if (!isResult(item)) {
    const { text, images } = readContent(item.content, '\n');
    return { role: roleOf(item.role), text, images: orNone(images) };
  }
  const output = item.output ?? item.tools ?? (item.approve === undefined ? '' : { approve: item.approve });
  const parts = item.type === 'computer_call_output' ? [output] : output;
  const isContent =
    Array.isArray(parts) &&
    itemsOf(parts).every((part) => /^(input|output|computer)_/.test(textIn(part.type)));
  const { text, images } = readContent(isContent ? parts : asText(output), '\n');
  const callId = textIn(item.call_id ?? item.approval_request_id ?? item.id);
  return {
    role: 'tool',
    callId,
    text,
    images: orNone(images),
    isError: item.status === 'failed' || undefined,
  };
}

function readCall(item: Fields): LlmCall {
  const type = textIn(item.type);
  const kind: ToolKind | undefined =
    type === 'function_call' ? undefined : type === 'custom_tool_call' ? 'custom' : 'built-in';
  const args =
    item.arguments ??
    item.input ??
    item.action ??
    item.actions ??
    item.operation ??
    item.queries ??
    item.code;
  const gate = textIn(item.name) || type.replace(/_call$/, '');
  return { id: textIn(item.call_id ?? item.id), gate, args: asText(args), ...(kind && { kind }) };
}

function readOutput(items: Fields[]): LlmChoice {
  const choice = emptyChoice();
  const thoughts: string[] = [];
  for (const item of items) {
    if (item.role || item.type === 'message') choice.text += readContent(item.content, '').text;
    else if (item.type === 'reasoning')
      thoughts.push(...[...itemsOf(item.summary), ...itemsOf(item.content)].map(({ text }) => textIn(text)));
    else if (isCall(item)) choice.calls.push(readCall(item));
    else if (item.type === 'image_generation_call' && item.result)
      choice.images.push(dataUrl(`image/${textIn(item.output_format) || 'png'}`, item.result));
    else if (textIn(item.type).endsWith('_call')) {
      const { id, gate, args } = readCall(item);
      const result = asText(item.error ?? item.output ?? item.outputs ?? item.results) || undefined;
      choice.providerCalls.push({ id, gate, args, result });
    }
  }
  return { ...choice, thinking: thoughts.filter(Boolean).join('\n\n') };
}

function writeRequest(given: LlmRequest): Fields {
  const { model, system, messages, tools, stream, extra, ...request } = adapted(given, dialect);
  const stored = extra?.store !== false;
  const body = {
    model,
    instructions: system,
    input: messages.flatMap((message) => writeMessage(message, stored)),
    // Left to itself the API makes a schema strict, which would make every optional argument required.
    tools: orNone(tools.map((tool) => tool.native?.items[0] ?? { type: 'function', ...tool, strict: false })),
    tool_choice: tools.length > 0 ? request.toolChoice : undefined,
    temperature: request.temperature,
    top_p: request.topP,
    max_output_tokens: request.maxTokens,
    reasoning: request.effort && { effort: request.effort },
    previous_response_id: request.previousResponseId,
    conversation: request.conversationId,
  };
  return { ...mergeFields(body, extra), stream: stream || undefined };
}

function writeMessage(message: LlmMessage, stored: boolean): Fields[] {
  const { role, text, images = [], calls = [], callId, native } = message;
  if (native) return withCalls(stored ? native.items : selfContained(native.items), calls, isCall, writeCall);
  if (role === 'assistant')
    return [
      ...(text ? [{ type: 'message', role, content: text }] : []),
      ...calls.map((call) => writeCall(call)),
    ];
  const parts = images.map((image_url) => ({ type: 'input_image', image_url, detail: 'auto' }));
  const content = parts.length > 0 ? [{ type: 'input_text', text }, ...parts] : text;
  return [
    role === 'tool' ? { type: 'function_call_output', call_id: callId, output: content } : { role, content },
  ];
}

/** Where nothing is stored, reasoning without its encrypted content cannot be found, nor can the ids tied to it. */
function selfContained(items: Fields[]): Fields[] {
  const kept = items.filter((item) => item.type !== 'reasoning' || item.encrypted_content);
  return kept.length === items.length ? items : kept.map((item) => ({ ...item, id: undefined }));
}

function writeCall(call: LlmCall, item: Fields = {}): Fields {
  if (call.kind === 'built-in' && item.type) return item;
  const named = { ...item, call_id: call.id, name: call.gate };
  return call.kind === 'custom' || item.type === 'custom_tool_call'
    ? { ...named, type: 'custom_tool_call', input: call.args }
    : { ...named, type: 'function_call', arguments: argumentsText(call) };
}

const deltaKinds = new Map<unknown, DeltaKind>([
  ['response.output_text.delta', 'text'],
  ['response.refusal.delta', 'text'],
  ['response.reasoning_summary_text.delta', 'thinking'],
  ['response.reasoning_text.delta', 'thinking'],
  ['response.function_call_arguments.delta', 'args'],
  ['response.custom_tool_call_input.delta', 'args'],
]);

function accumulate(onDelta: OnDelta): Accumulator {
  const streamed = { text: '', thinking: '', args: '' };
  const finished: Fields[] = [];
  let response: Fields = {};
  // The last event holds every item again, but some servers leave them out of it.
  const output = () => orNone(itemsOf(response.output)) ?? finished;

  return {
    add(event) {
      const kind = deltaKinds.get(event.type);
      if (kind) {
        streamed[kind] += textIn(event.delta);
        onDelta(kind, textIn(event.delta));
      } else if (event.type === 'response.output_item.done') finished.push(fieldsOf(event.item));
      else if (isFields(event.response)) response = { status: statuses.get(event.type), ...event.response };
      else if (Array.isArray(event.output)) {
        response = { status: 'completed', ...event };
        const { thinking, text } = readOutput(output());
        onDelta('thinking', thinking);
        onDelta('text', text);
      }
    },
    reply() {
      const items = output();
      const choice = readOutput(items);
      const stop = stopOf(response, items);
      const usage = fieldsOf(response.usage);
      const { cached_tokens, cache_write_tokens } = fieldsOf(usage.input_tokens_details);
      const plain = items.every(
        (item) => item.type === 'function_call' || (item.type === 'message' && !item.phase),
      );
      return {
        ...choice,
        text: (stop && choice.text) || streamed.text || choice.text,
        thinking: choice.thinking || streamed.thinking,
        stop,
        native: plain ? undefined : { dialect, items },
        id: textIn(response.id) || undefined,
        itemId: textIn(items.at(-1)?.id) || undefined,
        model: textIn(response.model) || undefined,
        alternatives: [],
        usage: usageOf(
          countIn(usage.input_tokens),
          countIn(usage.output_tokens),
          countIn(cached_tokens),
          countIn(cache_write_tokens),
        ),
      };
    },
  };
}

const statuses = new Map<unknown, string>([
  ['response.completed', 'completed'],
  ['response.incomplete', 'incomplete'],
]);

function stopOf({ status, incomplete_details }: Fields, items: Fields[]): LlmStop | undefined {
  if (status === 'incomplete')
    return fieldsOf(incomplete_details).reason === 'content_filter' ? 'refusal' : 'length';
  if (status !== 'completed') return undefined;
  return items.some(({ content }) => itemsOf(content).some(({ type }) => type === 'refusal'))
    ? 'refusal'
    : 'end';
}
