import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

/** Answers every chat completion with `content`, streamed when that is asked for. */
export async function mockOpenAi(content: string) {
  const server = createServer(async (request, response) => {
    const { stream } = (request.method === 'POST' ? await json(request) : {}) as { stream?: boolean };
    const message = { role: 'assistant', content };
    const completion = {
      id: 'mock',
      created: 0,
      model: 'mock',
      choices: [{ index: 0, finish_reason: 'stop', [stream ? 'delta' : 'message']: message }],
    };
    const body = JSON.stringify(request.method === 'POST' ? completion : { object: 'list', data: [] });
    response.setHeader('content-type', stream ? 'text/event-stream' : 'application/json');
    response.end(stream ? `data: ${body}\n\ndata: [DONE]\n\n` : body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return {
    env: { OPENAI_API_KEY: 'made-up', OPENAI_BASE_URL: url, OPENAI_API_BASE: url, NO_PROXY: '127.0.0.1' },
    [Symbol.asyncDispose]: () => server[Symbol.asyncDispose](),
  };
}
