// What the four dialects share, on the way into the neutral form and out of it.

import type { Json } from '../../base/json.ts';
import type { ToolChoice } from '../../model/engine/cantrip.ts';
import type { Usage } from '../../model/loom/entries.ts';
import { objectIn, orNone, textIn } from '../fields.ts';
import type {
  DialectName,
  Fields,
  LlmCall,
  LlmChoice,
  LlmMessage,
  LlmReply,
  LlmRequest,
  LlmTool,
  Native,
} from '../types.ts';

/** Gemini accepts this in place of a thought signature on a call that another model made. */
export const FOREIGN_SIGNATURE = 'skip_thought_signature_validator';

export const emptyChoice = (): LlmChoice => ({
  text: '',
  thinking: '',
  calls: [],
  providerCalls: [],
  images: [],
});

export const emptyReply = (): LlmReply => ({ ...emptyChoice(), alternatives: [] });

/** A reply as it stands in a history. */
export function messageOf({ text, thinking, calls, providerCalls, images, native }: LlmChoice): LlmMessage {
  return {
    role: 'assistant',
    text,
    thinking: thinking || undefined,
    calls,
    providerCalls: orNone(providerCalls),
    images: orNone(images),
    native,
  };
}

export function roleOf(role: unknown): LlmMessage['role'] {
  if (role === 'system' || role === 'developer') return 'system';
  if (role === 'tool' || role === 'function') return 'tool';
  return role === 'assistant' || role === 'model' ? 'assistant' : 'user';
}

/** Moves the system messages that lead a history into the system prompt. */
export function withSystem(instructions: string, all: LlmMessage[]): Pick<LlmRequest, 'system' | 'messages'> {
  const first = all.findIndex(({ role }) => role !== 'system');
  const leading = first === -1 ? all : all.slice(0, first);
  const system = [instructions, ...leading.map(({ text }) => text)].filter(Boolean).join('\n\n');
  return { system: system || undefined, messages: all.slice(leading.length) };
}

export function toolOf({ name, description }: Fields, parameters: unknown, native: Native): LlmTool {
  return {
    name: textIn(name),
    description: textIn(description),
    parameters: (parameters ?? null) as Json,
    native,
  };
}

/** The choice, where it is one of the three that every dialect has. */
export function plainChoice(choice: unknown): ToolChoice | undefined {
  return choice === 'auto' || choice === 'required' || choice === 'none' ? choice : undefined;
}

/** Undefined when the provider counted nothing, since some servers send zeros in place of no counts. */
export function usageOf(
  prompt: number,
  completion: number,
  cached: number,
  cacheWrite = 0,
): Usage | undefined {
  if (prompt === 0) return undefined;
  return { prompt, completion, cached, ...(cacheWrite > 0 && { cacheWrite }) };
}

export const dataUrl = (mediaType: unknown, base64: unknown): string =>
  `data:${textIn(mediaType)};base64,${textIn(base64)}`;

/** The two halves of a `data:` URL; undefined for an address. */
export function inlineImage(url: string): { mediaType: string; data: string } | undefined {
  const [head, mediaType] = /^data:([^;,]+)[^,]*;base64,/.exec(url) ?? [];
  return head && mediaType ? { mediaType, data: url.slice(head.length) } : undefined;
}

/** Servers parse the arguments in a history, and refuse the whole request over text that a model garbled. */
export const argumentsText = ({ args }: LlmCall): string => (objectIn(args) ? args : '{}');

/** Replaces, in order, each native item that is a call, since a call's id or arguments may have been changed. */
export function withCalls(
  items: Fields[],
  calls: LlmCall[] = [],
  isCall: (item: Fields) => boolean,
  write: (call: LlmCall, item: Fields) => Fields,
): Fields[] {
  const waiting = [...calls];
  return items.map((item) => {
    const call = isCall(item) && waiting.shift();
    return call ? write(call, item) : item;
  });
}

const freeText = { type: 'object', properties: { input: { type: 'string' } }, required: ['input'] };

/**
 * The request with only what `dialect` can take of it. From another dialect, a custom tool becomes a function of
 * one string, a built-in tool is left out, and each call gets an id that no other has.
 */
export function adapted(request: LlmRequest, dialect: DialectName): LlmRequest {
  const own = ({ native }: { native?: Native }) => (native?.dialect === dialect ? native : undefined);
  const tools = request.tools.flatMap((tool): LlmTool[] => {
    if (own(tool)) return [tool];
    if (tool.kind === 'built-in') return [];
    const parameters = tool.kind === 'custom' ? freeText : (tool.parameters ?? { type: 'object' });
    return [{ name: tool.name, description: tool.description, parameters }];
  });
  const messages = request.messages.map((message) => ({ ...message, native: own(message) }));
  if ((request.dialect ?? dialect) === dialect) return { ...request, tools, messages };
  const { extra: _, previousResponseId: __, conversationId: ___, ...portable } = request;
  return { ...portable, tools, messages: withPortableCalls(messages) };
}

function withPortableCalls(messages: LlmMessage[]): LlmMessage[] {
  const used = new Set<string>();
  let unanswered: { given: string; id: string }[] = [];
  return messages.map((message) => {
    if (message.role === 'tool') {
      const match = unanswered.find(({ given }) => given === message.callId);
      unanswered = unanswered.filter((call) => call !== match);
      return { ...message, callId: match?.id ?? message.callId };
    }
    const calls = message.calls?.map(({ id: given, gate, args, kind }) => {
      const id = given && !used.has(given) ? given : `call_${used.size}_${gate}`.slice(0, 40);
      used.add(id);
      unanswered.push({ given, id });
      return { id, gate, args: kind === 'custom' ? JSON.stringify({ input: args }) : args };
    });
    return { ...message, calls };
  });
}
