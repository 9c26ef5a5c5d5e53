// Makes a fork's change to a request. A program sends its own history with each call, so the change is made anew to each.

import { jsonIn, mergeFields } from '../../llm/fields.ts';
import type { Fields, LlmCall, LlmMessage, LlmRequest } from '../../llm/index.ts';
import type { Call } from '../../model/loom/entries.ts';
import { spell } from '../replay/request-parts.ts';
import { promptKey, readsResults } from './speaker.ts';

/** Equal for two calls of one tool with the same arguments. Ids are no help, since programs make up their own. */
export const callKey = ({ gate, args }: Call): string => `${gate}(${spell(jsonIn(args) ?? args)})`;

/** The message that answers a call. In Responses, a custom tool's has a type of its own. */
export function resultFor({ id, kind }: LlmCall, text: string): LlmMessage {
  const item = { type: 'custom_tool_call_output', call_id: id, output: text };
  const native = kind === 'custom' ? { dialect: 'responses' as const, items: [item] } : undefined;
  return { role: 'tool', callId: id, text, native };
}

/** A message of a history, with a key that finds it again in a later request. */
export interface KeyedMessage {
  key: string;
  message: LlmMessage;
  /** The call that a tool's result answers. */
  call?: Call;
}

export function keyMessages(messages: LlmMessage[]): KeyedMessage[] {
  const seen = new Map<string, number>();
  let unanswered: Call[] = [];
  return messages.map((message) => {
    const { role, text, calls = [], callId } = message;
    if (role === 'assistant') unanswered = calls;
    const call = role === 'tool' ? (unanswered.find(({ id }) => id === callId) ?? unanswered[0]) : undefined;
    if (call) unanswered = unanswered.filter((each) => each !== call);
    const content = `${role} ${call ? callKey(call) : [text.trim(), ...calls.map(callKey)].join('\n')}`;
    seen.set(content, (seen.get(content) ?? 0) + 1);
    return { key: `${seen.get(content)} ${content}`, message, call };
  });
}

export const lastUserMessage = ({ messages }: LlmRequest): KeyedMessage | undefined =>
  keyMessages(messages).findLast(({ message }) => message.role === 'user');

export interface Edits {
  system?: string;
  model?: string;
  effort?: LlmRequest['effort'];
  extra?: Fields;
  /** Set when the fork asks another provider. */
  isElsewhere: boolean;
  /** In place of the last thing that the user said before the forked call. */
  message?: string;
  /** Other results for tool calls, by the keys of their messages. */
  results: ReadonlyMap<string, string>;
}

/** Applies one fork's edits to the forked request, and to those that follow it. */
export class RequestEditor {
  readonly #edits: Edits;
  readonly #speakers: Set<string>;
  readonly #texts: Map<string, string>;
  readonly #earlier: Set<string>;
  /** The speaker's latest request, with the tools that its reply called. */
  #waiting?: { request: LlmRequest; calls: Call[] };

  /** `ofSpeaker` has the requests that are known to be from the speaker whose prompt or model is changed. */
  constructor(edits: Edits, forked: LlmRequest, ofSpeaker: LlmRequest[]) {
    this.#edits = edits;
    this.#speakers = new Set(ofSpeaker.map(promptKey));
    this.#texts = new Map(edits.results);
    const said = lastUserMessage(forked);
    if (said && edits.message !== undefined) this.#texts.set(said.key, edits.message);
    this.#earlier = new Set(keyMessages(forked.messages).map(({ key }) => key));
  }

  isSpeaker(request: LlmRequest): boolean {
    return this.#speakers.has(promptKey(request));
  }

  /** Hears each request of a running program before it is edited, since a speaker's prompt may have changed. */
  hearRequest(request: LlmRequest): void {
    if (!this.#waiting || !readsResults(this.#waiting.request, this.#waiting.calls, request)) return;
    this.#speakers.add(promptKey(request));
    this.#waiting = undefined;
  }

  hearReply(request: LlmRequest, calls: Call[]): void {
    if (this.isSpeaker(request)) this.#waiting = { request, calls };
  }

  /** Gives `request` itself when nothing in it changes. */
  apply(request: LlmRequest): LlmRequest {
    const keyed = keyMessages(request.messages);
    const own: Partial<Edits> = this.isSpeaker(request) ? this.#edits : {};
    const { system = request.system, model = request.model, isElsewhere, effort, extra } = own;
    const isOtherModel = isElsewhere || model !== request.model;
    const isOtherPrefix = system !== request.system || keyed.some(({ key }) => this.#texts.has(key));
    if (!isOtherModel && !isOtherPrefix && !effort && !extra) return request;

    // Anthropic binds a signature to all that came before it, and OpenAI binds reasoning to its model.
    const losesSignatures = request.dialect !== 'gemini' && (isOtherModel || request.dialect !== 'responses');
    const messages = keyed.map(({ key, message, call }) => {
      const text = this.#texts.get(key);
      if (text !== undefined)
        return call
          ? { ...resultFor(call, text), callId: message.callId }
          : { ...message, text, native: undefined };
      return losesSignatures && this.#earlier.has(key) ? unsigned(message) : message;
    });
    return {
      ...request,
      system: system || undefined,
      model,
      messages,
      effort,
      extra: mergeFields(request.extra ?? {}, extra),
    };
  }
}

/** A call of one of the provider's own tools has no neutral form, so its reply is left whole. */
function unsigned(message: LlmMessage): LlmMessage {
  const isPlain = message.role === 'assistant' && !message.calls?.some(({ kind }) => kind === 'built-in');
  return isPlain ? { ...message, native: undefined } : message;
}
