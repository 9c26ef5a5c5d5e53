// A scripted reply as each dialect sends it, written from the providers' SDKs and not from our readers.

/** Every builder reports 1,000 prompt tokens, 800 of them cached, and 5 of completion. */
export interface ScriptedTurn {
  text?: string;
  thinking?: string;
  /** What signs the thinking. A mock provider makes one that it can check later. */
  signature?: string;
  calls?: [id: string, name: string, args: object | string][];
  /** In the dialect's own words. */
  stop?: string;
  id?: string;
  /** The model that the reply names; `m` by default. */
  model?: string;
}

const textOf = (args: object | string) => (typeof args === 'string' ? args : JSON.stringify(args));
const halves = (text = '') => (text ? [text.slice(0, text.length / 2), text.slice(text.length / 2)] : []);

/** Arguments as an object in which each number is spelt as it was given. */
const objectOf = (args: object | string) =>
  JSON.parse(textOf(args), (_, value, context?: any) =>
    typeof value === 'number' ? (JSON as any).rawJSON(context.source) : value,
  );

export const chunk = (delta: object, finish_reason: string | null = null) => ({
  choices: [{ index: 0, delta, finish_reason }],
});

const chatUsage = {
  prompt_tokens: 1000,
  completion_tokens: 5,
  total_tokens: 1005,
  prompt_tokens_details: { cached_tokens: 800 },
};

export function openAiReply({ text, thinking, calls = [], stop = 'stop' }: ScriptedTurn): object[] {
  return [
    ...halves(thinking).map((reasoning_content) => chunk({ reasoning_content })),
    ...halves(text).map((content) => chunk({ content })),
    ...calls.flatMap(([id, name, args], index) => [
      chunk({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
      ...halves(textOf(args)).map((part) =>
        chunk({ tool_calls: [{ index, function: { arguments: part } }] }),
      ),
    ]),
    chunk({}, stop),
    { choices: [], usage: chatUsage },
  ];
}

function wholeChatReply({
  text,
  thinking,
  calls = [],
  stop,
  id = 'chatcmpl-1',
  model = 'm',
}: ScriptedTurn): object {
  const tool_calls = calls.map(([id, name, args]) => ({
    id,
    type: 'function',
    function: { name, arguments: textOf(args) },
  }));
  const message = {
    role: 'assistant',
    content: text ?? null,
    reasoning_content: thinking,
    ...(calls.length > 0 && { tool_calls }),
  };
  const choices = [{ index: 0, message, finish_reason: stop ?? (calls.length > 0 ? 'tool_calls' : 'stop') }];
  return { id, object: 'chat.completion', created: 1, model, choices, usage: chatUsage };
}

function wholeResponsesReply({
  text,
  thinking,
  signature = 'signed',
  calls = [],
  stop,
  id = 'resp_1',
  model = 'm',
}: ScriptedTurn) {
  const summary = [{ type: 'summary_text', text: thinking }];
  const content = [{ type: 'output_text', text, annotations: [] }];
  const output: any[] = [
    ...(thinking ? [{ type: 'reasoning', id: `rs_${id}`, summary, encrypted_content: signature }] : []),
    ...(text ? [{ type: 'message', id: `msg_${id}`, role: 'assistant', status: 'completed', content }] : []),
    ...calls.map(([call_id, name, args]) => ({
      type: 'function_call',
      id: `fc_${call_id}`,
      status: 'completed',
      call_id,
      name,
      arguments: textOf(args),
    })),
  ];
  const usage = {
    input_tokens: 1000,
    input_tokens_details: { cached_tokens: 800 },
    output_tokens: 5,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: 1005,
  };
  const ending = stop
    ? { status: 'incomplete', incomplete_details: { reason: stop } }
    : { status: 'completed' };
  return { id, object: 'response', created_at: 1, model, error: null, ...ending, output, usage };
}

export function responsesReply(turn: ScriptedTurn): object[] {
  const response = wholeResponsesReply(turn);
  const events = response.output.flatMap((item, output_index) => {
    const place = { output_index, item_id: item.id };
    const deltas = (type: string, text?: string, more = {}) =>
      halves(text).map((delta) => ({ type: `response.${type}.delta`, ...place, ...more, delta }));
    const empty = { message: { content: [] }, reasoning: { summary: [] }, function_call: { arguments: '' } };
    const pieces = {
      reasoning: deltas('reasoning_summary_text', turn.thinking, { summary_index: 0 }),
      function_call: deltas('function_call_arguments', item.arguments),
      message: [
        {
          type: 'response.content_part.added',
          ...place,
          content_index: 0,
          part: { ...item.content?.[0], text: '' },
        },
        ...deltas('output_text', turn.text, { content_index: 0, logprobs: [] }),
      ],
    };
    return [
      { type: 'response.output_item.added', output_index, item: { ...item, ...empty[item.type] } },
      ...pieces[item.type],
      { type: 'response.output_item.done', output_index, item },
    ];
  });
  return [
    { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } },
    ...events,
    { type: `response.${response.status}`, response },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
}

const anthropicUsage = { input_tokens: 150, cache_read_input_tokens: 800, cache_creation_input_tokens: 50 };

/** `first` has further blocks to begin with, each with its deltas. */
export function anthropicReply(
  {
    text,
    thinking,
    signature = 'signed',
    calls = [],
    stop = 'end_turn',
    id = 'msg_1',
    model = 'm',
  }: ScriptedTurn,
  first: [object, object[]][] = [],
): object[] {
  const blocks = [...first];
  if (thinking) {
    const deltas = halves(thinking).map((part) => ({ type: 'thinking_delta', thinking: part }));
    blocks.push([
      { type: 'thinking', thinking: '', signature: '' },
      [...deltas, { type: 'signature_delta', signature }],
    ]);
  }
  if (text)
    blocks.push([
      { type: 'text', text: '' },
      halves(text).map((part) => ({ type: 'text_delta', text: part })),
    ]);
  for (const [id, name, args] of calls) {
    const deltas = halves(textOf(args)).map((partial_json) => ({ type: 'input_json_delta', partial_json }));
    blocks.push([{ type: 'tool_use', id, name, input: {} }, deltas]);
  }
  const usage = { ...anthropicUsage, output_tokens: 1 };
  return [
    {
      type: 'message_start',
      message: { id, type: 'message', model, role: 'assistant', content: [], usage },
    },
    ...blocks.flatMap(([content_block, deltas], index) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason: stop }, usage: { input_tokens: 150, output_tokens: 5 } },
    { type: 'message_stop' },
  ];
}

function wholeAnthropicReply({
  text,
  thinking,
  signature = 'signed',
  calls = [],
  stop,
  id = 'msg_1',
  model = 'm',
}: ScriptedTurn) {
  const content = [
    ...(thinking ? [{ type: 'thinking', thinking, signature }] : []),
    ...(text ? [{ type: 'text', text }] : []),
    ...calls.map(([id, name, args]) => ({ type: 'tool_use', id, name, input: objectOf(args) })),
  ];
  const stop_reason = stop ?? (calls.length > 0 ? 'tool_use' : 'end_turn');
  const usage = { ...anthropicUsage, output_tokens: 5 };
  return { id, type: 'message', role: 'assistant', model, content, stop_reason, usage };
}

/** Gemini signs the first call of a turn, and gives its calls no id. */
export function geminiReply({
  text,
  thinking,
  signature = 'c2lnbmVk',
  calls = [],
  stop = 'STOP',
  id = 'r1',
  model = 'm',
}: ScriptedTurn) {
  const parts = [
    ...halves(thinking).map((part) => ({ text: part, thought: true })),
    ...halves(text).map((part) => ({ text: part })),
    ...calls.map(([, name, args], index) => ({
      functionCall: { name, args: objectOf(args) },
      ...(index === 0 && { thoughtSignature: signature }),
    })),
  ];
  const usageMetadata = {
    promptTokenCount: 1000,
    cachedContentTokenCount: 800,
    candidatesTokenCount: 3,
    thoughtsTokenCount: 2,
    totalTokenCount: 1005,
  };
  return parts.map((part, index) => {
    const last = index === parts.length - 1;
    const candidate = {
      index: 0,
      content: { role: 'model', parts: [part] },
      ...(last && { finishReason: stop }),
    };
    return { candidates: [candidate], responseId: id, modelVersion: model, ...(last && { usageMetadata }) };
  });
}

function wholeGeminiReply(turn: ScriptedTurn): object {
  const events = geminiReply(turn);
  const parts = events.flatMap(({ candidates }) => candidates[0]?.content.parts);
  const last = events.at(-1);
  return { ...last, candidates: [{ ...last?.candidates[0], content: { role: 'model', parts } }] };
}

/** The chunks with all that OpenAI itself sends around them, which some frameworks insist on. */
function fullChatReply(turn: ScriptedTurn): object[] {
  const {
    id = 'chatcmpl-1',
    model = 'm',
    calls = [],
    stop = calls.length > 0 ? 'tool_calls' : 'stop',
  } = turn;
  const chunks = [chunk({ role: 'assistant' }), ...openAiReply({ ...turn, stop })];
  return chunks.map((each) => ({ id, object: 'chat.completion.chunk', created: 1, model, ...each }));
}

/** By dialect: the events of a streamed reply, and the body of one that is not streamed. */
export const wireReplies = {
  'chat-completions': {
    events: (turn: ScriptedTurn) => (turn.model ? fullChatReply : openAiReply)(turn),
    whole: wholeChatReply,
  },
  responses: { events: responsesReply, whole: wholeResponsesReply },
  anthropic: { events: (turn: ScriptedTurn) => anthropicReply(turn), whole: wholeAnthropicReply },
  gemini: { events: geminiReply, whole: wholeGeminiReply },
};

export const eventText = (event: object): string =>
  `${'type' in event ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
