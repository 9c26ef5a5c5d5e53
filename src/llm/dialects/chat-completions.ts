// OpenAI's Chat Completions, as the many compatible servers really speak it.

import type { Usage } from '../../model/loom/entries.ts';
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
  argumentsText,
  emptyChoice,
  FOREIGN_SIGNATURE,
  plainChoice,
  roleOf,
  toolOf,
  usageOf,
  withSystem,
} from './common.ts';
import { readContent } from './openai-content.ts';

const dialect = 'chat-completions';

export const chatCompletions: Dialect = {
  name: dialect,
  historyField: 'messages',
  pathOf: () => '/chat/completions',
  readRequest,
  writeRequest,
  accumulate,
};

function readRequest(body: Fields): LlmRequest {
  const { model, messages, tools, functions, temperature, top_p, stop, stream, ...extra } = body;
  const toolChoice = plainChoice(extra.tool_choice);
  const legacy = itemsOf(functions).map((declared) => ({ type: 'function', function: declared }));
  return {
    dialect,
    model: textIn(model),
    ...withSystem('', itemsOf(messages).map(readMessage)),
    tools: [...itemsOf(tools), ...legacy].map(readTool),
    toolChoice: toolChoice ?? (extra.tool_choice ? 'required' : undefined),
    temperature: numberIn(temperature),
    topP: numberIn(top_p),
    maxTokens: numberIn(extra.max_completion_tokens ?? extra.max_tokens),
    stop: textsIn(stop),
    stream: stream === true,
    extra: toolChoice ? { ...extra, tool_choice: undefined } : extra,
  };
}

function readTool(tool: Fields): LlmTool {
  const declared = fieldsOf(tool.function ?? tool.custom ?? { name: tool.type });
  const kind = tool.function ? undefined : tool.custom ? 'custom' : 'built-in';
  return { ...toolOf(declared, declared.parameters, { dialect, items: [tool] }), kind };
}

/** The calls of a message or a delta. The deprecated `function_call` has no id, and is answered by its name. */
function callsIn({ tool_calls, function_call }: Fields): Fields[] {
  return function_call
    ? [{ id: fieldsOf(function_call).name, function: function_call }]
    : itemsOf(tool_calls);
}

function readCall(call: Fields): LlmCall {
  const { name, arguments: args, input } = fieldsOf(call.function ?? call.custom);
  const custom = !call.function && call.custom !== undefined;
  return {
    id: textIn(call.id),
    gate: textIn(name),
    args: asText(args ?? input),
    ...(custom && { kind: 'custom' }),
  };
}

function readMessage(message: Fields, item: number): LlmMessage {
  const role = roleOf(message.role);
  const { text, thinking, images } = readContent(message.content, role === 'assistant' ? '' : '\n');
  return {
    role,
    text: text + textIn(message.refusal),
    images: orNone(images),
    thinking: thinking + textIn(message.reasoning_content ?? message.reasoning) || undefined,
    calls: role === 'assistant' ? callsIn(message).map(readCall) : undefined,
    callId: role === 'tool' ? textIn(message.tool_call_id ?? message.name) : undefined,
    native: { dialect, items: [message] },
    item,
  };
}

function writeRequest(given: LlmRequest, options: WriteOptions = {}): Fields {
  const { model, system, messages, tools, stream, extra = {}, ...request } = adapted(given, dialect);
  // A request that was read keeps the name that it gave its limit.
  const named = ['max_completion_tokens', 'max_tokens'].find((name) => name in extra);
  const body = {
    model,
    messages: [...(system ? [{ role: 'system', content: system }] : []), ...writeMessages(messages, options)],
    tools: orNone(tools.map((tool) => tool.native?.items[0] ?? { type: 'function', function: tool })),
    tool_choice: tools.length > 0 ? request.toolChoice : undefined,
    temperature: request.temperature,
    top_p: request.topP,
    stop: request.stop,
    [named ?? options.maxTokensField ?? 'max_tokens']: request.maxTokens,
    reasoning_effort: request.effort,
    stream_options: stream ? { include_usage: true } : undefined,
  };
  return {
    ...mergeFields(body, extra),
    stream: stream || undefined,
    ...(!stream && { stream_options: undefined }),
  };
}

function writeMessages(messages: LlmMessage[], options: WriteOptions): Fields[] {
  const written: Fields[] = [];
  let shown: Fields[] = [];
  for (const [index, message] of messages.entries()) {
    const { role, text, images = [], callId, native } = message;
    const parts = images.map((url) => ({ type: 'image_url', image_url: { url } }));
    if (role === 'assistant') written.push(writeReply(message, options));
    else if (native) written.push(...native.items);
    else if (role === 'tool') {
      written.push({ role, tool_call_id: callId, content: text });
      if (parts.length > 0) shown.push({ type: 'text', text: `The call ${callId} returned:` }, ...parts);
    } else written.push({ role, content: parts.length > 0 ? [{ type: 'text', text }, ...parts] : text });
    // A tool message holds only text, and nothing may stand between a turn's results, so images follow the last.
    if (shown.length > 0 && messages[index + 1]?.role !== 'tool') {
      written.push({ role: 'user', content: shown });
      shown = [];
    }
  }
  return written;
}

function writeReply({ text, thinking, calls = [], native }: LlmMessage, options: WriteOptions): Fields {
  const [own = {}] = native?.items ?? [];
  if (own.function_call) return own;
  const ownCalls = itemsOf(own.tool_calls);
  const unsigned = options.fillSignatures && !ownCalls.some((call) => call.extra_content);
  const written = calls.map((call, index) => ({
    ...(unsigned && { extra_content: { google: { thought_signature: FOREIGN_SIGNATURE } } }),
    ...ownCalls[index],
    id: call.id,
    ...(call.kind === 'custom'
      ? { type: 'custom', custom: { name: call.gate, input: call.args } }
      : { type: 'function', function: { name: call.gate, arguments: argumentsText(call) } }),
  }));
  return {
    role: 'assistant',
    content: text || (calls.length > 0 ? null : ''),
    reasoning_content: options.fillReasoning ? (thinking ?? ' ') : undefined,
    ...own,
    tool_calls: orNone(written),
  };
}

const stops = new Map<unknown, LlmStop>([
  ['length', 'length'],
  ['model_length', 'length'],
  ['content_filter', 'refusal'],
]);

function accumulate(onDelta: OnDelta): Accumulator {
  const choices = new Map<number, ChoiceBuilder>();
  let id = '';
  let model = '';
  let usage: Usage | undefined;
  return {
    add(json) {
      id ||= textIn(json.id);
      model ||= textIn(json.model);
      usage = readUsage(fieldsOf(json.usage)) ?? usage;
      for (const choice of itemsOf(json.choices)) {
        const index = countIn(choice.index);
        const builder = choices.get(index) ?? new ChoiceBuilder(index === 0 ? onDelta : () => {});
        choices.set(index, builder);
        builder.add(choice);
      }
    },
    reply() {
      const sorted = [...choices].sort(([a], [b]) => a - b).map(([, builder]) => builder);
      const [first = emptyChoice(), ...alternatives] = sorted.map((builder) => builder.choice());
      const error = sorted[0]?.failed
        ? { message: 'The provider failed in mid-reply.', kind: '' }
        : undefined;
      return { ...first, id: id || undefined, model: model || undefined, alternatives, usage, error };
    },
  };
}

function readUsage(usage: Fields): Usage | undefined {
  const prompt = countIn(usage.prompt_tokens);
  const details = fieldsOf(usage.prompt_tokens_details);
  // Gemini counts thinking in the total alone.
  const completion = Math.max(countIn(usage.completion_tokens), countIn(usage.total_tokens) - prompt);
  const cached = countIn(details.cached_tokens ?? usage.prompt_cache_hit_tokens);
  return usageOf(prompt, completion, cached, countIn(details.cache_write_tokens));
}

interface OpenCall {
  call: LlmCall;
  index: unknown;
  /** Gemini's thought signature. */
  extra_content: unknown;
}

/** Joins the deltas of one choice. A whole message is read as a single delta. */
class ChoiceBuilder {
  failed = false;

  readonly #onDelta: OnDelta;
  readonly #choice = emptyChoice();
  readonly #calls: OpenCall[] = [];
  readonly #details: Fields[] = [];
  /** The thinking that came as `reasoning_content`, which DeepSeek wants back under that name. */
  #reasoningContent: string | undefined;
  #refused = false;

  constructor(onDelta: OnDelta) {
    this.#onDelta = onDelta;
  }

  add({ delta, message, finish_reason: finish }: Fields): void {
    const piece = fieldsOf(delta ?? message);
    const { text, thinking, images } = readContent(piece.content, '');
    this.#write('thinking', thinking + textIn(piece.reasoning_content || piece.reasoning));
    this.#write('text', text + textIn(piece.refusal) + textIn(fieldsOf(piece.audio).transcript));
    this.#choice.images.push(...images, ...readContent(piece.images, '').images);
    this.#refused ||= !!piece.refusal;
    if (typeof piece.reasoning_content === 'string')
      this.#reasoningContent = (this.#reasoningContent ?? '') + piece.reasoning_content;
    for (const detail of itemsOf(piece.reasoning_details)) this.#addDetail(detail);
    for (const [index, call] of callsIn(piece).entries()) this.#addCall(delta ? call : { ...call, index });
    if (finish === 'error') this.failed = true;
    else if (finish || (message && !delta)) this.#choice.stop = stops.get(finish) ?? 'end';
  }

  choice(): LlmChoice {
    const signed = this.#calls.some((call) => call.extra_content);
    const own = {
      reasoning_content: this.#reasoningContent,
      reasoning_details: orNone(this.#details),
      tool_calls: signed ? this.#calls.map(({ extra_content }) => ({ extra_content })) : undefined,
    };
    const kept = Object.entries(own).filter(([, value]) => value !== undefined);
    return {
      ...this.#choice,
      calls: this.#calls.map(({ call }) => ({ ...call })),
      stop: this.#choice.stop && this.#refused ? 'refusal' : this.#choice.stop,
      native: kept.length > 0 ? { dialect, items: [Object.fromEntries(kept)] } : undefined,
    };
  }

  #write(kind: 'text' | 'thinking', text: string): void {
    this.#choice[kind] += text;
    this.#onDelta(kind, text);
  }

  /** OpenRouter streams each block of reasoning in pieces, the signature last, and wants the block back whole. */
  #addDetail(piece: Fields): void {
    const last = this.#details.at(-1);
    const field = piece.type === 'reasoning.summary' ? 'summary' : 'text';
    const joins = piece.type !== 'reasoning.encrypted' && !(last?.signature && piece[field]);
    if (!last || !joins || last.type !== piece.type || last.index !== piece.index) {
      this.#details.push({ ...piece });
      return;
    }
    const text = textIn(last[field]) + textIn(piece[field]);
    Object.assign(last, Object.fromEntries(Object.entries(piece).filter(([, value]) => value)), {
      [field]: text,
    });
  }

  /** Servers leave out the index or the id, or give every call the same one. */
  #addCall(piece: Fields): void {
    const { id, gate, args, kind } = readCall(piece);
    let open = this.#calls.findLast(({ index }) => piece.index == null || index === piece.index);
    const newId = id && open?.call.id && id !== open.call.id;
    const namedAgain =
      gate && open?.call.gate && (args || !id || gate !== open.call.gate) && objectIn(open.call.args);
    if (!open || newId || namedAgain) {
      open = {
        call: { id, gate, args: '', ...(kind && { kind }) },
        index: piece.index,
        extra_content: undefined,
      };
      this.#calls.push(open);
    }
    open.call.id ||= id;
    open.call.gate ||= gate;
    open.call.args += args;
    open.extra_content ??= piece.extra_content;
    this.#onDelta('args', args);
  }
}
