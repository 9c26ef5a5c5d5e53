import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import {
  anthropicReply,
  chunk,
  mockProvider,
  openAiReply,
  protocols,
  refuse,
  streamEvents,
} from '../../llm/test-support/mock-provider.ts';
import { configuredLlm, openLoom, providerLlm, scriptedLlm } from '../index.ts';
import { counter, plainGate, scriptedCantrip, withCode } from '../test-support/cantrips.ts';

const hello = { messages: [{ role: 'user', text: 'Hi' }], tools: [], toolChoice: 'auto', identity: {} };

async function connect(preset, replies, options = {}) {
  const mock = await mockProvider(replies);
  const llm = providerLlm({ preset, model: 'm', baseUrl: mock.baseUrl, ...options });
  return { ...mock, llm, cast: (config = {}) => scriptedCantrip([], { llm, ...config }).cast('Go') };
}

describe.each(protocols)('%s', (preset, reply) => {
  const anthropic = preset === 'anthropic';
  const fine = reply({ text: 'Fine.' });

  test('LLM-6: streams text and parallel calls, and counts cached tokens once', async () => {
    const calls = [
      ['a', 'echo', { text: 'one' }],
      ['b', 'echo', { text: 'two' }],
    ];
    const { llm } = await connect(preset, [reply({ text: 'Looking.', calls })]);
    const deltas = [];
    expect(await llm.query(hello, { onDelta: (kind, text) => kind === 'text' && deltas.push(text) })).toEqual(
      {
        text: 'Looking.',
        calls: calls.map(([id, gate, args]) => ({ id, gate, args: JSON.stringify(args) })),
        usage: { prompt: 1000, cached: 800, completion: 5, cacheWrite: anthropic ? 50 : undefined },
        stop: 'end',
      },
    );
    expect(deltas).toEqual(['Look', 'ing.']);
  });

  test('cancel closes the connection, and the turn is stored as cancelled with what had arrived', async () => {
    let closed;
    const endless = (response) =>
      (closed = once(streamEvents(response, fine.slice(0, anthropic ? 3 : 1)), 'close'));
    const run = (await connect(preset, [endless])).cast();
    for await (const event of run) if (event.type === 'delta') void run.cancel();
    await closed;
    expect(await run.thread()).toMatchObject([
      { ending: { status: 'cancelled' }, utterance: { reply: { text: 'Fi', stop: 'aborted' } } },
    ]);
  });

  test.each([
    ['a stream that ends early', fine.slice(0, -2), 'reply_cut_short'],
    ['a dropped connection', (response) => response.destroy(), 'provider_unreachable'],
    ['a server error', refuse(503, { error: { message: 'Down' } }), 'provider_failed'],
    ['a rate limit', refuse(429, { error: { message: 'Slow down' } }), 'rate_limited'],
    [
      'an error inside a stream',
      [fine[0], { type: 'error', error: { type: 'overloaded_error', message: 'Busy' } }],
      'provider_failed',
    ],
  ])('%s is tried again, by the engine alone', async (_, failure, code) => {
    const { cast, requests } = await connect(preset, [failure, fine]);
    const [turn] = await cast().thread();
    expect(turn).toMatchObject({ ending: { value: 'Fine.' }, utterance: { retries: [{ error: { code } }] } });
    expect(requests).toHaveLength(2);
  });

  test.each([
    [refuse(401, { error: { message: 'Bad key' } }), 'key_refused'],
    [refuse(404, { error: { message: 'No model' } }), 'model_not_found'],
    [(response) => response.setHeader('content-type', 'text/html').end('<p>Sign in'), 'provider_web_page'],
    [refuse(408, {}), 'request_refused'],
    [refuse(409, {}), 'request_refused'],
    [refuse(429, { error: { code: 'insufficient_quota', message: 'Pay' } }), 'quota_exhausted'],
    [[{ type: 'error', error: { type: 'invalid_request_error', message: 'No' } }], 'request_refused'],
    [reply({ text: 'No.', stop: anthropic ? 'refusal' : 'content_filter' }), 'refused'],
  ])('failure %# is not tried again', async (failure, code) => {
    const { cast, requests } = await connect(preset, [failure, fine]);
    expect(await cast().result).toMatchObject({
      error: { code, domain: 'provider', hint: expect.any(String) },
    });
    expect(requests).toHaveLength(1);
  });

  test('a stalled stream is given up', async () => {
    const { llm } = await connect(preset, [(response) => streamEvents(response, fine.slice(0, 1))], {
      idleMs: 200,
    });
    await expect(llm.query(hello)).rejects.toMatchObject({
      info: { code: 'provider_stalled', retry: 'yes' },
    });
  });

  test.each([
    [{ 'retry-after': '7' }, 7000],
    [{ 'retry-after': '7', 'retry-after-ms': '6500' }, 6500],
    [{ 'retry-after': 'Fri, 01 Jan 2100 00:00:00 GMT' }, 60_000],
  ])('waits as %o asks, up to a minute', async (headers, waitMs) => {
    const run = (await connect(preset, [refuse(429, {}, headers)])).cast();
    for await (const event of run) if (event.type === 'retry') void run.cancel();
    expect((await run.thread())[0].utterance.retries).toMatchObject([{ waitMs }]);
  });

  test.each(anthropic ? ['max_tokens', 'schema_enforcement_failed'] : ['length'])(
    'no call runs after %s, and the history stays valid',
    async (stop) => {
      const count = counter();
      const calls = [
        ['a', 'count', {}],
        ['b', 'count', '{"n": 1, "cut'],
      ];
      const { cast, requests } = await connect(preset, [reply({ calls, stop }), fine]);
      const [first, second] = await cast({ gates: [count.gate] }).thread();
      expect([count.runs, first.utterance.reply.calls[1].args, second.terminated]).toEqual([
        0,
        '{"n": 1, "cut',
        true,
      ]);
      expect(JSON.stringify(requests[1].body)).not.toContain('"cut');
    },
  );

  test('a server that refuses a forced tool is asked again without, and the model is prompted instead', async () => {
    const refusal = refuse(400, { error: { message: 'tool_choice is not supported' } });
    const { cast, requests } = await connect(preset, [
      refusal,
      fine,
      reply({ calls: [['a', 'done', { answer: 1 }]] }),
    ]);
    expect(await cast({ identity: { toolChoice: 'required' } }).answer()).toBe(1);
    expect(requests.map(({ body }) => body.tool_choice.type ?? body.tool_choice)).toEqual([
      anthropic ? 'any' : 'required',
      'auto',
      'auto',
    ]);
  });

  test.each([
    refuse(400, { error: { code: 'context_length_exceeded', message: 'Too much' } }),
    refuse(400, {
      type: 'error',
      error: { type: 'invalid_request_error', message: 'prompt is too long: 9 > 8' },
    }),
    refuse(500, { error: { type: 'exceed_context_size_error', message: 'Too much' } }),
    anthropic ? reply({ text: 'Hm', stop: 'model_context_window_exceeded' }) : [],
  ])('LLM-2: overflow %# folds and tries once more', async (overflow) => {
    const work = reply({ calls: [['a', 'echo', { text: 'x' }]] });
    const { cast, requests } = await connect(preset, [work, overflow, fine, work, overflow, overflow]);
    expect(await cast().answer()).toBe('Fine.');
    expect(JSON.stringify(requests[2].body.messages)).toContain('[Folded: turns 1-1]');
    expect(await cast().result).toMatchObject({ error: { code: 'context_overflow', domain: 'context' } });
  });

  test('LLM-7: a result without its call is never sent, nor a call without its result', async () => {
    const { llm, requests } = await connect(preset, []);
    const asked = { role: 'assistant', calls: [{ id: 'a', gate: 'g', args: '{}' }] };
    const query = (...more) => llm.query({ ...hello, messages: [...hello.messages, ...more] });
    await expect(query(asked, { role: 'tool', callId: 'b', text: '' })).rejects.toThrow(
      withCode('unpaired_result'),
    );
    await expect(query(asked)).rejects.toThrow(withCode('unpaired_call'));
    expect(requests).toEqual([]);
  });

  test('nothing of the environment reaches another server', async () => {
    for (const name of ['API_KEY', 'ADMIN_KEY', 'AUTH_TOKEN', 'ORG_ID', 'PROJECT_ID', 'CUSTOM_HEADERS'])
      for (const vendor of ['OPENAI', 'ANTHROPIC']) vi.stubEnv(`${vendor}_${name}`, 'x-leak: leak');
    const { llm, requests } = await connect(preset, [fine]);
    await llm.query(hello);
    expect(JSON.stringify(requests[0].headers)).not.toContain('leak');
    expect(process.env.OPENAI_ORG_ID).toBe('x-leak: leak');
  });

  test('its key stays out of the events, the database and the export, wherever it turns up', async () => {
    const apiKey = `canary-${preset}-4f9a1c7e`;
    const root = folderWith();
    const loom = openLoom(join(root, 'loom.db'));
    const replies = [
      reply({ text: `Is ${apiKey} it?`, calls: [['a', 'leak', { apiKey }]] }),
      refuse(401, { error: { message: `Bad ${apiKey}` } }),
    ];
    const { cast, requests } = await connect(preset, replies, { apiKey });
    const run = cast({ loom, gates: [plainGate('leak', () => ({ [apiKey]: apiKey }))] });
    const events = await Array.fromAsync(run);
    const said = events.flatMap((event) => (event.kind === 'text' ? event.text : [])).join('');
    const files = readdirSync(root).map((name) => readFileSync(join(root, name), 'latin1'));
    const lines = await Array.fromAsync(loom.exportJsonl({ redact: false }));
    await loom.close();
    expect(JSON.stringify(requests[0].headers)).toContain(apiKey);
    expect(said).toBe('Is [secret] it?');
    expect(files.join()).toContain('Is [secret] it?');
    expect(JSON.stringify([events, await run.result, files, lines, requests[1].body])).not.toContain(apiKey);
  });
});

describe('OpenAI-compatible servers', () => {
  const piece = (fields, name, args) =>
    chunk({ tool_calls: [{ ...fields, function: { name, arguments: args } }] });
  test.each([
    [
      'no index',
      [piece({ id: 'a' }, 'f', '{"n"'), piece({}, undefined, ':1}'), piece({ id: 'b' }, 'g', '{}')],
    ],
    [
      'index 0 for both',
      [piece({ index: 0, id: 'a' }, 'f', '{"n":1}'), piece({ index: 0, id: 'b' }, 'g', '{}')],
    ],
    ['no ids', [piece({ index: 0 }, 'f', '{"n":1}'), piece({ index: 0 }, 'g', '{}')]],
    [
      'one id for both',
      [piece({ index: 0, id: 'a' }, 'f', '{"n":1}'), piece({ index: 1, id: 'a' }, 'g', '{}')],
    ],
    [
      'pieces in turn',
      [
        piece({ index: 0, id: 'a' }, 'f', '{"n"'),
        piece({ index: 1, id: 'b' }, 'g', '{}'),
        piece({ index: 0 }, '', ':1}'),
      ],
    ],
    [
      'an object and a custom call',
      [
        piece({ index: 0, id: 'a' }, 'f', { n: 1 }),
        chunk({ tool_calls: [{ index: 1, id: 'b', type: 'custom', custom: { name: 'g', input: '{}' } }] }),
      ],
    ],
  ])(
    'two calls with %s come apart, whatever the finish reason, and usage is estimated',
    async (_, chunks) => {
      const { llm } = await connect('custom', [[...chunks, chunk({}, 'stop')]]);
      const { calls, usage, estimated } = await llm.query(hello);
      expect(calls).toMatchObject([
        { gate: 'f', args: '{"n":1}' },
        { gate: 'g', args: '{}' },
      ]);
      expect(new Set(calls.map(({ id }) => id).filter(Boolean)).size).toBe(2);
      expect([estimated, usage.prompt > 0]).toEqual([true, true]);
    },
  );

  test.each([
    ['openai', 'max_completion_tokens'],
    ['openrouter', 'max_tokens'],
    ['gemini', 'max_tokens'],
    ['ollama', 'max_tokens'],
    ['llama.cpp', 'max_tokens'],
  ])('%s gets %s, and only what is set', async (preset, field) => {
    const { llm, requests } = await connect(preset, [openAiReply({ text: 'Ok' })]);
    await llm.query({ ...hello, identity: { maxTokens: 9, temperature: 0, extra: { seed: 1 } } });
    const fixed = {
      model: 'm',
      messages: [{ role: 'user', content: 'Hi' }],
      stream: true,
      stream_options: { include_usage: true },
    };
    expect(requests[0].body).toEqual({ ...fixed, [field]: 9, temperature: 0, seed: 1 });
  });

  test('signed reasoning goes back to the same model only', async () => {
    const [details, extra_content] = [
      [{ type: 'reasoning.encrypted', data: 'signed' }],
      { google: { thought_signature: 'signed' } },
    ];
    const first = [
      chunk({ reasoning: 'Hm', reasoning_details: details }),
      piece({ id: 'a', extra_content }, 'echo', '{"text":"x"}'),
      chunk({}, 'tool_calls'),
    ];
    const { llm, baseUrl, requests } = await connect('custom', [
      first,
      openAiReply({ text: 'One' }),
      openAiReply({ text: 'Two' }),
    ]);
    const { cast, fork, loom } = scriptedCantrip([], { llm });
    const [turn] = await cast('Go').thread();
    await (await fork(turn.id, { llm: providerLlm({ preset: 'custom', model: 'other', baseUrl }) }))
      .proceed()
      .answer();
    expect(turn.utterance.reply.thinking).toBe('Hm');
    expect(requests[1].body.messages[1]).toMatchObject({
      reasoning_details: details,
      tool_calls: [{ extra_content }],
    });
    expect(JSON.stringify([requests[2].body, await loom.turns()])).not.toContain('signed');
  });

  test("Gemini's error in an array is read", async () => {
    const { llm } = await connect('gemini', [
      refuse(400, [{ error: { code: 400, message: 'Unknown name "x"', status: 'INVALID_ARGUMENT' } }]),
    ]);
    await expect(llm.query(hello)).rejects.toThrow(/answered 400: Unknown name "x"\./);
  });
});

describe('Anthropic', () => {
  test('gets its thinking back in order, all results first in one message, and no sampling fields', async () => {
    const thought = [
      [
        { type: 'thinking', thinking: '', signature: '' },
        [
          { type: 'thinking_delta', thinking: 'Hm' },
          { type: 'signature_delta', signature: 'sig' },
        ],
      ],
      [{ type: 'redacted_thinking', data: 'opaque' }, []],
    ];
    const calls = [
      ['a', 'nothing', {}],
      ['b', 'done', { answer: 1 }],
    ];
    const { llm, requests } = await connect('anthropic', () => anthropicReply({ calls }, thought));
    const identity = {
      system: 'S',
      temperature: 0.5,
      topP: 0.5,
      toolChoice: 'required',
      maxTokens: 32_000,
      extra: { thinking: { type: 'adaptive' } },
    };
    const entity = scriptedCantrip([], { llm, identity }).summon();
    await entity.send('One').answer();
    await entity.send('Two').answer();
    const { messages, tools: _, ...rest } = requests[1].body;
    expect(rest).toEqual({
      model: 'm',
      system: [{ type: 'text', text: 'S', cache_control: { type: 'ephemeral' } }],
      cache_control: { type: 'ephemeral' },
      max_tokens: 32_000,
      stream: true,
      thinking: { type: 'adaptive' },
      tool_choice: { type: 'auto' },
    });
    expect(messages.slice(1).map(({ content }) => content)).toMatchObject([
      [
        { type: 'thinking', thinking: 'Hm', signature: 'sig' },
        { type: 'redacted_thinking', data: 'opaque' },
        { id: 'a' },
        { input: { answer: 1 } },
      ],
      [{ tool_use_id: 'a', is_error: true }, { tool_use_id: 'b', is_error: false }, { text: 'Two' }],
    ]);
  });

  test('a paused reply goes on, as one turn', async () => {
    const { llm, requests } = await connect('anthropic', [
      anthropicReply({ text: 'One, ', stop: 'pause_turn' }),
      anthropicReply({ text: 'two.' }),
    ]);
    expect(await llm.query(hello)).toMatchObject({ text: 'One, two.', usage: { prompt: 2000 } });
    expect(requests[1].body.messages.at(-1)).toEqual({
      role: 'assistant',
      content: [{ type: 'text', text: 'One, ' }],
    });
  });
});

test.each([
  [{ preset: 'openai' }, 'key_required'],
  [{ preset: 'custom' }, 'bad_provider'],
  [{ preset: 'ollama', baseUrl: 'localhost:1' }, 'bad_option'],
])('%o is refused at once', (fields, code) => {
  expect(() => providerLlm({ model: 'm', ...fields })).toThrow(withCode(code));
});

test('the configured model is the fallback until the environment names one', async () => {
  vi.stubEnv('OPENAI_MODEL', undefined);
  const { cast } = scriptedCantrip([], { llm: configuredLlm({ fallback: scriptedLlm(['Scripted.']) }) });
  expect(await cast('Go').answer()).toBe('Scripted.');
  await expect(configuredLlm()()).rejects.toThrow(withCode('no_model'));
  vi.stubEnv('OPENAI_BASE_URL', (await mockProvider([openAiReply({ text: 'Real.' })])).baseUrl);
  vi.stubEnv('OPENAI_API_KEY', 'made-up');
  vi.stubEnv('OPENAI_MODEL', 'm');
  expect(await cast('Go').answer()).toBe('Real.');
});

test('a server that cannot stream is read from its whole completion', async () => {
  const call = { id: 'a', type: 'function', function: { name: 'echo', arguments: '{"text":"one"}' } };
  const message = { role: 'assistant', content: 'Looking.', tool_calls: [call] };
  const usage = { prompt_tokens: 7, completion_tokens: 5 };
  const whole = refuse(200, { choices: [{ message, finish_reason: 'tool_calls' }], usage });
  const { llm } = await connect('custom', [whole]);
  expect(await llm.query(hello)).toMatchObject({
    text: 'Looking.',
    calls: [{ id: 'a', gate: 'echo', args: '{"text":"one"}' }],
    usage: { prompt: 7, completion: 5 },
  });
});

test('an error that is sent with status 200 is reported as itself', async () => {
  const refusal = refuse(200, { error: { type: 'invalid_request_error', message: 'model not loaded' } });
  const { llm } = await connect('custom', [refusal]);
  await expect(llm.query(hello)).rejects.toThrow('model not loaded');
});

test.each([
  ['', '"m". Most base URLs end in /v1.'],
  ['/v1/chat/completions', '"m". A base URL leaves out /chat/completions.'],
  ['/v1', 'serves "m".'],
])('a 404 under the path "%s" names the likely slip', async (path, ending) => {
  const { baseUrl } = await mockProvider([refuse(404, {})]);
  const llm = providerLlm({ preset: 'custom', model: 'm', baseUrl: baseUrl + path });
  const { info } = await llm.query(hello).catch((error) => error);
  expect(info.hint.slice(-ending.length)).toBe(ending);
});
