import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../llm/test-support/servers.ts';
import { gate, mcpGates } from '../index.ts';
import { lastText, scriptedCantrip, withCode } from '../test-support/cantrips.ts';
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
    '5',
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

test('a server is reached by its URL, with the headers given', async () => {
  const handler = createMcpHandler(sumsServer);
  const { url } = await serve(async (request, response) => {
    const { method, headers } = request;
    if (method !== 'POST' || headers['x-key'] !== 'open') return response.writeHead(405).end();
    const answer = await handler.fetch(new Request(url, { method, headers, body: await text(request) }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  const { gates, close } = await mcpGates({
    url,
    headers: { 'x-key': 'open' },
    only: ['add-up'],
    prefix: 'my_',
  });
  onTestFinished(close);
  expect(gates.map(({ name }) => name)).toEqual(['my_add_up']);
  expect(gate({ ...gates[0], ephemeral: true }).parameters).toEqual(gates[0].parameters);
  expect(await gates[0].call({ a: 2, b: 3 })).toEqual({ sum: 5 });
});
