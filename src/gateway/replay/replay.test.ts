import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { type DialectName, messageOf } from '../../llm/index.ts';
import { mockProvider, refuse } from '../../llm/test-support/mock-provider.ts';
import { Recording } from '../../model/loom/recording.ts';
import { ask, post, SECRET, testGateway, tool, user } from '../test-support/test-gateway.ts';
import { differByClock, withoutMoments } from './clock.ts';

/** Runs `program` against a provider, and gives a way to run another against the recording of that. */
async function record(replies, program: (base: string) => Promise<unknown>) {
  const provider = await mockProvider(replies);
  const env = { OPENAI_BASE_URL: provider.baseUrl };
  const live = await testGateway();
  const result = await program(live.admit(env).OPENAI_BASE_URL);
  const recording = Recording.parse(JSON.parse(JSON.stringify(await live.recording())));
  async function replay(again = program, whenDifferent?) {
    const before = provider.requests.length;
    const { admit, replayer } = await testGateway({ replay: { recording, whenDifferent } });
    const result: any = await again(admit(env).OPENAI_BASE_URL);
    return { result, ...replayer.report(), liveCalls: provider.requests.length - before };
  }
  return { result, recording, replay, live };
}

const say = (base, text: string, rest = {}) =>
  ask(base, 'chat-completions', { messages: [user(text)], ...rest });
const toolRun = [
  { thinking: 'Hm', text: 'Looking', calls: [['call_1', 'look', '{"id":1234567890123456789}']] },
  { text: 'Found' },
];

test.each<DialectName>(['chat-completions', 'responses', 'anthropic', 'gemini'])(
  'a run of tools in %s is answered as it was, streamed or not, with no provider',
  async (dialect) => {
    const program = (stream: boolean) => async (base) => {
      const request = { stream, system: `The code is ${SECRET}.`, tools: [tool('look')] };
      const first = await ask(
        base,
        dialect,
        { ...request, messages: [user('Go')] },
        { 'x-api-key': 'own-key-12345678' },
      );
      const result = { role: 'tool', callId: first.calls[0].id, text: 'there' } as const;
      const second = await ask(base, dialect, {
        ...request,
        messages: [user('Go'), messageOf(first), result],
      });
      return [first, second].map(({ text, thinking, calls, usage, stop, native }) => ({
        text,
        thinking,
        calls,
        usage,
        stop,
        native,
      }));
    };
    const { result, recording, replay } = await record(toolRun, program(true));
    expect(JSON.stringify(recording)).not.toMatch(/stored-secret|own-key/);
    for (const stream of [true, false])
      expect(await replay(program(stream))).toEqual({
        result,
        answered: 2,
        clockIgnored: 0,
        differences: [],
        unused: [],
        liveCalls: 0,
      });
  },
);

test("the providers' own stream helpers accept a replayed reply, and give what the whole one held", async () => {
  const request = { model: 'm', messages: [{ role: 'user', content: 'Go' }] } as any;
  const program = (streams: boolean) => async (baseURL) => {
    const { chat, responses } = new OpenAI({ baseURL, apiKey: 'k' });
    const { messages } = new Anthropic({ baseURL, apiKey: 'k' });
    const [input, limited] = [
      { model: 'm', input: 'Go' },
      { ...request, max_tokens: 9 },
    ];
    const { choices } = await (streams
      ? chat.completions.stream(request).finalChatCompletion()
      : chat.completions.create(request));
    const response = await (streams ? responses.stream(input).finalResponse() : responses.create(input));
    const message = await (streams ? messages.stream(limited).finalMessage() : messages.create(limited));
    const { content, tool_calls } = choices[0].message;
    return [
      content,
      tool_calls[0].function.arguments,
      response.id,
      response.output,
      message.content,
      message.stop_reason,
    ];
  };
  const { result, replay } = await record(() => toolRun[0], program(false));
  expect(await replay(program(true))).toMatchObject({ result, answered: 3 });
});

test('calls made at once and in another order get their own replies, and equal requests theirs in turn', async () => {
  let count = 0;
  const texts = ['a', 'b', 'c', 'd'];
  const program = (order: string[]) => async (base) => {
    const replies = await Promise.all(order.map(async (text) => [text, (await say(base, text)).text]));
    return [Object.fromEntries(replies), (await say(base, 'same')).text, (await say(base, 'same')).text];
  };
  const { result, replay } = await record(() => ({ text: `Reply ${++count}` }), program(texts));
  expect(await replay(program(texts.toReversed()))).toMatchObject({ result, answered: 6 });
});

test('a request that differs is reported with its diff, and is refused for good, sent live or given the nearest reply', async () => {
  const chat = (content: string) => (baseURL) =>
    new OpenAI({ baseURL, apiKey: 'k' }).chat.completions
      .create({ model: 'm', messages: [{ role: 'user', content }] })
      .then(
        ({ choices }) => choices[0].message.content,
        (error) => error.code,
      );
  const { replay } = await record([{ text: 'Recorded' }, { text: 'Live' }], chat('Sell at 5'));
  const difference = {
    agent: 'Caller',
    kind: 'changed',
    nearest: 0,
    diff: expect.stringContaining('-user: Sell at 5\n+user: Sell at 6'),
  };
  expect(await replay(chat('Sell at 6'))).toMatchObject({
    result: 'not_in_recording',
    differences: [{ ...difference, outcome: 'refused' }],
    unused: [0],
    liveCalls: 0,
  });
  expect(await replay(chat('Sell at 6'), 'nearest')).toMatchObject({
    result: 'Recorded',
    differences: [difference],
    answered: 0,
    liveCalls: 0,
  });
  expect(await replay(chat('Sell at 6'), 'live')).toMatchObject({
    result: 'Live',
    differences: [{ outcome: 'live' }],
    liveCalls: 1,
  });

  const more = await replay(async (base) => [
    await chat('Sell at 5')(base),
    await chat('Sell at 5')(base),
    (await post(`${base}/embeddings`, {})).status,
  ]);
  expect(more).toMatchObject({
    result: ['Recorded', 'not_in_recording', 400],
    differences: [{ kind: 'extra' }, { kind: 'unrecordable' }],
  });
});

test('a call that failed fails again, and a range leaves out other agents and times', async () => {
  const program = async (base) => (await say(base, 'Go')).response.status;
  const { replay, live, recording } = await record([refuse(401, { error: { message: 'Bad key' } })], program);
  expect(await replay()).toMatchObject({ result: 401, differences: [] });
  const { at } = recording.calls[0];
  const ranges = [
    { agents: ['Caller'], from: at, to: at },
    { agents: ['Other'] },
    { from: at + 1 },
    { to: at - 1 },
  ];
  expect(await Promise.all(ranges.map(async (range) => (await live.recording(range)).calls.length))).toEqual([
    1, 0, 0, 0,
  ]);
});

test('a prompt that holds the time is answered, and the report counts that', async () => {
  const { replay, recording } = await record([{ text: 'Morning' }], (base) =>
    say(base, 'Hi', { system: 'Now: 2020-03-01T08:00:00Z' }),
  );
  recording.calls[0].at = Date.parse('2020-03-01T08:00:01Z');
  const replayed = await replay((base) => say(base, 'Hi', { system: `Now: ${new Date().toISOString()}` }));
  expect(replayed).toMatchObject({ result: { text: 'Morning' }, clockIgnored: 1, differences: [] });
});

test('a recording of version 1 still answers', async () => {
  const recording = Recording.parse(
    JSON.parse(readFileSync(join(import.meta.dirname, '../fixtures/recording-1.json'), 'utf8')),
  );
  const { admit } = await testGateway({ replay: { recording } });
  const system = recording.parts.find((part) => part.startsWith('system: ')).slice('system: '.length);
  const messages = [
    { role: 'system', content: system },
    { role: 'user', content: 'Will it rain in Oslo this afternoon?' },
  ];
  const tools = [{ type: 'function', function: { name: 'look', parameters: { type: 'object' } } }];
  const response = await post(`${admit().OPENAI_BASE_URL}/chat/completions`, { model: 'm', messages, tools });
  expect((await response.json()).choices[0].message.tool_calls).toMatchObject([{ id: 'call_1' }]);
});

const [then, now] = [new Date('2025-03-01T08:07:09Z'), new Date('2026-11-24T17:41:30Z')];
const byClock = (a: string, b: string) =>
  withoutMoments(a) === withoutMoments(b) && differByClock(a, +then, b, +now);

test.each<(date: Date) => unknown>([
  (date) => date.toISOString(),
  (date) => date.toString(),
  (date) => date.toUTCString(),
  (date) => date.toLocaleString('en-US'),
  (date) => date.toLocaleString('de-DE', { timeZone: 'Asia/Kathmandu' }),
  (date) => date.toLocaleDateString('en-US', { dateStyle: 'full' }),
  (date) => date.toLocaleString('en-GB', { dateStyle: 'long', timeStyle: 'short' }),
  (date) => date.getTime(),
  (date) => date.getTime() / 1000 + 0.25,
])('the clock may be written as %s', (write) => {
  expect(byClock(`Due 2024-01-05. It is ${write(then)}.`, `Due 2024-01-05. It is ${write(now)}.`)).toBe(true);
});

test.each([
  ['Due 2024-01-05', 'Due 2024-01-06'],
  ['Due 2025-03-01', 'Due 2025-03-02'],
  ['Closed on Monday', 'Closed on Friday'],
  ['Opens at 03:10:00', 'Opens at 04:20:00'],
  ['Order 1700000001', 'Order 1700000002'],
])('"%s" and "%s" differ by more than the clock', (a, b) => {
  expect(byClock(a, b)).toBe(false);
});
