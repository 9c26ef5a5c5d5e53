import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { mapStrings } from '../../base/map-strings.ts';
import { type DialectName, messageOf } from '../../llm/index.ts';
import { chunk, mockProvider, refuse } from '../../llm/test-support/mock-provider.ts';
import { whyNotForkable } from '../../model/loom/forkable.ts';
import { prose } from '../test-support/prose.ts';
import { ask, assistant, post, SECRET, testGateway, tool, user } from '../test-support/test-gateway.ts';
import { CallLog } from './call-log.ts';
import { applyTextPatch, makePatch } from './text-patch.ts';
import { recordedConversations } from './training.ts';

const allDialects: DialectName[] = ['chat-completions', 'responses', 'anthropic', 'gemini'];

async function recorded(replies, dialect: DialectName = 'chat-completions') {
  const provider = await mockProvider(replies);
  const parts = await testGateway();
  const base = parts.admit({ OPENAI_BASE_URL: provider.baseUrl }).OPENAI_BASE_URL;
  const say = (messages, rest = {}, headers = {}) => ask(base, dialect, { messages, ...rest }, headers);
  /** Adds a message and its reply to `history`, of which only the last `window` are sent. */
  async function talk(history, text: string, { window = 1000, ...rest }: any = {}) {
    history.push(user(text));
    history.push(messageOf(await say(history.slice(-window), rest)));
  }
  const intents = async () => {
    const byEntity = Map.groupBy(await parts.turns(), (turn: any) => turn.entityId);
    return [...byEntity.values()].map((turns) => turns.map((turn: any) => turn.intent).join(' '));
  };
  return { ...parts, provider, base, say, talk, intents };
}

test.each(allDialects.flatMap((dialect) => [true, false].map((stream) => [dialect, stream] as const)))(
  'a hand-off in %s (streamed: %s) is one thread, whose turns each have their own prompt and tools',
  async (dialect, stream) => {
    const args = '{"id":1234567890123456789}';
    const replies = [
      { thinking: 'Hm', calls: [['call_1', 'transfer', args]] },
      { text: 'Refunded' },
      { text: 'Bye' },
    ];
    const { say, threads, turns, sent, sql } = await recorded(replies, dialect);
    const history: any[] = [user('Refund @me')];
    const first = await say(history, { stream, system: 'Triage.', tools: [tool('transfer')] });
    history.push(messageOf(first), { role: 'tool', callId: first.calls[0].id, text: 'Transferred' });
    const billing = { stream, system: 'Billing.', tools: [tool('refund')] };
    const second = await say(history, billing);
    const third = await say([...history, messageOf(second), user('Thanks')], billing);

    expect(await threads()).toMatchObject([{ title: 'Refund @me', turns: 3, forks: 0, status: 'completed' }]);
    const all = await turns();
    expect(all[0].observation.gates).toMatchObject([{ gate: 'transfer', args, value: 'Transferred' }]);
    expect(all.map((turn) => turn.utterance.details)).toEqual([
      undefined,
      { newSystem: true, newTools: ['refund'] },
      undefined,
    ]);
    for (const [n, { body }] of [first, second, third].entries())
      expect(JSON.parse(JSON.stringify(sent(all[n].id).body))).toEqual(JSON.parse(body));
    expect(JSON.stringify(sent(all[2].id).body)).toContain('1234567890123456789');

    const lines = [...recordedConversations(sql.path(all[2].id))];
    expect(lines.map(({ tools }: any) => tools[0].function.name)).toEqual(['transfer', 'refund']);
    expect(
      lines.map(({ messages }) => messages.map(({ role, content, weight }) => weight ?? content ?? role)),
    ).toEqual([
      ['Triage.', 'Refund @me', 'assistant'],
      ['Billing.', 'Refund @me', 0, 'Transferred', 'Refunded', 'Thanks', 'Bye'],
    ]);
  },
);

test.each([
  ['the time in the system prompt', (n) => ({ system: `It is 10:0${n}.` })],
  ['a window of five messages', () => ({ window: 5 })],
  ['a window that starts at a reply', () => ({ window: 4 })],
])(
  'conversations with %s are neither split nor crossed, though every reply is the same',
  async (_, settings) => {
    const { talk, intents } = await recorded(() => ({ text: 'OK' }));
    const histories = { a: [], b: [], c: [] };
    for (let n = 0; n < 6; n++)
      await Promise.all(
        Object.entries(histories).map(([name, history]) => talk(history, name + n, settings(n))),
      );
    expect((await intents()).sort()).toEqual(['a0 a1 a2 a3 a4 a5', 'b0 b1 b2 b3 b4 b5', 'c0 c1 c2 c3 c4 c5']);
  },
);

test('conversations that begin alike each keep their own start, and a history that no turn had starts a thread', async () => {
  const { talk, say, intents, threads } = await recorded(() => ({ text: 'Hello' }));
  const [a, b, c] = [[], [], []];
  await talk(a, 'Hi', { system: 'A' });
  await talk(b, 'Hi', { system: 'B' });
  await talk(c, 'Hi', { system: 'B' });
  for (const [history, text, system] of [
    [a, 'a', 'A'],
    [b, 'b', 'B'],
    [c, 'c', 'B'],
  ] as const)
    await talk(history, text, { system });
  await say([user('Judge this'), assistant('Hello'), user('Well?')]);
  expect((await intents()).slice(0, 3)).toEqual(['Hi a', 'Hi c', 'Hi b']);
  expect((await threads()).map(({ turns, forks }) => [turns, forks])).toEqual([
    [2, 0],
    [2, 0],
    [2, 0],
    [1, 0],
  ]);
});

test("a rewritten history is joined by its call's id, and another result makes a fork", async () => {
  const id = 'call_0123456789abcdef';
  const { say, threads, sql } = await recorded([
    { text: 'Looking', calls: [[id, 'look', {}]] },
    { text: 'Wet' },
    { text: 'Dry' },
  ]);
  await say([user('Rain?')]);
  const quoted = [
    user('A summary'),
    { role: 'assistant', text: '', calls: [{ id, gate: 'look', args: '{"a":1}' }] },
  ];
  for (const text of ['rain', 'sun']) await say([...quoted, { role: 'tool', callId: id, text }]);
  expect(await threads()).toMatchObject([{ turns: 3, forks: 1 }]);
  expect(sql.list({}).find(({ kind }) => kind === 'amendment').gates).toMatchObject([{ value: 'sun' }]);
});

test('two refusals and the retry that succeeds are one turn, and a failure that stands makes no fork', async () => {
  const busy = refuse(429, { error: { message: 'Slow down' } });
  const tooLong = refuse(400, { error: { message: 'Too long' } });
  const { say, threads, turns, gateway } = await recorded([
    busy,
    busy,
    { text: 'One' },
    tooLong,
    { text: 'Two' },
    busy,
  ]);
  for (let n = 0; n < 3; n++) await say([user('Go')]);
  const [turn] = await turns();
  expect(turn.utterance.retries.map(({ error }) => error.message)).toEqual(
    Array(2).fill('The provider answered 429: Slow down'),
  );

  for (const text of ['Long', 'Short']) await say([user('Go'), assistant('One'), user(text)]);
  expect(await threads()).toMatchObject([{ turns: 3, forks: 0, status: 'completed' }]);

  await say([user('Other')]);
  expect(gateway.calls.open).toBe(1);
  await gateway.dismiss('Caller', false);
  expect((await threads())[1]).toMatchObject({ turns: 1, status: 'failed' });
});

test('calls do not wait for a store that is slow to open, and their retries are folded all the same', async () => {
  const provider = await mockProvider([{ text: 'One' }, refuse(503, {}), { text: 'Two' }]);
  const opening = Promise.withResolvers<void>();
  const { admit, threads, turns } = await testGateway({ opened: opening.promise });
  const base = admit({ OPENAI_BASE_URL: provider.baseUrl }).OPENAI_BASE_URL;
  const next = [user('Go'), assistant('One'), user('On')];
  for (const messages of [[user('Go')], next, next]) await ask(base, 'chat-completions', { messages });
  opening.resolve();
  expect(await threads()).toMatchObject([{ turns: 2, forks: 0, status: 'completed' }]);
  expect((await turns())[1].utterance.retries).toHaveLength(1);
});

test('a run that ends on a call is complete once its program has finished, and not if that crashed', async () => {
  const { say, threads, turns, gateway } = await recorded(() => ({
    calls: [['c1', 'final_result', { total: 3 }]],
  }));
  for (const finished of [true, false]) {
    await say([user('Sum')]);
    await gateway.dismiss('Caller', finished);
  }
  expect((await threads()).map(({ status }) => status)).toEqual(['completed', 'unfinished']);
  expect((await turns())[0].ending.value).toEqual({ total: 3 });
});

test('each turn is linked to the message whose handler asked for it, also within one run of tools', async () => {
  const { say, sql, stored } = await recorded(({ messages }) =>
    messages.length === 1
      ? { calls: [['c1', 'ask', { about: messages[0].content }]] }
      : { text: messages[2].content },
  );
  await Promise.all(
    ['a', 'b', 'c'].map(async (name) => {
      const first = await say([user(name)], {}, { 'x-conclave-trace': `${name}1` });
      const result = { role: 'tool', callId: 'c1', text: `${name} done` };
      await say([user(name), messageOf(first), result], {}, { 'x-conclave-trace': `${name}2` });
    }),
  );
  await stored();
  for (const name of ['a', 'b', 'c'])
    expect([1, 2].map((n) => sql.causedBy(name + n).map(({ line }) => line))).toEqual([
      [`ask ${name}`],
      [`${name} done`],
    ]);
});

test('an image with no counts is estimated as an image, and calls with no index or id stay apart', async () => {
  const call = (name) => chunk({ tool_calls: [{ index: 0, function: { name, arguments: '{}' } }] });
  const { say, turns } = await recorded([[call('a'), call('b'), chunk({}, 'tool_calls')]]);
  await say([{ ...user('What is this?'), images: [`data:image/png;base64,${'A'.repeat(800_000)}`] }], {
    stream: true,
  });
  const [{ utterance, intent }] = await turns();
  expect(utterance.reply).toMatchObject({ estimated: true, calls: [{ gate: 'a' }, { gate: 'b' }] });
  expect([intent, utterance.reply.usage.prompt]).toEqual(['What is this?\n[image]', 93]);
});

test("a custom tool's call and output are kept, beside what the provider ran itself", async () => {
  const output = [
    { type: 'web_search_call', id: 'ws_1', action: { query: 'patch' } },
    { type: 'custom_tool_call', call_id: 'c1', name: 'apply', input: '*** Begin' },
  ];
  const { base, turns } = await recorded([refuse(200, { id: 'r1', output }), { text: 'Done' }]);
  await post(`${base}/responses`, { model: 'm', input: 'Fix it' });
  const result = { type: 'custom_tool_call_output', call_id: 'c1', output: 'applied' };
  await post(`${base}/responses`, { model: 'm', previous_response_id: 'r1', input: [result] });
  const [first] = await turns();
  expect(first.observation.gates).toMatchObject([{ gate: 'apply', args: '*** Begin', value: 'applied' }]);
  expect(first.utterance.details.providerCalls).toMatchObject([{ gate: 'web_search' }]);
});

test('a request that refers to stored replies by their ids joins them, and is exported with their text', async () => {
  const said = (id, text) =>
    refuse(200, {
      output: [{ type: 'message', id, role: 'assistant', content: [{ type: 'output_text', text }] }],
    });
  const { base, threads, turns, sql } = await recorded([
    said('msg_1', 'One'),
    said('msg_2', 'Two'),
    said('msg_3', 'Three'),
  ]);
  const input = [];
  for (const n of [1, 2, 3]) {
    input.push({ role: 'user', content: `Say ${n}` });
    await (await post(`${base}/responses`, { model: 'm', input })).text();
    input.push({ type: 'item_reference', id: `msg_${n}` });
  }
  expect(await threads()).toMatchObject([{ turns: 3, forks: 0 }]);
  const lines = [...recordedConversations(sql.path((await turns())[2].id))];
  expect(lines.map(({ messages }) => messages.map(({ content }) => content).join())).toEqual([
    'Say 1,One,Say 2,Two,Say 3,Three',
  ]);
});

test('a long conversation takes under three times its size, with two long prompts that take turns and hold the time', async () => {
  let n = 0;
  const { talk, database, threads, turns, sent } = await recorded(() => ({ text: prose(1000 + n, 800) }));
  const empty = database.serialize().length;
  const prompts = [prose(1, 4000), prose(2, 4000)];
  const systemAt = (at) => `It is ${at} o'clock. ${prompts[at % 2]} Remember: ${at}.`;
  const history = [];
  for (; n < 100; n++)
    await talk(history, prose(n + 3, 800), { system: systemAt(n), tools: [tool(`t${n % 2}`)] });
  expect(await threads()).toMatchObject([{ turns: 100 }]);
  const size = history.reduce((sum, { text }) => sum + text.length, prompts.join('').length);
  expect((database.serialize().length - empty) / size).toBeLessThan(3);
  expect(sent((await turns())[97].id).body.messages[0].content).toBe(systemAt(97));
});

test('a request comes back right from entries whose secrets were masked, then or later', async () => {
  const { talk, turns, sql, database } = await recorded(() => ({ text: 'OK' }));
  const history = [];
  const system = (n) => `${n} Use ${SECRET} and later-secret-0815 for ${prose(1, 500)} ${n}`;
  for (const n of [1, 2, 3]) await talk(history, 'Go', { system: system(n) });
  const path = mapStrings(sql.path((await turns())[2].id), (text) =>
    text.replaceAll('later-secret-0815', '[secret]'),
  );
  expect(new CallLog(path).call.body.messages[0].content).toBe(
    system(3).replace(/\w+-secret-\d+/g, '[secret]'),
  );
  expect(database.prepare('SELECT body FROM loom_entries').pluck().all().join()).not.toContain(SECRET);
});

test('a patch gives back its text', () => {
  const text = fc
    .array(fc.constantFrom('a ', 'b,', '\n', 'word ', '  ', '語。', 'c'), { size: 'medium' })
    .map((all) => all.join(''));
  fc.assert(
    fc.property(
      text,
      text,
      text,
      (a, b, c) => void expect(applyTextPatch(a + b, makePatch(a + b, b + c + a))).toBe(b + c + a),
    ),
    { seed: 1 },
  );
});

test('calls made while the disk is full succeed, are reported, and are stored once it is not', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const { talk, database, gateway, threads, stored } = await recorded(() => ({ text: prose(1, 12_000) }));
  database.pragma(`max_page_count = ${database.pragma('page_count', { simple: true })}`);
  const history = [];
  for (const text of ['One', 'Two']) await talk(history, text);
  await stored();
  expect(gateway.notices.of('Caller')[0].message).toBe(
    '2 model calls could not be recorded yet. The disk is full.',
  );

  database.pragma('max_page_count = 100000');
  await vi.advanceTimersByTimeAsync(5000);
  await expect.poll(() => gateway.notices.of('Caller')).toEqual([]);
  expect(await threads()).toMatchObject([{ turns: 2, prompt: 2000 }]);
});

test.each([1, 2])(
  'calls that were stored in version %i open whole, and are known as recorded',
  async (version) => {
    const { sql, turns, sent, recording } = await testGateway();
    const lines = readFileSync(
      join(import.meta.dirname, `../fixtures/stored-calls-${version}.jsonl`),
      'utf8',
    );
    sql.append(
      lines
        .trim()
        .split('\n')
        .flatMap((line) => JSON.parse(line).entries),
    );
    const [, last] = await turns();
    const system =
      version === 1
        ? /^You tell people .* one short sentence.$/
        : /^It is 10:02. You tell people .* one short sentence.$/;
    expect(sent(last.id).body).toMatchObject({
      model: 'm',
      tools: [{ function: { name: 'look' } }],
      messages: [
        { role: 'system', content: expect.stringMatching(system) },
        { role: 'user', content: 'Will it rain in Oslo this afternoon?' },
        { role: 'assistant', tool_calls: [{ id: 'call_1' }] },
        { role: 'tool', content: 'Dark clouds over the fjord, and 9 degrees.' },
      ],
    });
    expect(whyNotForkable(sql.path(last.id)[0]).message).toMatch(/recorded from Weather's own code/);
    expect((await recording()).calls).toHaveLength(2);
  },
);

test('a reply that names a model of no known price costs what the model that was asked for does', async () => {
  const { say, turns } = await recorded([{ text: 'Hi' }]);
  await say([user('Hello')], { model: 'gpt-4o' });
  expect(await turns()).toMatchObject([{ utterance: { model: 'm', cost: expect.closeTo(0.00155, 6) } }]);
});
