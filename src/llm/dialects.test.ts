import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  dialectAt,
  dialects,
  estimateUsage,
  messageOf,
  objectIn,
  readError,
  readReply,
  replyReader,
} from './index.ts';
import { chunk, eventText, wireReplies } from './test-support/replies.ts';
import { dialectRules } from './test-support/rules.ts';

const { responses, anthropic, gemini, 'chat-completions': chat } = dialects;
const all = Object.values(dialects);
const streamed = (dialect, events) => readReply(dialect, events.map(eventText).join(''));
const wire = (body) => JSON.parse(JSON.stringify(body));
const bigId = '{"id":1234567890123456789,"price":10.0}';
const image = 'data:image/png;base64,iVBORw0KGgo=';
const turn = {
  text: 'Looking.',
  thinking: 'Let me see.',
  calls: [
    ['a', 'find', bigId],
    ['b', 'find', '{}'],
  ],
};

const request = {
  model: 'm',
  system: 'Be brief.',
  tools: [{ name: 'find', description: 'Finds.', parameters: { type: 'object' } }],
  toolChoice: 'required',
  maxTokens: 50,
  temperature: 0,
  messages: [{ role: 'user', text: 'Find it.', images: [image] }],
};

describe.each(all)('$name', (dialect) => {
  const { events, whole } = wireReplies[dialect.name];
  const expected = {
    text: 'Looking.',
    thinking: 'Let me see.',
    calls: [
      { gate: 'find', args: bigId },
      { gate: 'find', args: '{}' },
    ],
    usage: { prompt: 1000, cached: 800, completion: 5 },
    stop: 'end',
    error: undefined,
  };

  test('reads a whole reply, with its numbers exact', () => {
    expect(readReply(dialect, JSON.stringify(whole(turn)))).toMatchObject(expected);
  });

  test('reads a stream that is cut anywhere, and reports each piece', () => {
    const heard = { text: '', thinking: '', args: '' };
    const reader = replyReader(dialect, (kind, text) => (heard[kind] += text));
    for (const piece of events(turn)
      .map(eventText)
      .join('')
      .match(/[\s\S]{1,7}/g))
      reader.push(piece);
    expect(reader.end()).toMatchObject(expected);
    expect(heard).toEqual({ text: 'Looking.', thinking: 'Let me see.', args: `${bigId}{}` });
  });

  test('a stream that ends early keeps its text and has no stop', () => {
    const early = events({ text: 'Looking.' }).slice(
      0,
      { gemini: 1, 'chat-completions': 1, anthropic: 3 }[dialect.name] ?? 4,
    );
    expect(streamed(dialect, early)).toMatchObject({ text: 'Look' });
    expect(streamed(dialect, early).stop).toBeUndefined();
  });

  test.each(all)('a conversation that it recorded can be sent to $name', (other) => {
    const reply = messageOf(streamed(dialect, events(turn)));
    const results = reply.calls.map(({ id }, index) => ({
      role: 'tool',
      callId: id,
      text: `Found ${index}`,
      images: index ? undefined : [image],
    }));
    const messages = [
      ...request.messages,
      reply,
      ...results,
      { role: 'assistant', text: 'Done.' },
      { role: 'user', text: 'Thanks.' },
    ];
    const path = dialect.pathOf(request);
    const recorded = dialect.readRequest(
      objectIn(JSON.stringify(dialect.writeRequest({ ...request, messages }))),
      path,
    );
    const body = other.writeRequest(recorded);
    expect(dialectRules[other.name].map((rule) => rule(wire(body), {})).filter(Boolean)).toEqual([]);

    const again = other.readRequest(objectIn(JSON.stringify(body)), other.pathOf(request));
    const of = (role) => again.messages.filter((message) => message.role === role);
    expect(again).toMatchObject({ ...request, messages: expect.any(Array) });
    expect(of('assistant')).toMatchObject([{ text: 'Looking.', calls: expected.calls }, { text: 'Done.' }]);
    expect(of('tool').map(({ callId, text }) => [callId, text])).toEqual(
      of('assistant')[0].calls.map(({ id }, index) => [id, `Found ${index}`]),
    );
    expect(again.messages.flatMap(({ images = [] }) => images)).toEqual([image, image]);
    expect(of('assistant')[0].thinking).toBe(other === dialect ? 'Let me see.' : undefined);
  });

  test('no body makes it throw', async () => {
    const names =
      `messages input contents tools content parts role type choices delta message tool_calls function output
      response item candidates functionCall functionResponse usage error index content_block system partialArgs`.split(
        /\s+/,
      );
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 5 },
        fc.constantFrom(null, 1, true, '', 'assistant', 'message', 'content_block_delta', 'tool_result'),
        fc.array(tie('value'), { maxLength: 2 }),
        fc.dictionary(fc.constantFrom(...names), tie('value'), { maxKeys: 8 }),
      ),
    }));
    const property = fc.property(fc.dictionary(fc.constantFrom(...names), value), (body) => {
      expect(dialect.readRequest(body).messages).toBeInstanceOf(Array);
      expect(readReply(dialect, JSON.stringify([body, body])).text).toBeTypeOf('string');
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

describe('Chat Completions', () => {
  test('keeps several choices apart, and reports the first', () => {
    const piece = (index, content, finish_reason) => ({
      choices: [{ index, delta: { content }, finish_reason }],
    });
    const reply = streamed(chat, [
      piece(1, 'Tw'),
      piece(0, 'On'),
      piece(0, 'e', 'stop'),
      piece(1, 'o', 'length'),
    ]);
    expect(reply).toMatchObject({
      text: 'One',
      stop: 'end',
      alternatives: [{ text: 'Two', stop: 'length' }],
    });
  });

  test('two calls of one tool with one index and no id come apart', () => {
    const piece = (name, args) => chunk({ tool_calls: [{ index: 0, function: { name, arguments: args } }] });
    const { calls } = streamed(chat, [piece('f', '{"n":1}'), piece('f', ''), piece(undefined, '{"n":2}')]);
    expect(calls.map(({ args }) => args)).toEqual(['{"n":1}', '{"n":2}']);
  });

  test("joins Mistral's lists of parts", () => {
    const thinking = { type: 'thinking', thinking: [{ type: 'text', text: 'Hm.' }] };
    const events = [
      chunk({ content: [thinking, { type: 'text', text: 'It is ' }] }),
      chunk({ content: '42.' }, 'stop'),
    ];
    expect(streamed(chat, events)).toMatchObject({ text: 'It is 42.', thinking: 'Hm.' });
  });

  test('a large image is estimated by the image, not by its bytes', () => {
    const content = [
      { type: 'text', text: 'What is this?' },
      { type: 'image_url', image_url: { url: image + 'A'.repeat(800_000) } },
    ];
    const { prompt } = estimateUsage(chat.readRequest({ messages: [{ role: 'user', content }] }), {
      text: 'A cat.',
    });
    expect(prompt).toBe(93);
  });
});

describe('Responses', () => {
  const body = {
    model: 'm',
    instructions: 'Be brief.',
    previous_response_id: 'resp_0',
    reasoning: { effort: 'low', summary: 'auto' },
    tool_choice: { type: 'custom', name: 'sql' },
    tools: [{ type: 'web_search' }, { type: 'custom', name: 'sql', description: 'Runs SQL.' }],
    input: [
      {
        role: 'user',
        content: [
          { type: 'input_text', text: 'Count.' },
          { type: 'input_file', file_id: 'f' },
        ],
      },
      { type: 'web_search_call', id: 'ws', status: 'completed', action: { query: 'rows' } },
      { type: 'custom_tool_call', call_id: 'a', name: 'sql', input: 'SELECT 1' },
      { type: 'computer_call', call_id: 'b', action: { type: 'screenshot' } },
      { type: 'custom_tool_call_output', call_id: 'a', output: '1' },
      {
        type: 'computer_call_output',
        call_id: 'b',
        output: { type: 'computer_screenshot', image_url: image },
      },
    ],
  };

  test('reads custom and built-in tools, their calls and their results', () => {
    expect(responses.readRequest(body)).toMatchObject({
      previousResponseId: 'resp_0',
      tools: [
        { name: 'web_search', kind: 'built-in' },
        { name: 'sql', kind: 'custom' },
      ],
      messages: [
        { item: 0, role: 'user', text: 'Count.\n[input_file]' },
        {
          item: 1,
          calls: [
            { id: 'a', gate: 'sql', args: 'SELECT 1', kind: 'custom' },
            { id: 'b', gate: 'computer' },
          ],
          providerCalls: [{ gate: 'web_search', args: '{"query":"rows"}' }],
        },
        { item: 4, role: 'tool', callId: 'a', text: '1' },
        { item: 5, role: 'tool', callId: 'b', images: [image] },
      ],
    });
  });

  test('writes back what it read', () => {
    expect(wire(responses.writeRequest(responses.readRequest(body)))).toEqual(body);
  });

  test("another dialect gets the custom tool as a function, and none of this one's fields", () => {
    const written = wire(anthropic.writeRequest(responses.readRequest(body)));
    expect(Object.keys(written).sort()).toEqual([
      'max_tokens',
      'messages',
      'model',
      'system',
      'tool_choice',
      'tools',
    ]);
    expect(written.tools).toMatchObject([{ name: 'sql', input_schema: { required: ['input'] } }]);
    expect(written.messages[1].content[0].input).toEqual({ input: 'SELECT 1' });
  });
});

test("Anthropic's own tools are kept with their results", () => {
  const content = [
    { type: 'server_tool_use', id: 's', name: 'web_search', input: { query: 'rows' } },
    { type: 'web_search_tool_result', tool_use_id: 's', content: [{ title: 'Rows' }] },
  ];
  expect(readReply(anthropic, JSON.stringify({ content, stop_reason: 'pause_turn' }))).toMatchObject({
    calls: [],
    providerCalls: [{ gate: 'web_search', result: '[{"title":"Rows"}]' }],
    stop: 'paused',
    native: { items: content },
  });
});

describe('Gemini', () => {
  const event = (parts, finishReason) => ({ candidates: [{ content: { parts }, finishReason }] });

  test('reads snake_case, and the model from the path', () => {
    const body = {
      system_instruction: { parts: { text: 'Be brief.' } },
      contents: { parts: [{ inline_data: { mime_type: 'image/png', data: 'a-b_' } }] },
      tools: [{ function_declarations: [{ name: 'f', parameters: { type: 'OBJECT' } }], google_search: {} }],
    };
    expect(
      gemini.readRequest(body, '/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse'),
    ).toMatchObject({
      model: 'gemini-3-pro',
      stream: true,
      system: 'Be brief.',
      messages: [{ role: 'user', images: ['data:image/png;base64,a+b/'] }],
      tools: [
        { name: 'f', parameters: { type: 'object' } },
        { name: 'googleSearch', kind: 'built-in' },
      ],
    });
  });

  test('reads a stream that is one JSON list, with arguments that come a value at a time', () => {
    const partial = (jsonPath, value) =>
      event([{ functionCall: { partialArgs: [{ jsonPath, ...value }], willContinue: true } }]);
    const events = [
      event([{ functionCall: { name: 'go', willContinue: true } }]),
      partial('$.stops[0].city', { stringValue: 'Os' }),
      partial('$.stops[0].city', { stringValue: 'lo' }),
      partial('$.days', { numberValue: 2 }),
      event([{ functionCall: {} }], 'STOP'),
    ];
    expect(readReply(gemini, JSON.stringify(events)).calls).toEqual([
      { id: 'go-1', gate: 'go', args: '{"stops":[{"city":"Oslo"}],"days":2}' },
    ]);
  });

  test.each([
    [{ promptFeedback: { blockReason: 'SAFETY' } }, { stop: 'refusal' }],
    [event([], 'RECITATION'), { stop: 'refusal' }],
    [event([], 'MALFORMED_FUNCTION_CALL'), { stop: undefined, error: { kind: 'MALFORMED_FUNCTION_CALL' } }],
  ])('ending %# is not taken for an answer', (body, expected) => {
    expect(readReply(gemini, JSON.stringify(body))).toMatchObject(expected);
  });
});

test.each([
  [{ error: 'Busy' }, { message: 'Busy' }],
  [{ type: 'error', error: { type: 'overloaded_error', message: 'Busy' } }, { kind: 'overloaded_error' }],
  [{ type: 'error', code: 'server_error', message: 'Busy' }, { message: 'Busy' }],
  [
    { type: 'response.failed', response: { error: { code: 'server_error', message: 'Busy' } } },
    { message: 'Busy' },
  ],
  [
    [{ error: { code: 429, message: 'Busy', details: [{}, { retryDelay: '38s' }] } }],
    { status: 429, retryAfterMs: 38_000 },
  ],
])('reads the error in %j', (body, error) => {
  expect(readError(body)).toMatchObject(error);
});

test.each([
  ['/openai/deployments/d/chat/completions?api-version=1', 'chat-completions'],
  ['/v1/responses', 'responses'],
  ['/v1/messages?beta=true', 'anthropic'],
  ['/v1beta/models/m:generateContent', 'gemini'],
  ['/v1/messages/count_tokens', undefined],
  ['/v1/threads/t/messages', undefined],
])('%s speaks %s', (path, name) => {
  expect(dialectAt(path)?.name).toBe(name);
});

test('a reply is read up to its limit, and then fails with what had come', () => {
  const reader = replyReader(dialects['chat-completions']);
  reader.push('data: {"choices":[{"delta":{"content":"So far"}}]}\n\n');
  reader.push(' '.repeat(128 * 1024 * 1024));
  expect(reader.end()).toMatchObject({
    text: 'So far',
    error: { message: expect.stringContaining('128 MB') },
  });
});
