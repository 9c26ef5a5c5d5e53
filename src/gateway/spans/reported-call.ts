// Rebuilds a model call from its span, in the form in which the recorder takes the gateway's own.

import { countIn, fieldsOf, itemsOf, numberIn, textIn } from '../../llm/fields.ts';
import { dialects, type Fields, type LlmMessage, type LlmReply, type LlmRequest } from '../../llm/index.ts';
import type { Usage } from '../../model/loom/entries.ts';
import type { CallOutcome, ModelCall } from '../recording/model-call.ts';
import { firstText, objectAt } from './conventions.ts';
import { callOf, instructionsIn, messagesIn, toolsIn } from './messages.ts';
import type { SentSpan } from './otlp.ts';

export interface ReportedCall {
  call: ModelCall;
  outcome: CallOutcome;
  endedAt: number;
}

/** The presets, by how the conventions' names for their providers begin. */
const presets: [RegExp, string][] = [
  [/^az/, 'azure'],
  [/^openai/, 'openai'],
  [/^anthropic/, 'anthropic'],
  [/^(?:gcp|google|gemini|vertex)/, 'gemini'],
  [/^openrouter/, 'openrouter'],
  [/^ollama/, 'ollama'],
];

/** `parent` is the span above it, when that came in the same batch. */
export function reportedCall(
  span: SentSpan,
  parent: SentSpan | undefined,
  { agent, mask }: Pick<ModelCall, 'agent' | 'mask'>,
): ReportedCall {
  const { attributes, at, endedAt = at, error } = span;
  const asked = requestIn(attributes);
  const [said = mastraReply(parent), ...more] = messagesIn(attributes, 'output');
  const body = dialects['chat-completions'].writeRequest(asked);
  const named =
    firstText(attributes, 'gen_ai.provider.name', 'llm.provider', 'gen_ai.system', 'llm.system') ?? '';
  const host = firstText(attributes, 'server.address');
  const call: ModelCall = {
    agent,
    route: {
      dialect: 'chat-completions',
      server: host && `${host}:${numberIn(attributes['server.port']) ?? 443}`,
    },
    body,
    request: dialects['chat-completions'].readRequest(body),
    at,
    bytes: JSON.stringify(body).length,
    provider: presets.find(([pattern]) => pattern.test(named.toLowerCase()))?.[1] ?? 'custom',
    span: { trace: span.trace, id: span.id, parent: span.parent },
    reported: isWhole(asked) && (said || error !== undefined) ? 'whole' : 'partial',
    mask,
    cancel() {},
  };
  const reply = replyIn(attributes, said ? [said, ...more] : []);
  if (error === undefined) return { call, endedAt, outcome: { reply } };
  const failure = {
    code: 'provider_error',
    message: error || 'The call failed.',
    domain: 'provider',
  } as const;
  return { call, endedAt, outcome: { reply: { ...reply, stop: undefined }, failure } };
}

/** Mastra gives earlier tool results by name alone. */
const isWhole = ({ messages }: LlmRequest) =>
  messages.length > 0 &&
  !messages.some(({ role, text }) => role === 'tool' && text.startsWith('[tool-result: '));

function requestIn(attributes: Fields): LlmRequest {
  const all = messagesIn(attributes, 'input');
  const first = all.findIndex(({ role }) => role !== 'system');
  const leading = all.splice(0, first === -1 ? all.length : first).map(({ text }) => text);
  const settings = objectAt(attributes, 'llm.invocation_parameters');
  const setting = (name: string, ...others: string[]) =>
    [attributes[`gen_ai.request.${name}`], ...[name, ...others].map((each) => settings[each])]
      .map(numberIn)
      .find((value) => value !== undefined);
  return {
    model:
      firstText(attributes, 'gen_ai.request.model', 'llm.request.model_name') ??
      firstText({ ...attributes, ...settings }, 'model', 'llm.model_name', 'gen_ai.response.model') ??
      'unknown',
    system: [...new Set([instructionsIn(attributes), ...leading])].filter(Boolean).join('\n\n') || undefined,
    messages: withCallIds(all),
    tools: toolsIn(attributes),
    temperature: setting('temperature'),
    topP: setting('top_p'),
    maxTokens: setting('max_tokens', 'max_completion_tokens', 'max_output_tokens'),
  };
}

/** Gemini gives its calls no ids, and Chat Completions needs them. Results then follow in the order of the calls. */
function withCallIds(messages: LlmMessage[]): LlmMessage[] {
  const unanswered: string[] = [];
  return messages.map((message) => {
    if (message.role === 'tool') return { ...message, callId: message.callId || unanswered.shift() };
    const calls = message.calls?.map((call, n) => {
      if (call.id) return call;
      unanswered.push(`${call.gate}-${n + 1}`);
      return { ...call, id: `${call.gate}-${n + 1}` };
    });
    return { ...message, calls };
  });
}

/** Mastra leaves the reply off a call's span, and has it on the step around that. */
function mastraReply(step: SentSpan | undefined): LlmMessage | undefined {
  const { text, toolCalls } = objectAt(step?.attributes ?? {}, 'mastra.model_step.output');
  if (text === undefined && toolCalls === undefined) return undefined;
  const calls = itemsOf(toolCalls).map((call) =>
    callOf(call.toolCallId, call.toolName, call.args ?? call.input),
  );
  return { role: 'assistant', text: textIn(text), calls };
}

/** OpenInference makes a message of each item of one reply. */
function replyIn(attributes: Fields, said: LlmMessage[]): LlmReply {
  const raw = objectAt(attributes, 'output.value');
  const reason = String(attributes['gen_ai.response.finish_reasons'] ?? attributes['llm.finish_reason']);
  return {
    id: firstText(
      { ...raw, ...fieldsOf(raw.llm_output), ...attributes },
      'gen_ai.response.id',
      'id',
      'response_id',
    ),
    model: firstText(attributes, 'gen_ai.response.model', 'llm.response.model_name', 'llm.model_name'),
    text: said.map(({ text }) => text).join(''),
    thinking: said.map(({ thinking = '' }) => thinking).join(''),
    calls: said.flatMap(({ calls = [] }) => calls),
    images: said.flatMap(({ images = [] }) => images),
    providerCalls: [],
    alternatives: [],
    usage: usageIn(attributes),
    stop: /length|max_tokens/i.test(reason)
      ? 'length'
      : /content.filter|refusal|safety/i.test(reason)
        ? 'refusal'
        : 'end',
  };
}

/** In both conventions, as in ours, the prompt's count includes what was cached. */
function usageIn(attributes: Fields): Usage | undefined {
  const count = (openInference: string, ...genAi: string[]) =>
    [`llm.token_count.${openInference}`, ...genAi.map((name) => `gen_ai.usage.${name}`)]
      .map((name) => attributes[name])
      .find((value) => Number.isFinite(value));
  const prompt = count('prompt', 'input_tokens', 'prompt_tokens');
  const completion = count('completion', 'output_tokens', 'completion_tokens');
  if (prompt === undefined && completion === undefined) return undefined;
  return {
    prompt: countIn(prompt),
    completion: countIn(completion),
    cached: countIn(count('prompt_details.cache_read', 'cache_read.input_tokens', 'cache_read_input_tokens')),
    cacheWrite:
      countIn(
        count('prompt_details.cache_write', 'cache_creation.input_tokens', 'cache_creation_input_tokens'),
      ) || undefined,
  };
}
