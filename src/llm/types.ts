// The neutral form of a request and a reply, which every dialect is read into and written from.

import type { Json } from '../base/json.ts';
import type { ToolChoice } from '../model/engine/cantrip.ts';
import type { DeltaKind } from '../model/engine/runs.ts';
import type { ReasoningEffort } from '../model/llm/providers.ts';
import type { Call, Usage } from '../model/loom/entries.ts';

export type DialectName = 'chat-completions' | 'responses' | 'anthropic' | 'gemini';

/** A JSON object from the wire. Its numbers may be exact ones, from `parseExact`. */
export type Fields = Record<string, unknown>;

/**
 * A message or a tool as its own dialect spells it, with all that the neutral form has no field for, such as
 * signatures and files. That dialect's writer prefers it to the neutral fields, so remove it from what you edit.
 */
export interface Native {
  dialect: DialectName;
  items: Fields[];
}

/** A `custom` tool takes free text in place of JSON. A `built-in` one is defined by the provider. */
export type ToolKind = 'custom' | 'built-in';

export interface LlmTool {
  name: string;
  description: string;
  /** A JSON Schema, or null when the tool has none. */
  parameters: Json;
  /** Left out for an ordinary function. */
  kind?: ToolKind;
  native?: Native;
}

/** A call that the program must answer. Its `id` is empty when a Chat Completions server gave none. */
export interface LlmCall extends Call {
  kind?: ToolKind;
}

/** A call that the provider ran itself, such as a web search. The program sends no result for it. */
export interface ProviderCall extends Call {
  result?: string;
}

export interface LlmMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  /** A part that is neither text nor an image is named in it, as in `[input_audio]`. */
  text: string;
  /** Each is a `data:` URL or an address. */
  images?: string[];
  thinking?: string;
  calls?: LlmCall[];
  providerCalls?: ProviderCall[];
  /** The call that a `tool` message answers. */
  callId?: string;
  isError?: boolean;
  native?: Native;
  /** In a request that was read, the index in the body's history of the item that this message began at. */
  item?: number;
}

export interface LlmRequest {
  /** The dialect that it was read from. Another dialect's writer leaves out `extra` and the provider's ids. */
  dialect?: DialectName;
  model: string;
  /** The instructions, joined with the system messages that lead the history. Later ones stay in `messages`. */
  system?: string;
  /** One reply is one message, even where the dialect spreads it over several items. */
  messages: LlmMessage[];
  tools: LlmTool[];
  toolChoice?: ToolChoice;
  temperature?: number;
  topP?: number;
  maxTokens?: number;
  stop?: string[];
  stream?: boolean;
  /** Only written. A reader leaves the dialect's own settings for reasoning in `extra`. */
  effort?: ReasoningEffort;
  /** The reply that this request goes on from, when the provider keeps the history. */
  previousResponseId?: string;
  /** A history that the provider keeps: a Responses conversation, or Gemini's cached content. */
  conversationId?: string;
  /** Every other field of the body. A writer merges it over its own fields, object by object. */
  extra?: Fields;
}

/** `paused` asks for the reply to be sent back so that it can go on. `overflow` ran past the model's window. */
export type LlmStop = 'end' | 'length' | 'refusal' | 'paused' | 'overflow';

export interface LlmChoice {
  text: string;
  thinking: string;
  calls: LlmCall[];
  providerCalls: ProviderCall[];
  images: string[];
  /** Left out until the provider has said that the reply is whole. */
  stop?: LlmStop;
  /** What must go back with this reply. Left out when the fields above say it all. */
  native?: Native;
}

export interface LlmError {
  message: string;
  /** The provider's type, code, status and parameter, joined by spaces. */
  kind: string;
  /** An HTTP status that the body itself names. */
  status?: number;
  /** How long the body asks the client to wait. */
  retryAfterMs?: number;
}

/** A reply as far as it has come. Its own fields are those of the first choice. */
export interface LlmReply extends LlmChoice {
  id?: string;
  /** Responses: the id of the last item, by which a later request may refer to this reply in place of quoting it. */
  itemId?: string;
  model?: string;
  /** The choices after the first, when the request asked for several. */
  alternatives: LlmChoice[];
  /** Left out when the provider gave no counts. `completion` includes reasoning. */
  usage?: Usage;
  error?: LlmError;
}

/** Hears each piece of the first choice as it arrives. */
export type OnDelta = (kind: DeltaKind, text: string) => void;

/** Gathers one reply from a whole response, or from the events of a stream. */
export interface Accumulator {
  add(json: Fields): void;
  reply(): LlmReply;
}

/** What one server needs that another of the same dialect does not. */
export interface WriteOptions {
  /** Chat Completions: the name of the limit on the reply's length; `max_tokens` by default. */
  maxTokensField?: 'max_tokens' | 'max_completion_tokens';
  /** Chat Completions: gives Gemini's stand-in for a thought signature to each turn of calls that has none. */
  fillSignatures?: boolean;
  /** Chat Completions: gives `reasoning_content` to each reply that has none, as DeepSeek requires. */
  fillReasoning?: boolean;
  /** Anthropic: asks for the prompt to be cached. */
  cache?: boolean;
}

/** One provider API. No reader throws, whatever it is given: an odd body must still pass through the gateway. */
export interface Dialect {
  name: DialectName;
  /** The field of a request's body that holds the history. */
  historyField: string;
  /** Gemini names the model, and whether to stream, in the `path` alone. */
  readRequest(body: Fields, path?: string): LlmRequest;
  writeRequest(request: LlmRequest, options?: WriteOptions): Fields;
  /** Where to post the request, after the base URL that the provider's own SDK takes. */
  pathOf(request: LlmRequest): string;
  /** Most callers want `replyReader`, which takes the response's text. */
  accumulate(onDelta: OnDelta): Accumulator;
}
