import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { createEvaluation } from '../../evaluation/scoring/files/edit.ts';
import { testHost, testWorkspace } from '../../main/host/test-support/test-host.ts';

test("the official client drives a workspace, from before its host is up to reading an agent's thread", async () => {
  const workspace = testWorkspace('Oracle');
  const client = new Client({ name: 'test', version: '1.0.0' });
  const args = [modulePath('cli/main'), 'mcp', '--workspace', workspace.root];
  await client.connect(new StdioClientTransport({ command: process.execPath, args }));
  onTestFinished(() => client.close());
  const call = async (name: string, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    return `${isError ? 'Error: ' : ''}${content[0].text}`;
  };
  const json = async (name: string, input = {}) => JSON.parse(await call(name, input));

  const { tools } = await client.listTools();
  expect(tools.filter(({ annotations }) => !annotations.readOnlyHint).map(({ name }) => name)).toEqual([
    'start_agent',
    'stop_agent',
    'send_message',
    'run_evaluation',
  ]);
  expect(await call('list_agents')).toMatch(/^Error: .*not running.*conclave serve/);

  const cases = [{ id: 'sum', input: { op: 'ask', text: 'What is 6 times 7?' }, target: 43 }];
  createEvaluation(workspace, 'sums', { agent: 'Oracle', scorers: [{ type: 'contains' }] }, cases);
  expect(await json('list_evaluations')).toMatchObject([{ name: 'sums', cases: 1, runs: [] }]);
  expect(await call('run_evaluation', { name: 'sums' })).toMatch(/sum +failed.*42.*Run 1 of sums/s);
  expect(await call('read_evaluation_run', { run: 1, case: 'sum' })).toMatch(/Target: 43.*calculate/s);

  await testHost(workspace);
  expect(await json('list_agents')).toMatchObject([{ name: 'Oracle', status: 'stopped' }]);
  expect(await call('start_agent', { name: 'Orcle' })).toMatch(/^Error: .*Did you mean "Oracle"/);
  expect(await json('start_agent', { name: 'Oracle' })).toMatchObject({ status: 'connected' });

  const { id } = await json('send_message', { payload: { op: 'ask', text: 'What is 6 times 7?' } });
  await expect
    .poll(() => json('read_messages', { after: id }))
    .toMatchObject([{ from: 'Oracle', payload: expect.stringContaining('42') }]);
  expect(await json('read_messages', { filter: 'op:ask' })).toMatchObject([{ id, from: 'You' }]);
  await expect.poll(() => call('read_trail')).toMatch(/LLM turn.*Sent.*onAsk/s);
  expect(await call('read_logs', { name: 'Oracle' })).toContain('Asked: What is 6 times 7?');

  const [thread] = await json('list_threads', { agent: 'Oracle' });
  const read = await json('read_thread', { id: thread.id });
  expect(read).toMatchObject({ intents: ['What is 6 times 7?'], turn_count: 2 });
  expect(JSON.stringify(read.turns[0])).toContain('calculate');
  expect(await json('stop_agent', { name: 'Oracle' })).toMatchObject({ status: 'stopped' });
});
