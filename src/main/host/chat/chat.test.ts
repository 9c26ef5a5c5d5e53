import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { printTrail } from '../../../model/debugger/trail.ts';
import { summarizeRequest, titleOf } from '../../../model/requests/request.ts';
import { parseAddress } from '../../../relay/address.ts';
import { firstOf, loomHost, mockModel } from '../loom/test-support/loom-host.ts';
import { testHost, testWorkspace } from '../test-support/test-host.ts';

const ended = ({ chat }, { request }) =>
  firstOf<any>(chat.follow({ request }), ({ status }) => status !== 'running');

test("a ticket's cost covers both languages and no other ticket, and its conversation outlasts the host", async () => {
  const workspace = testWorkspace('Desk', 'Triage', 'Billing');
  const { api, agents, loom, useModel, threads, close } = await loomHost(workspace);
  const model = await mockModel(({ messages }) => {
    const [system, last] = [messages[0].content, messages.at(-1)];
    if (system.startsWith('You sort')) return { text: 'Billing.' };
    if (last.content.includes('Hang')) return { text: 'One moment', hang: true };
    if (system.includes('billing team of')) return { text: 'It was paid once.' };
    return last.role === 'tool'
      ? { text: last.content }
      : { calls: [['ask_billing', { text: 'Order 1043' }]] };
  });
  await useModel(model);
  const send = (text, conversation = 'mine') =>
    api.chat.send({ agent: 'desk', payload: JSON.stringify(text), conversation });
  expect((await ended(api, await send('Early', 'early'))).error.message).toBe('Desk is not running.');
  await expect(send('x'.repeat(70_000))).rejects.toThrow(/70002 bytes.*limit on a line is 65536/);

  await agents.secrets.set({ name: 'CARD', value: 'made-up-card-4242' });
  await agents.start({ names: ['Desk', 'Triage', 'Billing'], wait: true });
  const asked = await Promise.all([send('Is made-up-card-4242 paid?'), send('And mine?', 'other')]);
  const [first] = await Promise.all(asked.map((each) => ended(api, each)));
  expect(first).toMatchObject({ agent: 'Desk', status: 'answered', answer: '"It was paid once."' });

  expect(first.answerer).toEqual({ name: 'Desk', run: (await agents.get({ name: 'Desk' })).run.id });

  const report = await api.requests.get({ id: first.request });
  expect(report.steps.map((step) => '  '.repeat(step.depth) + titleOf(step))).toEqual([
    'You → Desk',
    '  Desk → Triage',
    '    gpt-4o model',
    '  gpt-4o model',
    '    ask_billing',
    '  Desk → Billing',
    '    gpt-4o model',
    '  gpt-4o model',
  ]);
  // gpt-4o: $2.50 a million tokens in, half that when cached, and $10 out.
  expect(report.totals.cost).toBeCloseTo((4 * (200 * 2.5 + 800 * 1.25 + 50 * 10)) / 1e6, 9);
  expect(report).toMatchObject({ status: 'answered', messages: 6, gaps: [] });
  expect((await threads({ request: first.request })).map(({ agent }) => agent).sort()).toEqual([
    'Billing',
    'Desk',
    'Triage',
  ]);

  const [question, nested] = report.steps as any[];
  const trail = async () => printTrail(await api.debugger.trail({ id: question.messageId }));
  await expect
    .poll(trail)
    .toMatch(new RegExp(`Sent +#${nested.messageId} ask to:Triage .*\n +Ask to +Triage was answered`));

  // The next ask goes on in Desk's thread, and is charged only its own turns.
  await loom.providers.save({
    name: 'mock',
    settings: { preset: 'custom', model: 'homemade', baseUrl: model.baseUrl },
  });
  const second = await ended(api, await send('Sure?'));
  const next = await api.requests.get({ id: second.request });
  expect(next.totals.turns).toBe(4);
  expect(summarizeRequest(next)).toMatch(/unknown/);
  expect((await api.requests.get({ id: first.request })).totals).toEqual(report.totals);

  const [stopped, cutOff] = [await send('Hang'), await send('Hang', 'cut off')];
  await firstOf(api.chat.follow(stopped), ({ streamed }) => streamed === 'One moment');
  await api.chat.stop(stopped);
  await close();

  const { chat, requests } = (await testHost(workspace)).api;
  expect(await firstOf(chat.watchExchanges({ conversation: 'mine' }), () => true)).toMatchObject([
    { question: '"Is [secret] paid?"', status: 'answered' },
    { question: '"Sure?"', status: 'answered' },
    { status: 'cancelled', streamed: 'One moment' },
  ]);
  expect((await ended({ chat }, cutOff)).error.code).toBe('interrupted');
  expect((await requests.get({ id: stopped.request })).status).toBe('cancelled');
  for (const file of readdirSync(workspace.data).filter((name) => name.startsWith('chats.db')))
    expect(readFileSync(join(workspace.data, file), 'latin1')).not.toContain('made-up-card');
});

test("the cost read at once after an answer has the gateway's last call, or says that one is open", async () => {
  const { api, write, start, useModel } = await loomHost();
  const late = Promise.withResolvers<{ text: string }>();
  const model = await mockModel(({ messages }) =>
    messages[0].content === 'later' ? late.promise : { text: 'Done.' },
  );
  await useModel(model);
  write('Plain', {
    'agent.ts': `import { createAgent } from 'conclave';
const agent = createAgent({ name: 'Plain' });
const call = (content) => fetch(process.env.OPENAI_BASE_URL + '/chat/completions', {
  method: 'POST',
  headers: { authorization: 'Bearer ' + process.env.OPENAI_API_KEY },
  body: JSON.stringify({ model: 'gpt-4o', messages: [{ role: 'user', content }] }),
}).then((response) => response.json());
agent.answer(async (leavesOne) => {
  if (leavesOne) void call('later');
  return (await call('now')).choices[0].message.content;
});
await agent.run();`,
  });
  await start('Plain');
  const ask = async (payload) => (await ended(api, await api.chat.send({ agent: 'Plain', payload }))).request;
  expect(await api.requests.get({ id: await ask('false') })).toMatchObject({
    totals: { turns: 1 },
    gaps: [],
  });

  const id = await ask('true');
  await expect.poll(() => model.requests).toHaveLength(3);
  expect((await api.requests.get({ id })).gaps).toEqual([expect.stringContaining('still open')]);
  late.resolve({ text: 'Done too.' });
  expect(await api.requests.get({ id })).toMatchObject({ totals: { turns: 2 }, gaps: [] });
});

test('an ask that a stranger took may have cost money, even when it fails', async () => {
  const { api } = await testHost();
  const { state } = (await api.messages.relay.status()) as any;
  const peer = connect(parseAddress(state.address));
  onTestFinished(() => void peer.destroy());
  peer.write('{"kind": "conclave.answering", "name": "Stranger", "instance": "one"}\n');
  await firstOf<any>(api.chat.watchAnswerers(), (names) => names.includes('Stranger'));
  peer.on('data', () => peer.destroy());
  const gapsOf = async (agent) => {
    const { request } = await ended(api, await api.chat.send({ agent, payload: '1' }));
    return (await api.requests.get({ id: request })).gaps;
  };
  expect(await gapsOf('Stranger')).toEqual([expect.stringContaining('what it spent is not known')]);
  expect(await gapsOf('Nobody')).toEqual([]);
});
