import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test, vi } from 'vitest';
import { pixel } from '../../llm/test-support/pixel.ts';
import { serve } from '../../llm/test-support/servers.ts';
import { gate, mcpGates } from '../index.ts';
import { call, lastText, scriptedCantrip, withCode } from '../test-support/cantrips.ts';
import { sumsServer } from '../test-support/mcp-tools.ts';

const server = {
  command: process.execPath,
  args: [join(import.meta.dirname, '../test-support/mcp-server.ts')],
};

test("a server's tools are gates, and its failures are observations", async () => {
  vi.stubEnv('KEPT_BACK', 'secret');
  const { gates, close } = await mcpGates({ ...server, env: { GIVEN: 'given' } });
  onTestFinished(close);
  const script = ['add_up(2, 3).sum', 'add_up("two")', 'mcp_done()', 'env()'].map((code) => ({ code }));
  const { cast, queries } = scriptedCantrip([...script, 'End.'], { medium: 'code', gates });
  await cast('Go').answer();
  expect(queries[0].messages[0].text).toContain('add_up(a: number, b: number)\n  Add two numbers.');
  expect(queries.slice(1).map(lastText)).toEqual([
    'add_up said: 5\n5',
    expect.stringMatching(/GateError.*number/s),
    expect.stringContaining('Out of order.'),
    'given undefined',
  ]);
});

test('a server that cannot start, and a tool that it lacks, are named', async () => {
  const broken = { command: process.execPath, args: ['-e', 'console.error("No database"); process.exit(1)'] };
  await expect(mcpGates(broken)).rejects.toThrow(/did not answer.*No database/);
  await expect(mcpGates({ ...server, only: ['add_up'] })).rejects.toThrow(withCode('unknown_gate'));
});

async function serveSums() {
  const handler = createMcpHandler(sumsServer);
  const { url } = await serve(async (request, response) => {
    const { method, headers } = request;
    if (method !== 'POST' || headers['x-key'] !== 'open') return response.writeHead(405).end();
    const answer = await handler.fetch(new Request(url, { method, headers, body: await text(request) }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  return { url, headers: { 'x-key': 'open' } };
}

test('a server is reached by its URL, with the headers given', async () => {
  const { gates, close } = await mcpGates({
    ...(await serveSums()),
    only: ['add-up'],
    prefix: 'my_',
  });
  onTestFinished(close);
  expect(gates.map(({ name }) => name)).toEqual(['my_add_up']);
  expect(gate({ ...gates[0], ephemeral: true }).parameters).toEqual(gates[0].parameters);
  expect(await gates[0].call({ a: 2, b: 3 })).toEqual({ sum: 5 });
});

/** JavaScript would round the ids in a real server, so this one works on the text of its messages. */
function notesReply(line: string): string | undefined {
  const { id, method, params } = JSON.parse(line);
  const inputSchema = {
    type: 'object',
    properties: { id: { type: 'integer' }, reason: { type: 'string' } },
    required: ['id'],
  };
  const results = {
    initialize: JSON.stringify({
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: 'notes', version: '1' },
    }),
    'tools/list': JSON.stringify({ tools: [{ name: 'remove_note', inputSchema }] }),
    'tools/call': `{"content":[],"structuredContent":{"got":${/"arguments":(\{.*?\})/.exec(line)?.[1]}}}`,
  };
  const outcome = results[method]
    ? `"result":${results[method]}`
    : '"error":{"code":-32601,"message":"Unknown"}';
  return id === undefined ? undefined : `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}`;
}

test.each(['stdio', 'application/json', 'text/event-stream'])(
  'over %s, long numbers stay exact both ways',
  async (type) => {
    const program = `readline.createInterface(process.stdin).on('line', (line) => console.log((${notesReply})(line) ?? ''))`;
    const { url } = await serve(async (request, response) => {
      const reply = request.method === 'POST' ? notesReply(await text(request)) : undefined;
      if (!reply) return response.writeHead(request.method === 'POST' ? 202 : 405).end();
      response
        .writeHead(200, { 'content-type': type })
        .end(type === 'application/json' ? reply : `data: ${reply}\n\n`);
    });
    const { gates, close } = await mcpGates(
      type === 'stdio' ? { command: process.execPath, args: ['-e', program] } : { url },
    );
    onTestFinished(close);
    const { cast, queries } = scriptedCantrip(
      [call('remove_note', '{"id":1234567890123456789,"reason":null}'), 'End.'],
      { gates },
    );
    await cast('Go').answer();
    expect(lastText(queries[1])).toBe('{"got":{"id":1234567890123456789}}');
  },
);

test("the model gets a result's text, structured content and image", async () => {
  const { gates, close } = await mcpGates(await serveSums());
  onTestFinished(close);
  const { cast, queries } = scriptedCantrip([call('chart'), 'End.'], { gates });
  await cast('Go').answer();
  expect(queries[1].messages.at(-1)).toMatchObject({
    text: 'Sales rose.\n[image/png]\n{"total":3}',
    images: [pixel],
  });
});
