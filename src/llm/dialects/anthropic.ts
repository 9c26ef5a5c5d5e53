// Anthropic's Messages API.

import type { ToolChoice } from '../../model/engine/cantrip.ts';
import type { ReasoningEffort } from '../../model/llm/providers.ts';
import {
  asText,
  countIn,
  fieldsOf,
  itemsOf,
  mergeFields,
  numberIn,
  objectIn,
  orNone,
  textIn,
  textsIn,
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
  WriteOptions,
} from '../types.ts';
import {
  adapted,
  dataUrl,
  emptyChoice,
  inlineImage,
  messageOf,
  roleOf,
  toolOf,
  usageOf,
  withCalls,
  withSystem,
} from './common.ts';

const dialect = 'anthropic';

/** The API has no default. Thinking counts towards it. */
const MAX_TOKENS = 8192;
const MAX_TOKENS_WITH_EFFORT = 32_000;

export const anthropic: Dialect = {
  name: dialect,
  historyField: 'messages',
  pathOf: () => '/v1/messages',
  readRequest,
  writeRequest,
  accumulate,
};

const toolChoices = new Map<unknown, ToolChoice>([
  ['auto', 'auto'],
  ['any', 'required'],
  ['tool', 'required'],
  ['none', 'none'],
]);

function readRequest(body: Fields): LlmRequest {
  const { model, system, messages, tools, temperature, top_p, max_tokens, stop_sequences, stream, ...extra } =
    body;
  return {
    dialect,
    model: textIn(model),
    ...withSystem(readContent(blocksIn(system)).text, itemsOf(messages).flatMap(readMessage)),
    tools: itemsOf(tools).map(readTool),
    toolChoice: toolChoices.get(fieldsOf(extra.tool_choice).type),
    temperature: numberIn(temperature),
    topP: numberIn(top_p),
    maxTokens: numberIn(max_tokens),
    stop: textsIn(stop_sequences),
    stream: stream === true,
    extra,
  };
}

function readTool(tool: Fields): LlmTool {
  const kind = tool.type && tool.type !== 'custom' ? 'built-in' : undefined;
  const named = { ...tool, name: tool.name ?? tool.mcp_server_name ?? tool.type };
  return { ...toolOf(named, tool.input_schema, { dialect, items: [tool] }), kind };
}

const blocksIn = (content: unknown): Fields[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : itemsOf(content);

/** A user's message holds the results of calls too, and each of those becomes a message of its own. */
function readMessage(message: Fields, item: number): LlmMessage[] {
  const role = roleOf(message.role);
  const blocks = blocksIn(message.content);
  if (role === 'assistant')
    return [{ ...messageOf(readReply(blocks)), native: { dialect, items: blocks }, item }];
  const { results = [], rest = [] } = Object.groupBy(blocks, ({ type }) =>
    type === 'tool_result' ? 'results' : 'rest',
  );
  const answers = results.map(
    (block): LlmMessage => ({
      role: 'tool',
      callId: textIn(block.tool_use_id),
      ...readContent(blocksIn(block.content)),
      isError: block.is_error === true,
      native: { dialect, items: [block] },
      item,
    }),
  );
  if (rest.length === 0 && answers.length > 0) return answers;
  return [...answers, { role, ...readContent(rest), native: { dialect, items: rest }, item }];
}

function readContent(blocks: Fields[]): Pick<LlmMessage, 'text' | 'images'> {
  const texts: string[] = [];
  const images: string[] = [];
  for (const { type, text, source } of blocks) {
    const { url, data, media_type } = fieldsOf(source);
    if (type === 'image' && (url || data)) images.push(textIn(url) || dataUrl(media_type, data));
    else texts.push(type === 'text' ? textIn(text) : `[${textIn(type)}]`);
  }
  return { text: texts.join('\n'), images: orNone(images) };
}

/** `written` has the arguments as they were streamed, which may have been cut off, by their block. */
function readReply(blocks: Fields[], written?: Map<Fields, string>): LlmChoice {
  const choice = emptyChoice();
  for (const block of blocks) {
    const type = textIn(block.type);
    if (type === 'text') choice.text += textIn(block.text);
    else if (type === 'thinking') choice.thinking += textIn(block.thinking);
    else if (type.endsWith('tool_use')) {
      const args = written?.get(block) || asText(block.input ?? {});
      choice[type === 'tool_use' ? 'calls' : 'providerCalls'].push({
        id: textIn(block.id),
        gate: textIn(block.name),
        args,
      });
    } else if (type.endsWith('tool_result')) {
      const call = choice.providerCalls.find(({ id }) => id === block.tool_use_id);
      if (call) call.result = asText(block.content);
    }
  }
  return choice;
}

function writeRequest(given: LlmRequest, { cache }: WriteOptions = {}): Fields {
  const {
    model,
    system,
    messages,
    tools,
    toolChoice,
    stream,
    effort,
    extra = {},
    ...request
  } = adapted(given, dialect);
  const reasoning = reasoningFields(effort);
  const { type: thinking = 'disabled' } = fieldsOf(extra.thinking ?? reasoning.thinking);
  // The API refuses a forced call together with thinking.
  const forced = thinking === 'disabled' ? 'any' : 'auto';
  const marker = cache ? ('cache_control' in extra ? extra.cache_control : { type: 'ephemeral' }) : undefined;
  const body = {
    model,
    max_tokens: request.maxTokens ?? (effort && effort !== 'none' ? MAX_TOKENS_WITH_EFFORT : MAX_TOKENS),
    // The marker on the system prompt lets other conversations share it; the one on the body follows the history.
    system: system && marker ? [{ type: 'text', text: system, cache_control: marker }] : system,
    cache_control: marker,
    messages: writeMessages(messages),
    tools: orNone(
      tools.map(
        ({ native, name, description, parameters }) =>
          native?.items[0] ?? { name, description, input_schema: parameters },
      ),
    ),
    tool_choice:
      tools.length > 0 && toolChoice ? { type: toolChoice === 'required' ? forced : toolChoice } : undefined,
    temperature: request.temperature,
    top_p: request.topP,
    stop_sequences: request.stop,
    ...reasoning,
  };
  return { ...mergeFields(body, extra), stream: stream || undefined };
}

function reasoningFields(effort: ReasoningEffort | undefined): Fields {
  if (!effort) return {};
  if (effort === 'none') return { thinking: { type: 'disabled' } };
  return { thinking: { type: 'adaptive' }, output_config: { effort: effort === 'minimal' ? 'low' : effort } };
}

function writeMessages(messages: LlmMessage[]): Fields[] {
  const turns: { role: string; content: Fields[] }[] = [];
  for (const message of messages) {
    const role =
      message.role === 'assistant' || (message.role === 'system' && message.native) ? message.role : 'user';
    const content = writeBlocks(message);
    // All of a turn's results must come in one message, and no message may be empty.
    if (turns.at(-1)?.role === role) turns.at(-1)?.content.push(...content);
    else if (content.length > 0) turns.push({ role, content });
  }
  return turns;
}

/** Its ids are stricter than other providers', whose turns a fork may bring along. */
const safeId = (id = '') => id.replace(/[^\w-]/g, '_');

function writeBlocks({ role, text, images = [], calls = [], callId, isError, native }: LlmMessage): Fields[] {
  if (native) return withCalls(native.items, calls, ({ type }) => type === 'tool_use', writeCall);
  const words = text.trim() ? [{ type: 'text', text }] : [];
  if (role === 'assistant') return [...words, ...calls.map((call) => writeCall(call))];
  const blocks = [...words, ...images.map(writeImage)];
  if (role !== 'tool') return blocks;
  const content = images.length > 0 ? blocks : text;
  return [{ type: 'tool_result', tool_use_id: safeId(callId), content, is_error: isError }];
}

function writeCall({ id, gate, args }: LlmCall, block?: Fields): Fields {
  return { ...block, type: 'tool_use', id: safeId(id), name: gate, input: objectIn(args) ?? {} };
}

function writeImage(url: string): Fields {
  const inline = inlineImage(url);
  const source = inline
    ? { type: 'base64', media_type: inline.mediaType, data: inline.data }
    : { type: 'url', url };
  return { type: 'image', source };
}

const stops = new Map<unknown, LlmStop>([
  ['max_tokens', 'length'],
  ['schema_enforcement_failed', 'length'],
  ['refusal', 'refusal'],
  ['pause_turn', 'paused'],
  ['model_context_window_exceeded', 'overflow'],
]);

/** The SDK's own accumulator is no use here: it mends arguments that were cut off into a valid, shorter object. */
function accumulate(onDelta: OnDelta): Accumulator {
  const blocks = new Map<unknown, Fields>();
  const written = new Map<Fields, string>();
  const counts: Fields = {};
  let message: Fields = {};
  let reason: unknown;

  function start(index: unknown, block: Fields): void {
    blocks.set(index, { ...block });
    if (block.type === 'text' || block.type === 'thinking') onDelta(block.type, textIn(block[block.type]));
  }

  function extend(block: Fields, delta: Fields): void {
    if (delta.type === 'input_json_delta') {
      written.set(block, (written.get(block) ?? '') + textIn(delta.partial_json));
      onDelta('args', textIn(delta.partial_json));
    } else if (delta.type === 'citations_delta')
      block.citations = [...itemsOf(block.citations), delta.citation];
    for (const field of ['text', 'thinking', 'signature', 'content'] as const) {
      if (typeof delta[field] !== 'string') continue;
      block[field] = textIn(block[field]) + delta[field];
      if (field === 'text' || field === 'thinking') onDelta(field, delta[field]);
    }
  }

  return {
    add(event) {
      const whole = event.type === 'message' || Array.isArray(event.content);
      const opening = whole ? event : event.type === 'message_start' ? fieldsOf(event.message) : undefined;
      if (opening) {
        message = opening;
        for (const [index, block] of itemsOf(opening.content).entries()) start(index, block);
      }
      reason = fieldsOf(event.delta).stop_reason ?? (whole ? (event.stop_reason ?? 'end_turn') : reason);
      // Each report is a running total, not an increase.
      for (const [name, count] of Object.entries(fieldsOf((opening ?? event).usage)))
        counts[name] = count ?? counts[name];
      if (event.type === 'content_block_start') start(event.index, fieldsOf(event.content_block));
      const block = event.type === 'content_block_delta' && blocks.get(event.index);
      if (block) extend(block, fieldsOf(event.delta));
    },
    reply() {
      for (const [block, args] of written) block.input = objectIn(args) ?? block.input;
      // The API refuses an empty text block in a history.
      const items = [...blocks.values()].filter((block) => block.type !== 'text' || block.text);
      const plain = items.every(
        ({ type, citations }) => (type === 'text' && !citations) || type === 'tool_use',
      );
      const [cached, cacheWrite] = [
        countIn(counts.cache_read_input_tokens),
        countIn(counts.cache_creation_input_tokens),
      ];
      const prompt = countIn(counts.input_tokens) + cached + cacheWrite;
      return {
        ...readReply(items, written),
        stop: reason ? (stops.get(reason) ?? 'end') : undefined,
        native: plain ? undefined : { dialect, items },
        id: textIn(message.id) || undefined,
        model: textIn(message.model) || undefined,
        alternatives: [],
        usage: usageOf(prompt, countIn(counts.output_tokens), cached, cacheWrite),
      };
    },
  };
}
