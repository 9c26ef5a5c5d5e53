import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { expect, test } from 'vitest';
import { mockProvider, openAiReply, refuse, streamEvents } from '../../llm/test-support/mock-provider.ts';
import { pixel } from '../../llm/test-support/pixel.ts';
import { aiSdkLlm } from '../index.ts';
import { plainGate, scriptedCantrip, withCode } from '../test-support/cantrips.ts';

const work = { thinking: 'Let me see.', calls: [['a', 'echo', { text: 'x' }]] };
const fine = { text: 'Fine.' };

async function compatible(replies, config = {}) {
  const { baseUrl: baseURL, requests } = await mockProvider(replies);
  const llm = createOpenAICompatible({ name: 'local', baseURL, includeUsage: true })('m');
  return { requests, ...scriptedCantrip([], { llm, ...config }) };
}

test("the SDK's Claude is a cantrip's llm, and its thinking goes back until a fold", async () => {
  const { baseUrl, requests, rejected } = await mockProvider([work, work, work, fine], 'claude');
  const llm = createAnthropic({ baseURL: `${baseUrl}/v1`, apiKey: 'none' })('claude-haiku-4-5');
  const thread = await scriptedCantrip([], { llm, folding: { afterTurns: 2 } })
    .cast('Go')
    .thread();
  expect(thread[0].utterance).toMatchObject({
    model: 'claude-haiku-4-5',
    cost: expect.any(Number),
    reply: { thinking: 'Let me see.', usage: { prompt: 1000, cached: 800, completion: 5 } },
  });
  expect([thread.at(-1).ending.value, rejected]).toEqual(['Fine.', []]);
  expect(requests.map(({ text }) => text.split('"signature"').length - 1)).toEqual([0, 1, 2, 0]);
});

test("it is sent the identity, the user's image and a gate's, and its text streams", async () => {
  const camera = plainGate('camera', (_, { show }) => show({ images: [pixel] }));
  const identity = { system: 'S', maxTokens: 9, effort: 'low', extra: { local: { seed: 1 } } };
  const { cast, requests } = await compatible([{ calls: [['a', 'camera', {}]] }, fine], {
    gates: [camera],
    identity,
  });
  const events = await Array.fromAsync(cast('Go', { images: [pixel] }));
  const shown = { role: 'user', content: [{ type: 'text' }, { image_url: { url: pixel } }] };
  expect(events.map((event) => (event.kind === 'text' ? event.text : '')).join('')).toBe('Fine.');
  expect(requests[1].body).toMatchObject({
    max_tokens: 9,
    reasoning_effort: 'low',
    seed: 1,
    messages: [{ role: 'system', content: 'S' }, shown, { role: 'assistant' }, { role: 'tool' }, shown],
  });
});

test('its failures are told apart, and tried again where that can help', async () => {
  const early = openAiReply(fine).slice(0, 1);
  const limited = refuse(429, { error: { message: 'Slow down' } }, { 'retry-after-ms': '3' });
  const { cast } = await compatible([
    limited,
    early,
    (response) => response.destroy(),
    fine,
    refuse(401, { error: { message: 'Bad key' } }),
  ]);
  const [{ utterance, ending }] = await cast('Go').thread();
  expect([ending.value, utterance.retries.length, utterance.retries[0].waitMs]).toEqual(['Fine.', 3, 3]);
  await expect(cast('Go').answer()).rejects.toThrow(withCode('key_refused'));
});

test('a run is cancelled in mid-stream', async () => {
  const { cast } = await compatible([(response) => streamEvents(response, openAiReply(fine).slice(0, 1))]);
  const run = cast('Go');
  for await (const event of run) if (event.type === 'delta') void run.cancel();
  expect((await run.result).status).toBe('cancelled');
});

test('version 2 of the specification is read, and version 1 is refused', async () => {
  const events = [
    { type: 'text-delta', id: '0', delta: 'Fine.' },
    { type: 'finish', finishReason: 'stop', usage: { inputTokens: 7, outputTokens: 2 } },
  ];
  const model = {
    specificationVersion: 'v2',
    provider: 'p',
    modelId: 'm',
    doStream: async () => ({ stream: ReadableStream.from(events) }),
  };
  const llm = aiSdkLlm(model, { price: { input: 1e6, output: 1e6 } });
  expect(await scriptedCantrip([], { llm }).cast('Go').result).toMatchObject({ value: 'Fine.', cost: 9 });
  expect(() => aiSdkLlm({ ...model, specificationVersion: 'v1' })).toThrow(withCode('bad_llm'));
});
