// What the adapters do beyond a plain question, on the real packages: approvals, interrupts and a framework's own
// memory. Each fixture is one project with several objects, so that it is installed once.

import { join } from 'node:path';
import { expect, test } from 'vitest';
import { standInWorkspace } from './workspace.ts';

async function servingFrom(fixture: 'python' | 'node' | 'pydantic') {
  const host = await standInWorkspace();
  const { api, model, conclave, start, ask } = host;
  await conclave('import', join(import.meta.dirname, 'fixtures', fixture), '--name', 'It', '--trust');

  async function serve(entry: string) {
    await conclave('stop', 'It');
    await conclave('config', 'It', '--entry', entry);
    await start('It', 'connected');
  }
  async function answer(payload: unknown, conversation = 'talk') {
    const { answer, error } = await ask('It', payload, conversation);
    return error ? error.message : answer;
  }

  async function checkApprovals(entry: string) {
    await serve(entry);
    for (const allow of [true, false]) {
      const answering = answer('Refund A-7', `allow ${allow}`);
      const early = answering.then((said) => [{ id: said }]);
      const waiting = () => Promise.race([early, api.loom.approvals()]);
      await expect.poll(waiting).toHaveLength(1);
      const [approval] = await waiting();
      expect
        .soft(approval, entry)
        .toMatchObject({ call: { gate: 'refund', args: expect.stringContaining('A-7') } });
      await api.loom.approve({ id: approval.id, allow }).catch(() => {});
      expect.soft(await answering, entry).toMatch(allow ? /Tool: "?Refunded A-7/ : /Tool: (?!"?Refunded)/);
    }
  }

  async function checkChat(entry: string) {
    await serve(entry);
    const first = await ask('It', 'Hello', 'chat');
    expect.soft([first.error, first.streamed], entry).toEqual([undefined, first.answer]);
    const second = await ask('It', 'Again', 'chat');
    expect.soft(second.streamed, entry).toMatch(/^\[stand-in[^[]*Question 2: Again$/);
    expect.soft(await answer('Please fail with 400'), entry).toContain('The stand-in was asked to fail.');
  }

  async function checkGraphs(file: string, factory: string) {
    await serve(`${file}:asking`);
    const said = [await answer('Go'), await answer('yes'), await answer('Go'), await answer('no')];
    expect
      .soft(said)
      .toEqual(['Are you sure?', 'You said yes, after 1', 'Are you sure?', 'You said no, after 3']);
    await serve(`${file}:failing`);
    expect
      .soft([await answer('Go'), await answer('fail'), await answer('Go')])
      .toEqual(['Are you sure?', expect.stringContaining('It broke'), 'Are you sure?']);
    await serve(`${file}:saving`);
    const counts = [await answer('a'), await answer('b'), await answer('c', 'other')];
    expect.soft(counts).toEqual(['1 so far', '3 so far', '1 so far']);
    await serve(`${file}:${factory}`);
    expect.soft(await answer('tea')).toEqual({ topic: 'tea', title: 'On tea' });
    expect.soft(await answer({ topic: 'jam' })).toEqual({ topic: 'jam', title: 'On jam' });
    expect(model.rejected).toEqual([]);
  }

  return { ...host, serve, answer, checkApprovals, checkChat, checkGraphs };
}

test('Python', async () => {
  const { api, serve, answer, checkApprovals, checkChat, checkGraphs } = await servingFrom('python');
  await api.app.setLimits({ lineBytes: 256 * 1024 });
  await checkApprovals('refunds.py:clerk');
  await checkChat('poet.py:poet');
  // Three of these pass the limit on a history's size, so the message with the system prompt is forgotten.
  for (let count = 0; count < 3; count++)
    expect.soft(await answer('long '.repeat(30_000), 'chat')).toContain('[stand-in');
  expect.soft(await answer('And now?', 'chat')).toContain('Prompt: You answer in rhyme. | Question 3:');
  await checkGraphs('graphs.py', 'make_graph');
  for (const [question, reply] of [
    ['Go', 'Are you sure?'],
    ['yes', 'You said yes, after 1'],
  ]) {
    await serve('graphs.py:lasting');
    expect.soft(await answer(question)).toBe(reply);
  }
});

test('a Pydantic model is the schema of an answer', async () => {
  const { start, answer } = await servingFrom('pydantic');
  await start('It', 'connected');
  expect(await answer({ start: '2026-02-20' })).toEqual([{ on: '2026-03-06' }]);
  expect(await answer({ days: 'few' })).toMatch(
    /answers: start: Field required; days: Input should be a valid integer/,
  );
});

test('Node', async () => {
  const { serve, answer, checkApprovals, checkChat, checkGraphs } = await servingFrom('node');
  for (const entry of ['openai-agents.ts:clerk', 'ai-sdk.ts:clerk', 'mastra.ts:mastra.clerk'])
    await checkApprovals(entry);
  for (const entry of ['ai-sdk.ts:poet', 'mastra.ts:mastra.poet', 'graphs.ts:poet']) await checkChat(entry);
  await serve('ai-sdk.ts:judge');
  expect.soft(await answer('Is it fair?')).toEqual({ fair: true });
  await checkGraphs('graphs.ts', 'makeGraph');
});

test('spans in Node', async () => {
  const { api, conclave, serve, answer, model } = await servingFrom('node');
  await conclave('config', 'It', '--entry', 'graphs.ts:poet');
  await conclave('spans', 'on', 'It');
  const threads = async () => (await api.loom.find({})).rows.map(({ thread }) => thread);
  const spoke = async () =>
    (await api.spans.turns({ id: (await threads())[0].id })).map(({ speaker, node }) => speaker ?? node);
  for (const [entry, speakers] of [
    ['graphs.ts:poet', ['only']],
    ['openai-agents.ts:reception', ['Reception', 'Guide']],
  ] as const) {
    await serve(entry);
    await answer('Hello', entry);
    await expect.poll(spoke, { timeout: 30_000 }).toEqual(speakers);
  }
  expect((await threads()).map(({ turns }) => turns)).toEqual([2, 1]);
  expect(model.requests).toHaveLength(3);
});
