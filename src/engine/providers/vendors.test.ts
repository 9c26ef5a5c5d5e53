// Each test runs the engine against a server that enforces one provider's own rules.

import { createCipheriv, createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import {
  anthropicReply,
  chunk,
  mockProvider,
  refuse,
  streamEvents,
} from '../../llm/test-support/mock-provider.ts';
import { pixel } from '../../llm/test-support/pixel.ts';
import { serve } from '../../llm/test-support/servers.ts';
import { providerLlm } from '../index.ts';
import { callEcho, plainGate, scriptedCantrip, withCode } from '../test-support/cantrips.ts';
import { callTestTool } from './connection-test.ts';

async function connect(preset, vendor, replies, options = {}) {
  const mock = await mockProvider(replies, vendor);
  const llm = providerLlm({ preset, model: 'm', baseUrl: mock.baseUrl, ...options });
  return { ...mock, llm, cantrip: (config = {}) => scriptedCantrip([], { llm, ...config }) };
}

const calling = (gate, args = {}) => ({ thinking: 'Let me see.', calls: [['a', gate, args]] });
const work = calling('echo', { text: 'x' });
const fine = { text: 'Fine.' };

/** Forks a scripted thread that has made a call, so that its history has nothing signed. */
async function forkTo(llm) {
  const { cast, fork } = scriptedCantrip([callEcho('x'), 'Scripted.']);
  const [turn] = await cast('Go').thread();
  return (await fork(turn.id, { llm })).proceed().answer();
}

describe('OpenAI', () => {
  test('a cast speaks Responses, stores nothing there, and sends its reasoning back', async () => {
    const options = { effort: 'low', extra: { reasoning: { summary: 'auto' }, service_tier: 'flex' } };
    const { cantrip, requests, hits } = await connect('openai', 'openai', [work, fine], options);
    const [first, second] = await cantrip({ identity: { system: 'S', effort: 'high', maxTokens: 99 } })
      .cast('Go')
      .thread();
    expect([first.utterance.reply.thinking, second.ending.value]).toEqual(['Let me see.', 'Fine.']);
    expect(hits).toEqual(['/responses', '/responses']);
    expect(requests[1].body).toMatchObject({
      instructions: 'S',
      store: false,
      max_output_tokens: 99,
      service_tier: 'flex',
      reasoning: { effort: 'high', summary: 'auto' },
      tools: [{ name: 'done', strict: false }, { name: 'echo' }],
      input: [
        { role: 'user' },
        { encrypted_content: 'signed' },
        { type: 'function_call' },
        { call_id: 'a', output: 'x' },
      ],
    });
  });

  test('a server with only Chat Completions is asked for Responses once', async () => {
    const { cantrip, hits } = await connect('openai', 'chatOnly', [work, fine]);
    expect(await cantrip().cast('Go').answer()).toBe('Fine.');
    expect(hits).toEqual(['/responses', '/chat/completions', '/chat/completions']);
  });

  test.each([200, 400, 403, 405, 500])(
    'so is one that answers an unknown route with %i, by casts at once',
    async (status) => {
      const { url } = await serve((request, response) => {
        const choices = [{ message: { content: 'Fine.' } }];
        refuse(
          ...(request.url === '/responses' ? [status, { error: 'Unexpected endpoint' }] : [200, { choices }]),
        )(response);
      });
      const { cast } = scriptedCantrip([], {
        llm: providerLlm({ preset: 'openai', model: 'm', baseUrl: url }),
      });
      const threads = await Promise.all([cast('One').thread(), cast('Two').thread()]);
      expect(threads.flat().map(({ ending, utterance }) => [ending.value, utterance.retries])).toEqual(
        Array(2).fill(['Fine.', undefined]),
      );
    },
  );

  test('a failure of Responses is reported as itself, and not as a reason to leave it', async () => {
    const bad = refuse(400, { error: { message: "Unsupported parameter: 'temperature'." } });
    const { cantrip } = await connect('openai', 'openai', () => bad);
    await expect(cantrip().cast('Go').answer()).rejects.toThrow('temperature');
  });

  test('a reply that breaks off is tried again on Responses, as a retry', async () => {
    const half = [{ type: 'response.output_text.delta', delta: 'Half' }];
    const { cantrip, hits } = await connect('openai', 'openai', [half, fine]);
    const [{ utterance, ending }] = await cantrip().cast('Go').thread();
    expect([ending.value, utterance.retries.length]).toEqual(['Fine.', 1]);
    expect(hits).toEqual(['/responses', '/responses']);
  });

  test("a program's Chat Completions settings keep their meaning", async () => {
    const { cantrip, requests } = await connect('openai', 'openai', () => fine);
    await cantrip({ identity: { extra: { reasoning_effort: 'low' } } })
      .cast('Go')
      .answer();
    await cantrip({ identity: { stop: ['END'], effort: 'none' } })
      .cast('Go')
      .answer();
    expect(requests).toMatchObject([
      { path: '/responses', body: { reasoning: { effort: 'low' } } },
      { path: '/chat/completions', body: { stop: ['END'], reasoning_effort: 'none' } },
    ]);
  });

  test('behind a compatible address, its refusal leads to Responses', async () => {
    const { cantrip, hits } = await connect('custom', 'openai', [work, fine]);
    expect(await cantrip().cast('Go').answer()).toBe('Fine.');
    expect(hits).toEqual(['/chat/completions', '/responses', '/responses']);
  });

  test.each([
    '',
    '/',
    '/openai/v1/',
    '/openai/deployments/d/chat/completions?api-version=2025-01-01-preview',
  ])('Azure at the address "%s" gets the v1 API, and its key in its own header', async (path) => {
    const { baseUrl, requests } = await mockProvider([fine], 'azure');
    const llm = providerLlm({
      preset: 'azure',
      model: 'd',
      baseUrl: baseUrl + path,
      apiKey: 'azure-key-4f9a1c7e',
    });
    expect(await scriptedCantrip([], { llm }).cast('Go').answer()).toBe('Fine.');
    expect(requests).toMatchObject([
      { path: '/openai/v1/responses', headers: { 'api-key': 'azure-key-4f9a1c7e' } },
    ]);
    expect(requests[0].headers.authorization).toBeUndefined();
  });
});

describe('Claude', () => {
  const thoughtsIn = ({ body }) =>
    body.messages.filter(({ content }) => content[0].type === 'thinking').length;

  test('gets its thinking back while the history only grows, across a resume too', async () => {
    const { cantrip, requests, rejected } = await connect('anthropic', 'claude', [work, work, fine, fine], {
      effort: 'high',
    });
    const { cast, resume } = cantrip();
    const { entityId } = await cast('Go').result;
    await (await resume(entityId)).send('More').answer();
    expect([requests.map(thoughtsIn), rejected]).toEqual([[0, 1, 2, 2], []]);
    expect(requests[0].body).toMatchObject({
      thinking: { type: 'adaptive' },
      output_config: { effort: 'high' },
    });
    expect(requests[0].headers).toMatchObject({ 'anthropic-version': '2023-06-01' });
  });

  test('after a fold it gets only the thinking that came later', async () => {
    const { cantrip, requests, rejected } = await connect('anthropic', 'claude', [
      ...Array(6).fill(work),
      fine,
    ]);
    expect(
      await cantrip({ folding: { afterTurns: 4 } })
        .cast('Go')
        .answer(),
    ).toBe('Fine.');
    expect([requests.map(thoughtsIn), rejected]).toEqual([[0, 1, 2, 3, 4, 0, 1], []]);
  });

  test('thinking that saw an ephemeral result goes when the result does', async () => {
    const { cantrip, requests, rejected } = await connect('anthropic', 'claude', [
      calling('peek'),
      work,
      work,
      fine,
    ]);
    await cantrip({ gates: ['echo', plainGate('peek', () => 'Long', { ephemeral: true })] })
      .cast('Go')
      .answer();
    expect([requests.map(thoughtsIn), rejected]).toEqual([[0, 1, 1, 2], []]);
  });

  test('a fork with another prompt sends none of it, and one with another result keeps it', async () => {
    const { cantrip, requests, rejected } = await connect('anthropic', 'claude', [work, fine, fine, fine]);
    const { cast, fork } = cantrip();
    const [turn] = await cast('Go').thread();
    for (const change of [{ system: 'Other' }, { results: { a: 'y' } }])
      await (await fork(turn.id, change)).proceed().answer();
    expect([requests.map(thoughtsIn), rejected]).toEqual([[0, 1, 0, 1], []]);
  });

  test('thinking that it refuses all the same is left out', async () => {
    const { cantrip, requests } = await connect('anthropic', 'claude', [
      { ...work, signature: 'revoked' },
      fine,
    ]);
    expect(await cantrip().cast('Go').answer()).toBe('Fine.');
    expect(requests.map(thoughtsIn)).toEqual([0, 1, 0]);
  });

  test('is asked to cache, and what it writes to the cache is priced as such', async () => {
    const { cantrip, requests } = await connect('anthropic', 'claude', [fine], { model: 'claude-haiku-4-5' });
    const { cost } = await cantrip().cast('Go').result;
    expect(requests[0].body.cache_control).toEqual({ type: 'ephemeral' });
    expect(cost * 1e6).toBeCloseTo(150 * 1 + 800 * 0.1 + 50 * 1.25 + 5 * 5);
  });

  test('an empty turn after a result is asked to go on, once', async () => {
    const empty = anthropicReply({});
    const { cantrip, requests } = await connect('anthropic', 'claude', [
      work,
      empty,
      fine,
      work,
      empty,
      empty,
    ]);
    expect(await cantrip().cast('Go').answer()).toBe('Fine.');
    expect(requests[2].body.messages.at(-1).content).toMatchObject([
      { type: 'tool_result' },
      { text: 'Go on, or give your answer.' },
    ]);
    await expect(cantrip().cast('Go').answer()).rejects.toThrow(withCode('empty_reply'));
  });
});

test('OpenRouter gets each block of reasoning back whole', async () => {
  const { cantrip, requests, rejected } = await connect('openrouter', 'openrouter', [work, fine]);
  await cantrip().cast('Go').answer();
  expect(requests[1].body.messages[1].reasoning_details).toMatchObject([
    { text: 'Let me see.', signature: expect.any(String) },
  ]);
  expect(rejected).toEqual([]);
});

test('reasoning that version 1 sealed still goes back', async () => {
  const { llm, baseUrl, requests } = await connect('gemini', 'gemini', [fine]);
  const extra_content = { google: { thought_signature: 'signed' } };
  const key = createHash('sha256')
    .update(JSON.stringify([baseUrl, 'm', undefined]))
    .digest();
  const cipher = createCipheriv('aes-256-gcm', key, Buffer.alloc(12));
  const body = Buffer.concat([
    cipher.update(JSON.stringify({ extra_content: [extra_content] })),
    cipher.final(),
  ]);
  const sealed = Buffer.concat([Buffer.alloc(12), cipher.getAuthTag(), body]).toString('base64');
  const messages = [
    { role: 'assistant', calls: [{ id: 'a', gate: 'echo', args: '{}' }], sealed },
    { role: 'tool', callId: 'a', text: '' },
  ];
  await llm.query({ messages, tools: [], toolChoice: 'auto', identity: {} });
  expect(requests[0].body.messages[0].tool_calls).toMatchObject([{ id: 'a', extra_content }]);
});

describe('Gemini', () => {
  test('gets its signature back, and its thinking is counted', async () => {
    const { cantrip, requests } = await connect('gemini', 'gemini', [work, fine]);
    const [turn] = await cantrip().cast('Go').thread();
    expect(requests[1].body.messages[1].tool_calls[0].extra_content.google.thought_signature).toBe('signed');
    expect(turn.utterance.reply.usage).toEqual({ prompt: 20, completion: 2348, cached: 0 });
  });

  test.each([
    ['gemini', 0],
    ['custom', 1],
  ])("as the preset %s, it takes a fork of another model's calls", async (preset, refusals) => {
    const { llm, rejected } = await connect(preset, 'gemini', [fine]);
    expect([await forkTo(llm), rejected.length]).toEqual(['Fine.', refusals]);
  });

  test('the wait in the body of its 429 is obeyed', async () => {
    const details = [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '38s' }];
    const error = {
      code: 429,
      message: 'Check your plan and billing details.',
      status: 'RESOURCE_EXHAUSTED',
      details,
    };
    const run = (await connect('gemini', 'gemini', [refuse(429, [{ error }])])).cantrip().cast('Go');
    for await (const event of run) if (event.type === 'retry') void run.cancel();
    expect((await run.thread())[0].utterance.retries).toMatchObject([{ waitMs: 38_000 }]);
  });
});

test("DeepSeek gets its reasoning back, and takes a fork of another model's calls", async () => {
  const { cantrip, llm, requests, rejected } = await connect('custom', 'deepseek', [work, fine, fine]);
  await cantrip().cast('Go').answer();
  expect([requests[1].body.messages[1].reasoning_content, rejected]).toEqual(['Let me see.', []]);
  expect(await forkTo(llm)).toBe('Fine.');
});

test("Mistral's content in a list is read as text", async () => {
  const events = [chunk({ content: [{ type: 'text', text: 'It is ' }] }), chunk({ content: '42.' }, 'stop')];
  expect(await (await connect('custom', 'chatOnly', [events])).cantrip().cast('Go').answer()).toBe(
    'It is 42.',
  );
});

describe('images', () => {
  const camera = plainGate('camera', (_, { show }) => show({ images: [pixel] }));
  const base64 = pixel.split(',')[1];

  test.each([
    ['openai', { type: 'input_image', image_url: pixel }],
    ['custom', { type: 'image_url', image_url: { url: pixel } }],
    ['anthropic', { type: 'image', source: { type: 'base64', media_type: 'image/png', data: base64 } }],
  ])("%s is sent the user's and a gate's", async (preset, part) => {
    const calls = [
      ['a', 'camera', {}],
      ['b', 'camera', {}],
    ];
    const { cantrip, requests, rejected } = await connect(preset, undefined, [{ calls }, fine]);
    await cantrip({ gates: [camera] })
      .cast('Go', { images: [Buffer.from(base64, 'base64')] })
      .answer();
    const sent = requests.map(({ text }) => text.split(JSON.stringify(part).slice(0, -1)).length - 1);
    expect([sent, rejected]).toEqual([[1, 3], []]);
  });

  test("a model that takes none is told of a gate's, and fails on the user's", async () => {
    const blind = refuse(500, { error: { message: 'image input is not supported' } });
    const reply = ({ messages }) =>
      JSON.stringify(messages).includes(base64) ? blind : messages.length > 1 ? fine : calling('camera');
    const { cantrip, requests } = await connect('llama.cpp', 'chatOnly', reply);
    expect(
      await cantrip({ gates: [camera] })
        .cast('Go')
        .answer(),
    ).toBe('Fine.');
    expect(requests.at(-1).text).toContain('An image is left out');
    await expect(
      cantrip()
        .cast('Go', { images: [pixel] })
        .answer(),
    ).rejects.toThrow(withCode('images_refused'));
  });

  test.each(['photo.png', Buffer.from('Not a picture at all')])('%s is refused at once', (image) => {
    expect(() => scriptedCantrip([]).cast('Go', { images: [image] })).toThrow(withCode('bad_image'));
  });
});

test.each(['ollama', 'none', 'sk-no-key-required'])(
  'the placeholder key %s is sent, and masks nothing',
  async (apiKey) => {
    const { cantrip, requests } = await connect('ollama', 'chatOnly', [{ text: `Use ${apiKey}.` }], {
      apiKey,
    });
    expect(await cantrip().cast('Go').answer()).toBe(`Use ${apiKey}.`);
    expect(requests[0].headers.authorization).toBe(`Bearer ${apiKey}`);
  },
);

test('the connection test does not wait for the end of a rambling reply', async () => {
  const endless = (response) => streamEvents(response, [chunk({ content: 'Well, '.repeat(200) })]);
  const { llm } = await connect('custom', 'chatOnly', [calling('ping'), endless, endless]);
  expect(await callTestTool(llm)).toMatch(/^Well, .*…$/);
  await expect(callTestTool(llm)).rejects.toThrow(withCode('no_tool_call'));
});
