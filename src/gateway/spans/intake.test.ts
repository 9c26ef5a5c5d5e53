import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { programGraph } from '../../model/loom/program-graph.ts';
import { chatSpan, otlp, span, spanGateway, spanId, TRACE } from '../test-support/spans.ts';
import { ask, post, SECRET, user } from '../test-support/test-gateway.ts';

/** Made by the encoder of OpenTelemetry's Python SDK. */
const protobuf = readFileSync(new URL('./fixtures/python-sdk.pb', import.meta.url));
const asProtobuf = { 'content-type': 'application/x-protobuf' };
const within = (n: number) => ({ traceparent: `00-${TRACE}-${spanId(n)}-01` });

test('protobuf is read, packed or not, and a batch that is sent again adds nothing', async () => {
  const { env, turns, spans, sent, charged } = await spanGateway();
  for (const [body, more] of [
    [protobuf, {}],
    [gzipSync(protobuf), { 'content-encoding': 'gzip' }],
  ] as const) {
    const response = await fetch(`${env.OTEL_EXPORTER_OTLP_ENDPOINT}/v1/traces`, {
      method: 'POST',
      body,
      headers: { ...asProtobuf, ...more },
    });
    expect([response.status, response.headers.get('content-type'), await response.text()]).toEqual([
      200,
      'application/x-protobuf',
      '',
    ]);
  }
  const [turn, second] = await turns();
  expect([turn.intent, turn.utterance.reply.text, turn.utterance.reply.stop, second]).toEqual([
    'Ça va ?',
    'Très bien',
    'length',
    undefined,
  ]);
  expect([sent(turn.id).body.temperature, spans.ofThread(turn.entityId)[turn.id].speaker]).toEqual([
    0.5,
    'Clerk',
  ]);
  expect(spans.latest('Caller', 9).spans.at(-1)).toMatchObject({ name: 'till', error: 'Jammed' });
  expect(turn.utterance.cost).toBeGreaterThan(0);
  expect(charged).toEqual([15]);
});

test('each fault has the status that OTLP gives it, and stores nothing', async () => {
  const { env, spans, database } = await spanGateway();
  const url = env.CONCLAVE_SPANS;
  const good = otlp([span(1, {})]);
  const raw = (body: Uint8Array, headers: object) =>
    fetch(url, { method: 'POST', body, headers: { ...asProtobuf, ...headers } });
  const faults: [number, Response][] = [
    [400, await post(url, '{"resourceSpans":')],
    [400, await post(url, '[]')],
    [400, await raw(protobuf.subarray(0, 200), {})],
    [400, await raw(protobuf, { 'content-encoding': 'gzip' })],
    [401, await post(url.replace(/spans\/[\w-]+/, 'spans/wrong'), good)],
    [403, await post(url, good, { origin: 'http://localhost:3000' })],
    [404, await post(url.replace('traces', 'trace'), good)],
    [405, await fetch(url)],
    [413, await raw(gzipSync(Buffer.alloc(65 * 1024 * 1024), { level: 1 }), { 'content-encoding': 'gzip' })],
    [415, await post(url, good, { 'content-type': 'text/plain' })],
    [415, await post(url, good, { 'content-encoding': 'br' })],
    [200, await post(url.replace('traces', 'metrics'), { resourceMetrics: [] })],
    [200, await post(url, {})],
  ];
  expect(faults.map(([, { status }]) => status)).toEqual(faults.map(([status]) => status));
  expect(await faults[4]?.[1].json()).toEqual({ message: expect.stringContaining('token') });
  expect(spans.senders()).toEqual([]);

  const partly = await post(url, otlp([span(1, {}), span(2, {}, { traceId: 'xyz' })]));
  expect(await partly.json()).toMatchObject({ partialSuccess: { rejectedSpans: '1' } });
  database.pragma('query_only = ON');
  expect((await post(url, otlp([span(3, {})]))).status).toBe(503);
});

describe('a span and the record of its call are one turn, charged once', () => {
  const question = { messages: [user('Which shelf?')] };

  test.each([
    ['the trace context', chatSpan(1, 'Reworded', 'Hidden', { 'gen_ai.usage.input_tokens': 7 }), within(1)],
    ["the provider's id", span(1, { 'gen_ai.request.model': 'm', 'gen_ai.response.id': 'reply_1' }), {}],
    ['what was said', chatSpan(1, 'Which shelf?', ' Shelf 12\n'), {}],
  ])('by %s', async (_, sent, headers) => {
    const { env, send, turns, charged, spans } = await spanGateway([{ text: 'Shelf 12', id: 'reply_1' }]);
    await ask(env.OPENAI_BASE_URL, 'chat-completions', question, headers);
    await send(sent);
    const [turn, ...others] = await turns();
    expect([turn.utterance.details, others, charged]).toEqual([undefined, [], [1005]]);
    expect(spans.latest('Caller', 9).links).toMatchObject([{ turnId: turn.id }]);
  });

  test('when the span comes while the call is open', async () => {
    const [arrived, release] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    const { env, send, turns, charged } = await spanGateway(async () => {
      arrived.resolve();
      await release.promise;
      return { text: 'Shelf 12' };
    });
    const asked = ask(env.OPENAI_BASE_URL, 'chat-completions', question);
    await arrived.promise;
    expect((await send(chatSpan(1, 'Which shelf?', 'Shelf 12'))).status).toBe(200);
    release.resolve();
    await asked;
    expect([(await turns()).length, charged]).toEqual([1, [1005]]);
  });

  test('when the span comes before the call', async () => {
    const { env, send, turns, threads, charged } = await spanGateway([{ text: 'Shelf 12', id: 'reply_1' }]);
    await send(chatSpan(1, 'Which shelf?', 'Shelf 12', { 'gen_ai.response.id': 'reply_1' }));
    await turns();
    await ask(env.OPENAI_BASE_URL, 'chat-completions', question);
    expect([(await threads()).length, (await turns()).length, charged]).toEqual([1, 1, [1005]]);
  });

  test('when the span comes after its process has ended', async () => {
    const { env, send, turns, gateway } = await spanGateway([{ text: 'Shelf 12' }]);
    await ask(env.OPENAI_BASE_URL, 'chat-completions', question, within(1));
    await turns();
    await gateway.dismiss('Caller', true);
    await send(chatSpan(1, 'Which shelf?', 'Shelf 12'));
    expect(await turns()).toHaveLength(1);
  });

  test('when two instrumentors report it, or one wraps its span in another', async () => {
    const { send, turns, charged } = await spanGateway();
    await send(
      chatSpan(1, 'Which shelf?', 'Shelf 12', {}, { parent: 2 }),
      chatSpan(2, 'Which shelf?', 'Shelf 12'),
      chatSpan(3, 'Which shelf?', 'Shelf 12', {}, { scope: 'another' }),
    );
    expect([(await turns()).length, charged]).toEqual([1, [1005]]);
  });

  test('when the call failed', async () => {
    const { env, send, threads } = await spanGateway([(response) => response.writeHead(401).end('{}')]);
    await ask(env.OPENAI_BASE_URL, 'chat-completions', question);
    await send(span(1, { 'openinference.span.kind': 'LLM' }, { status: { code: 2, message: 'No key' } }));
    expect(await threads()).toMatchObject([{ turns: 1, status: 'failed' }]);
  });

  test('but calls that are alike stay apart, and so does one that went around the gateway', async () => {
    const { env, send, turns, charged } = await spanGateway(() => ({ text: 'Shelf 12', id: 'same' }));
    for (const _ of [1, 2]) await ask(env.OPENAI_BASE_URL, 'chat-completions', question);
    const elsewhere = chatSpan(1, 'Which floor?', 'The third', { 'gen_ai.response.id': 'same' });
    await send(elsewhere, ...[2, 3, 4].map((n) => chatSpan(n, 'Which shelf?', 'Shelf 12')));
    const told = (await turns()).map(({ intent, utterance }: any) => [intent, utterance.details?.reported]);
    expect(told).toEqual([
      ['Which shelf?', undefined],
      ['Which shelf?', undefined],
      ['Which floor?', 'whole'],
      ['Which shelf?', 'whole'],
    ]);
    expect(charged).toHaveLength(4);
  });
});

test('secrets are masked in spans and in the turns made of them', async () => {
  const { send, turns, database } = await spanGateway();
  const key = `sk-ant-api03-${'x7Q'.repeat(30)}`;
  const tool = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.call.arguments': { to: `${'a'.repeat(130)}${SECRET}` },
  };
  await send(
    chatSpan(1, `Use ${SECRET}`, `Using ${key}`),
    span(2, tool, { name: SECRET, status: { code: 2, message: `Bad ${key}` } }),
  );
  expect(await turns()).toHaveLength(1);
  const stored = JSON.stringify(
    ['loom_spans', 'loom_entries'].map((table) => database.prepare(`SELECT body FROM ${table}`).all()),
  );
  expect(stored).not.toMatch(/stored-sec|x7Qx7Q/);
});

test('a span runs from its start until its end, or that of its process', async () => {
  const { send, spans, gateway } = await spanGateway();
  const agent = (n: number, more = {}) =>
    span(n, { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': `A${n}` }, more);
  const running = () =>
    programGraph('spans', spans.latest('Caller', 9).spans, []).parts.flatMap((part) =>
      part.running ? part.name : [],
    );
  await send(agent(1, { endTimeUnixNano: '0' }), agent(2, { endTimeUnixNano: '0' }));
  expect(running()).toEqual(['A1', 'A2']);
  await send(agent(1), agent(1, { endTimeUnixNano: '0' }));
  expect(running()).toEqual(['A2']);
  await gateway.dismiss('Caller', false);
  expect(running()).toEqual([]);
});

test.each([
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:1' }, {}],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://127.0.0.1:1' }, {}],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, {}],
  [{}, { '.env.local': 'OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1' }],
  [{}, { 'main.py': 'os.environ.setdefault("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:1")' }],
  [{}, { 'main.py': 'from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter' }],
])('an agent keeps the collector that it names: %j %j', async (env, files) => {
  const { admit } = await spanGateway();
  expect(Object.keys(admit(env, files)).filter((name) => name.startsWith('OTEL_'))).toEqual([]);
});
