// What each provider refuses, from its documents and its SDK. A rule returns the provider's complaint, if any.

import { createHash } from 'node:crypto';
import type { DialectName } from '../types.ts';
import { chunk, openAiReply, type ScriptedTurn } from './replies.ts';

type Rule = (body: any, headers: any) => string | undefined | false;

const listed = (content: unknown): any[] => (Array.isArray(content) ? content : []);

/** Every call has one result, straight after it. Anthropic wants the results first in their message. */
const pairedMessages: Rule = ({ messages }) => {
  const complaint = 'A tool call must be followed by its result.';
  let waiting: string[] = [];
  for (const { role, content, tool_calls, tool_call_id } of messages) {
    const blocks = listed(content);
    const results =
      role === 'tool'
        ? [tool_call_id]
        : blocks.filter(({ type }) => type === 'tool_result').map((block) => block.tool_use_id);
    if (role !== 'tool' && blocks.slice(0, results.length).some(({ type }) => type !== 'tool_result'))
      return complaint;
    if (results.some((id) => waiting.shift() !== id)) return complaint;
    if (role === 'tool') continue;
    if (waiting.length > 0) return complaint;
    waiting = (tool_calls ?? blocks.filter(({ type }) => type === 'tool_use')).map(({ id }) => id);
  }
  return waiting.length > 0 && complaint;
};

const textOnlyResults: Rule = ({ messages }) =>
  messages.some(
    ({ role, content }) => role === 'tool' && listed(content).some(({ type }) => type !== 'text'),
  ) && "Image URLs are only allowed for messages with role 'user'.";

const responsesFields =
  `model input instructions tools tool_choice temperature top_p max_output_tokens reasoning text
  stream stream_options store include metadata previous_response_id conversation parallel_tool_calls truncation user
  prompt prompt_cache_key service_tier background max_tool_calls top_logprobs safety_identifier`.split(/\s+/);

const validResponsesRequest: Rule = (body) => {
  const stray = Object.keys(body).find((name) => !responsesFields.includes(name));
  if (stray) return `Unknown parameter: '${stray}'.`;
  if (listed(body.tools).some(({ type, name }) => type === 'function' && !name))
    return "Missing required parameter: 'tools[0].name'.";
  const items = listed(body.input);
  const ids = (type: RegExp) => items.filter((item) => type.test(item.type)).map(({ call_id }) => call_id);
  const [calls, results] = [
    ids(/^(function|custom_tool)_call$/),
    ids(/^(function|custom_tool)_call_output$/),
  ];
  if (calls.some((id) => !results.includes(id))) return 'No tool output found for function call.';
  if (!body.previous_response_id && !body.conversation && results.some((id) => !calls.includes(id)))
    return 'No tool call found for function call output.';
  const lost =
    body.store === false && items.find((item) => item.type === 'reasoning' && !item.encrypted_content);
  return (
    lost && `Item with id '${lost.id}' not found. Items are not persisted when \`store\` is set to false.`
  );
};

const validAnthropicRequest: Rule = ({ max_tokens, messages, thinking, tool_choice }) => {
  const blocks = messages.flatMap(({ content }) => listed(content));
  const ids = blocks.filter(({ type }) => type === 'tool_use').map(({ id }) => id);
  if (!max_tokens) return 'max_tokens: Field required';
  if (messages.some(({ content }) => content.length === 0)) return 'all messages must have non-empty content';
  if (blocks.some(({ type, text }) => type === 'text' && !text.trim()))
    return 'text content blocks must be non-empty';
  if (new Set(ids).size < ids.length || ids.some((id) => !/^[\w-]+$/.test(id)))
    return '`tool_use` ids must be unique';
  return (
    thinking &&
    thinking.type !== 'disabled' &&
    tool_choice?.type === 'any' &&
    'Thinking may not be enabled when tool_choice forces tool use.'
  );
};

const MISSING_SIGNATURE = 'Function call is missing a thought_signature in functionCall parts.';

const validGeminiRequest: Rule = ({ contents }) => {
  const names = (content: any, field: string) =>
    listed(content?.parts).flatMap((part) => part[field]?.name ?? []);
  for (const [index, content] of listed(contents).entries()) {
    if (names(content, 'functionCall').join() !== names(contents[index + 1], 'functionResponse').join())
      return 'The number of function response parts must equal the number of function call parts.';
    const first = listed(content.parts).find((part) => part.functionCall);
    if (first && !first.thoughtSignature) return MISSING_SIGNATURE;
  }
};

/** What every server of a dialect refuses. */
export const dialectRules: Record<DialectName, Rule[]> = {
  'chat-completions': [pairedMessages, textOnlyResults],
  responses: [validResponsesRequest],
  anthropic: [pairedMessages, validAnthropicRequest],
  gemini: [validGeminiRequest],
};

/** One provider's further rules, and its own way of sending a reply. */
export interface Vendor {
  dialects: DialectName[];
  rule?: Rule;
  sign?(body: any): string;
  events?(turn: ScriptedTurn): object[];
}

const digest = (...parts: unknown[]) => createHash('sha256').update(JSON.stringify(parts)).digest('base64');
const replies = (messages: any[] = []) => messages.filter(({ role }) => role === 'assistant');

export const vendors = {
  /** Its reasoning models take function tools on Responses alone. */
  openai: {
    dialects: ['responses', 'chat-completions'],
    rule: ({ messages, tools, reasoning_effort }) =>
      messages &&
      tools &&
      reasoning_effort !== 'none' &&
      "Function tools with reasoning_effort are not supported in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
  },
  azure: {
    dialects: ['responses', 'chat-completions'],
    rule: (_, headers) => !headers['api-key'] && 'Access denied due to a missing subscription key.',
  },
  /** A local server, or a company's own proxy. */
  chatOnly: { dialects: ['chat-completions'] },
  /** A thinking block is bound to the system prompt, the tools and the messages before it. */
  claude: {
    dialects: ['anthropic'],
    sign: ({ system, tools, messages }) => digest(system, tools, messages),
    rule: ({ system, tools, messages }) =>
      messages.some(({ content }, index) =>
        listed(content).some(
          ({ signature }) => signature && signature !== digest(system, tools, messages.slice(0, index)),
        ),
      ) && 'Invalid `signature` in `thinking` block. The block is bound to a different conversation.',
  },
  /** Gemini behind Chat Completions: it signs a turn's first call, and counts thinking in the total alone. */
  gemini: {
    dialects: ['chat-completions', 'gemini'],
    rule: ({ messages }) =>
      replies(messages).some(
        ({ tool_calls }) => tool_calls && !tool_calls[0].extra_content?.google.thought_signature,
      ) && MISSING_SIGNATURE,
    events: ({ text, calls = [] }) => [
      chunk({
        content: text,
        tool_calls: calls.map(([id, name, args], index) => ({
          id,
          function: { name, arguments: JSON.stringify(args) },
          ...(index === 0 && { extra_content: { google: { thought_signature: 'signed' } } }),
        })),
      }),
      { ...chunk({}, 'stop'), usage: { prompt_tokens: 20, completion_tokens: 4, total_tokens: 2368 } },
    ],
  },
  deepseek: {
    dialects: ['chat-completions'],
    rule: ({ messages }) =>
      replies(messages).some((message) => message.tool_calls && !message.reasoning_content) &&
      'The `reasoning_content` in the thinking mode must be passed back to the API.',
  },
  /** It streams a block of reasoning in pieces, and checks the signature against the block's whole text. */
  openrouter: {
    dialects: ['chat-completions'],
    rule: ({ messages }) =>
      replies(messages).some((message) =>
        listed(message.reasoning_details).some(({ text, signature }) => signature !== digest(text)),
      ) && 'Invalid `signature` in `thinking` block.',
    events({ thinking = '', ...turn }) {
      const pieces = [
        { text: thinking.slice(0, 2) },
        { text: thinking.slice(2) },
        { signature: digest(thinking) },
      ];
      const details = pieces.map((piece) => ({
        type: 'reasoning.text',
        format: 'anthropic-claude-v1',
        index: 0,
        ...piece,
      }));
      const thoughts = details.map((detail: any) =>
        chunk({ reasoning: detail.text, reasoning_details: [detail] }),
      );
      return [...(thinking ? thoughts : []), ...openAiReply(turn)];
    },
  },
} satisfies Record<string, Vendor>;
