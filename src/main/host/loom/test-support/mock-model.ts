import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readBody } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';

export interface MockModelReply {
  text?: string;
  calls?: [gate: string, args: object][];
  /** Streams the text, and then neither ends nor closes. */
  hang?: boolean;
  refuse?: [status: number, message: string];
}

export interface MockRequest {
  url: string;
  headers: IncomingHttpHeaders;
  raw: string;
  body: any;
  closed: boolean;
}

const usage = { prompt_tokens: 1000, completion_tokens: 50, prompt_tokens_details: { cached_tokens: 800 } };

/** A scripted model behind a real OpenAI-compatible server on loopback. */
export async function startMockModel(
  script: (body: any, response: ServerResponse) => MockModelReply | undefined | Promise<MockModelReply>,
) {
  const requests: MockRequest[] = [];
  let callCount = 0;
  const server = createServer(async (incoming, response) => {
    const raw = await readBody(incoming);
    const request = {
      url: incoming.url ?? '',
      headers: incoming.headers,
      raw,
      body: raw && JSON.parse(raw),
      closed: false,
    };
    requests.push(request);
    response.once('close', () => {
      request.closed = true;
    });
    const reply = await script(request.body, response);
    // With no reply, the script has answered by itself.
    if (!reply) return;
    const json = { 'content-type': 'application/json' };
    if (reply.refuse)
      return response
        .writeHead(reply.refuse[0], json)
        .end(JSON.stringify({ error: { message: reply.refuse[1] } }));

    const calls = reply.calls?.map(([name, args], index) => {
      return {
        index,
        id: `call_${++callCount}`,
        type: 'function',
        function: { name, arguments: JSON.stringify(args) },
      };
    });
    const head = { id: `chatcmpl-${requests.length}`, model: request.body.model };
    const finish_reason = calls ? 'tool_calls' : 'stop';
    if (!request.body.stream) {
      const message = { role: 'assistant', content: reply.text ?? null, tool_calls: calls };
      const whole = JSON.stringify({ ...head, choices: [{ index: 0, message, finish_reason }], usage });
      if (incoming.headers['accept-encoding'] === 'identity') return response.writeHead(200, json).end(whole);
      return response.writeHead(200, { ...json, 'content-encoding': 'gzip' }).end(gzipSync(whole));
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (fields: object) => response.write(`data: ${JSON.stringify({ ...head, ...fields })}\n\n`);
    const delta = (delta: object, rest = {}) => send({ choices: [{ index: 0, delta, ...rest }] });
    for (const content of reply.text?.match(/.{1,8}/gs) ?? []) delta({ content });
    if (reply.hang) return;
    for (const call of calls ?? []) {
      delta({ tool_calls: [{ ...call, function: { ...call.function, arguments: '' } }] });
      delta({ tool_calls: [{ index: call.index, function: { arguments: call.function.arguments } }] });
    }
    delta({}, { finish_reason });
    if (request.body.stream_options?.include_usage) send({ choices: [], usage });
    return response.end('data: [DONE]\n\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    requests,
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}
