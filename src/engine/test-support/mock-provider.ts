import type { ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { serve } from './servers.ts';

/** The events of a stream, or a function that writes the response itself. */
export type MockReply = object[] | ((response: ServerResponse) => unknown);

export function stream(response: ServerResponse, events: object[]): ServerResponse {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  for (const event of events)
    response.write(`${'type' in event ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
  return response;
}

export const refuse =
  (status: number, body: object, headers = {}): MockReply =>
  (response) =>
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

/** A provider of either protocol. Like the real ones, it refuses a call without its result, and the reverse. */
export async function mockProvider(replies: MockReply[] | ((body: any) => MockReply)) {
  const requests: { body: any; headers: any }[] = [];
  const rejected: any[] = [];
  const { url } = await serve(async (request, response) => {
    const body = await json(request);
    const index = requests.push({ body, headers: request.headers }) - 1;
    if (!isPaired(body)) rejected.push(body);
    const given = typeof replies === 'function' ? replies(body) : replies[index];
    const reply =
      isPaired(body) && given ? given : refuse(400, { error: { message: 'Unpaired, or unexpected.' } });
    if (typeof reply === 'function') reply(response);
    else stream(response, reply).end();
  });
  return { baseUrl: url, requests, rejected };
}

function isPaired({ messages }: any): boolean {
  let waiting: string[] = [];
  for (const { role, content, tool_calls, tool_call_id } of messages) {
    const blocks = Array.isArray(content) ? content : [];
    const results = role === 'tool' ? [tool_call_id] : blocks.flatMap((block) => block.tool_use_id ?? []);
    if (blocks.slice(0, results.length).some((block) => block.type !== 'tool_result')) return false;
    if (results.some((id) => waiting.shift() !== id)) return false;
    if (role === 'tool') continue;
    if (waiting.length > 0) return false;
    waiting = (tool_calls ?? blocks.filter(({ type }) => type === 'tool_use')).map(({ id }) => id);
  }
  return waiting.length === 0;
}

export const chunk = (delta: object, finish_reason: string | null = null) => ({
  choices: [{ index: 0, delta, finish_reason }],
});

type Said = { text?: string; calls?: [id: string, name: string, args: object | string][]; stop?: string };

const textOf = (args: object | string) => (typeof args === 'string' ? args : JSON.stringify(args));
const halves = (text: string) => [text.slice(0, text.length / 2), text.slice(text.length / 2)];

/** Both builders report 1,000 prompt tokens, 800 of them cached, and 5 of completion. */
export function openAiReply({ text, calls = [], stop = 'stop' }: Said): object[] {
  return [
    ...(text ? halves(text).map((content) => chunk({ content })) : []),
    ...calls.flatMap(([id, name, args], index) => [
      chunk({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
      ...halves(textOf(args)).map((part) =>
        chunk({ tool_calls: [{ index, function: { arguments: part } }] }),
      ),
    ]),
    chunk({}, stop),
    {
      choices: [],
      usage: { prompt_tokens: 1000, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 800 } },
    },
  ];
}

export function anthropicReply(
  { text, calls = [], stop = 'end_turn' }: Said,
  first: [object, object[]][] = [],
): object[] {
  const blocks = [...first];
  if (text)
    blocks.push([
      { type: 'text', text: '' },
      halves(text).map((part) => ({ type: 'text_delta', text: part })),
    ]);
  for (const [id, name, args] of calls) {
    const deltas = halves(textOf(args)).map((partial_json) => ({ type: 'input_json_delta', partial_json }));
    blocks.push([{ type: 'tool_use', id, name, input: {} }, deltas]);
  }
  const usage = {
    input_tokens: 150,
    cache_read_input_tokens: 800,
    cache_creation_input_tokens: 50,
    output_tokens: 1,
  };
  return [
    { type: 'message_start', message: { role: 'assistant', content: [], usage } },
    ...blocks.flatMap(([content_block, deltas], index) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason: stop }, usage: { input_tokens: 150, output_tokens: 5 } },
    { type: 'message_stop' },
  ];
}

export const protocols = [
  ['custom', openAiReply],
  ['anthropic', anthropicReply],
] as const;
