import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { chatSpan, otlp, span } from '../../../gateway/test-support/spans.ts';
import { post } from '../../../gateway/test-support/test-gateway.ts';
import { mockProvider } from '../../../llm/test-support/mock-provider.ts';
import { turnsOf } from '../../../model/loom/turns.ts';
import { spanAddressFile } from '../../../workspace/span-address.ts';
import { prepareWorkspace } from '../../../workspace/workspace.ts';
import { testHost, testWorkspace } from '../test-support/test-host.ts';

test('a program from outside sends spans with the token, to an address that outlives the host', async () => {
  const first = await testHost();
  expect(await first.api.spans.address()).toBeNull();
  const [address, again] = await Promise.all([first.api.spans.open({}), first.api.spans.open({})]);
  expect(again).toEqual(address);
  await first.close();

  const { url, token } = address;
  const { api } = await testHost(first.workspace);
  const yesterday = { startTimeUnixNano: `${Date.now() - 2 * 86_400_000}000000`, endTimeUnixNano: '1000000' };
  const body = otlp([
    chatSpan(1, 'Which shelf?', 'Shelf 12', {}, { parent: 3 }),
    chatSpan(2, 'Which floor?', 'The third', {}, yesterday),
    span(3, { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': 'Clerk' }),
  ]);
  expect((await post(url, body)).status).toBe(401);
  expect((await post(url, body, { authorization: `Bearer ${token}` })).status).toBe(200);
  expect((await post(url.replace('/v1', `/${token}/v1`), body)).status).toBe(200);

  await expect.poll(async () => (await api.loom.find({ agent: 'desk' })).total).toBe(2);
  const [found] = (await api.loom.find({ text: 'shelf' })).rows;
  expect(await api.spans.turns({ id: found?.thread.id ?? '' })).toMatchObject([
    { speaker: 'Clerk', line: 'Shelf 12' },
  ]);
  expect(await api.spans.graph({ agent: 'desk' })).toMatchObject({
    source: 'spans',
    parts: [{ name: 'Clerk', runs: 1 }],
  });
  await expect.poll(async () => (await api.budget.status()).workspace.spent.calls).toBe(1);

  await api.spans.open({ newToken: true });
  expect((await post(url, body, { authorization: `Bearer ${token}` })).status).toBe(401);
  await api.spans.close();
  await expect(post(url, body)).rejects.toThrow();
});

test('a turn from outside is asked again only where its span, or the user, says', async () => {
  const { api } = await testHost();
  const model = await mockProvider(({ messages }: any) => ({ text: `Told: ${messages[0].content}` }));
  await api.loom.providers.save({
    name: 'local',
    settings: { preset: 'custom', baseUrl: model.baseUrl, model: 'small' },
  });
  const { url, token } = await api.spans.open({});
  const server = { 'server.address': '127.0.0.1', 'server.port': Number(new URL(model.baseUrl).port) };
  const sent = [
    chatSpan(1, 'One?', 'First', server),
    chatSpan(2, 'Two?', 'Second'),
    span(3, { 'gen_ai.operation.name': 'chat' }),
  ];
  await post(url, otlp(sent), { authorization: `Bearer ${token}` });
  const turns = async () => turnsOf(await api.loom.store.list({}));
  await expect.poll(turns).toHaveLength(3);
  const [placed, unplaced, empty] = (await turns()).map(({ id }) => ({ from: id }));

  await expect(api.loom.fork({ ...unplaced, system: 'B' })).rejects.toThrow(
    'does not say where its call went',
  );
  await expect(api.loom.fork({ ...empty, model: { provider: 'local' } })).rejects.toThrow(
    'left out its messages',
  );
  await api.loom.fork({ ...placed, system: 'A' });
  await api.loom.fork({ ...unplaced, system: 'B', model: { provider: 'local' } });
  const answers = async () => (await turns()).slice(3).map(({ utterance }) => utterance.reply.text);
  await expect.poll(async () => (await answers()).sort()).toEqual(['Told: A', 'Told: B']);
});

test('a saved port that is taken leaves the host running, and says so', async () => {
  const workspace = testWorkspace();
  prepareWorkspace(workspace);
  const file = spanAddressFile(workspace);
  cpSync(new URL('./fixtures/v1/spans.json', import.meta.url), file.path);
  const other = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void other.close());
  await once(other, 'listening');
  file.update((saved: any) => ({ ...saved, port: (other.address() as any).port }));

  const { api } = await testHost(workspace);
  expect(await api.spans.address()).toMatchObject({ problem: { code: 'port_in_use' } });
  expect(await api.spans.open({ port: 0 })).toMatchObject({ token: 'a-made-up-token-for-tests' });
  expect((await api.spans.address())?.problem).toBeUndefined();
});
