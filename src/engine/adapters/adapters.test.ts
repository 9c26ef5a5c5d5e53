import { get } from 'node:http';
import { join } from 'node:path';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { describe, expect, onTestFinished, test } from 'vitest';
import { serveHttp } from '../index.ts';
import { acpPair } from '../test-support/acp-client.ts';
import {
  call,
  callEcho,
  hanging,
  lastText,
  plainGate,
  scriptedCantrip,
  texts,
} from '../test-support/cantrips.ts';

async function http(cantrip) {
  const { url, token, close } = await serveHttp(cantrip);
  onTestFinished(close);
  const send = (path, body, { headers, ...init } = {}) =>
    fetch(url + path, {
      method: 'POST',
      body: typeof body === 'string' ? body : JSON.stringify(body),
      headers: { authorization: `Bearer ${token}`, ...headers },
      ...init,
    });
  const post = async (...args) => (await send(...args)).json();
  async function* events(path, body, signal?) {
    const response = await send(path, body, { signal, headers: { accept: 'text/event-stream' } });
    for await (const { event, data } of response.body
      .pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream()))
      yield { event, ...JSON.parse(data) };
  }
  return { url, token, send, post, events };
}

test('PROD-1: the model is sent the same through every adapter', async () => {
  const make = () =>
    scriptedCantrip([{ calls: [{ id: 'a', gate: 'echo', args: { text: 'x' } }] }, { done: 1 }], {
      identity: { system: 'S' },
    });
  const [direct, overHttp, overAcp] = [make(), make(), make()];
  await direct.cast('Go').answer();
  await (await http(overHttp)).post('/v1/cast', { intent: 'Go' });
  const editor = await acpPair(overAcp);
  await editor.prompt(await editor.open(), 'Go');
  expect([overHttp.queries, overAcp.queries]).toEqual([direct.queries, direct.queries]);
});

describe('HTTP', () => {
  test('streams events, takes the answer to a batch, and ends with the result', async () => {
    const script = (query) =>
      query.messages.length === 1 ? { text: 'Asking.', ...call('ask') } : { done: lastText(query) };
    const { events, post } = await http(scriptedCantrip(script, { gates: [plainGate('ask')] }));
    const seen = [];
    for await (const event of events('/v1/cast', { intent: 'Go' })) {
      seen.push(event);
      if (event.event !== 'gate.batch') continue;
      await post(`/v1/entities/${event.entityId}/submit`, {
        batchId: event.batchId,
        outcomes: [{ callId: event.calls[0].id, value: 'yes' }],
      });
    }
    expect(seen).toContainEqual(expect.objectContaining({ event: 'delta', text: 'Asking.' }));
    expect(seen.at(-1)).toMatchObject({ event: 'result', status: 'completed', value: 'yes', turns: 2 });
  });

  test('PROD-7: an entity remembers, also after it was closed, and its answer can be held to a schema', async () => {
    const { post } = await http(
      scriptedCantrip((query) => ({ done: texts(query).filter((text) => text?.startsWith('Say')) }), {
        wards: { maxTurns: 2 },
      }),
    );
    const path = `/v1/entities/${(await post('/v1/entities')).id}`;
    await post(`${path}/send`, { intent: 'Say one' });
    await post(path, undefined, { method: 'DELETE' });
    expect((await post(`${path}/send`, { intent: 'Say two' })).value).toEqual(['Say one', 'Say two']);
    expect(await post(`${path}/turns`, undefined, { method: 'GET' })).toMatchObject([
      { sequence: 1 },
      { sequence: 2 },
    ]);
    expect((await post('/v1/cast', { intent: 'Say', output: { type: 'number' } })).status).toBe('truncated');
  });

  test('a run is cancelled on request, and when its client hangs up', async () => {
    const cantrip = scriptedCantrip((_, signal) => hanging().wait(signal));
    const { events, post, send } = await http(cantrip);
    const path = `/v1/entities/${(await post('/v1/entities')).id}`;
    await events(`${path}/send`, { intent: 'Go' }).next();
    expect((await send(`${path}/send`, { intent: 'More' })).status).toBe(409);
    expect((await post(`${path}/cancel`)).status).toBe('cancelled');
    const client = new AbortController();
    await events('/v1/cast', { intent: 'Go' }, client.signal).next();
    client.abort();
    await expect
      .poll(async () => (await cantrip.loom.turns()).map(({ ending }) => ending?.status))
      .toEqual(['cancelled', 'cancelled']);
  });

  test.each([
    ['/v1/cast', { intent: 'Go' }, { authorization: 'Bearer wrong' }, 401, 'unauthorized'],
    ['/v1/cast', { intent: 'Go' }, { origin: 'http://page.test' }, 403, 'foreign_origin'],
    ['/v1/cast', '{"intent": ', {}, 400, 'bad_json'],
    ['/v1/cast', { intent: 5 }, {}, 400, 'bad_field'],
    ['/v1/cast', { intent: ' ' }, {}, 400, 'intent_required'],
    ['/v1/cast', { intent: 'x'.repeat(5e6) }, {}, 413, 'too_large'],
    ['/v1/entities/nobody/send', { intent: 'Go' }, {}, 404, 'no_such_entity'],
    ['/v1/nothing', {}, {}, 404, 'no_route'],
  ])('refusal %# reaches no model', async (path, body, headers, status, code) => {
    const cantrip = scriptedCantrip([]);
    const response = await (await http(cantrip)).send(path, body, { headers });
    expect([response.status, (await response.json()).error.code, cantrip.queries]).toEqual([
      status,
      code,
      [],
    ]);
  });

  test('answers only to its own address', async () => {
    const { url, token } = await http(scriptedCantrip([]));
    const headers = { host: 'page.test', authorization: `Bearer ${token}` };
    expect(
      (await new Promise((resolve) => get(`${url}/v1/entities/x/turns`, { headers }, resolve))).statusCode,
    ).toBe(403);
  });
});

describe('ACP, with the official client', () => {
  test('PROD-6, PROD-7: a session streams its text and tool calls, remembers, and can be loaded again', async () => {
    const cantrip = scriptedCantrip([callEcho('x'), { done: 'One.' }, 'Two words.', 'Three.']);
    const { agent, open, prompt, updates, said } = await acpPair(cantrip);
    const sessionId = await open();
    expect(await prompt(sessionId, 'First')).toEqual({ stopReason: 'end_turn' });
    expect(updates).toMatchObject([
      { sessionUpdate: 'tool_call', rawInput: { text: 'x' } },
      { status: 'completed' },
      {},
    ]);
    await agent.request('session/prompt', { sessionId, prompt: 'Second' });
    expect(said()).toBe('One.Two words.');

    const later = await acpPair(cantrip);
    await later.agent.request('session/load', { sessionId, cwd: '/', mcpServers: [] });
    await later.prompt(sessionId, 'Third');
    expect(later.said()).toBe('One.Two words.Three.');
    expect(texts(cantrip.queries[3])).toEqual(expect.arrayContaining(['First', 'Second', 'Third']));
  });

  test.each([
    ['allow', '{"sum":3}'],
    ['decline', 'declined'],
  ])("the editor's MCP tools are gates, and it may %s a call", async (choice, told) => {
    const script = (query) =>
      query.messages.length === 1 ? call('sums_add_up', { a: 1, b: 2 }) : lastText(query);
    const { open, prompt, asked, said } = await acpPair(
      ({ gates }) => scriptedCantrip(script, { gates }),
      choice,
    );
    const args = [join(import.meta.dirname, '../test-support/mcp-server.ts')];
    await prompt(
      await open(import.meta.dirname, [{ name: 'sums', command: process.execPath, args, env: [] }]),
      'Add',
    );
    expect(asked).toMatchObject([{ rawInput: { a: 1, b: 2 } }]);
    expect(said()).toContain(told);
  });

  test('cancel, a ward and a failure each end a prompt in their own way', async () => {
    const work = hanging();
    const gates = ['echo', plainGate('wait', (_, { signal }) => work.wait(signal))];
    const { agent, open, prompt } = await acpPair(
      scriptedCantrip([call('wait'), callEcho('x')], { gates, wards: { maxTurns: 1 } }),
    );
    const sessionId = await open();
    const answer = prompt(sessionId, 'One');
    await work.started;
    await agent.notify('session/cancel', { sessionId });
    expect(await answer).toEqual({ stopReason: 'cancelled' });
    expect(await prompt(sessionId, 'Two')).toEqual({ stopReason: 'max_turn_requests' });
    await expect(prompt(sessionId, 'Three')).rejects.toThrow(/no reply 3/);
    await expect(prompt('nothing', 'Four')).rejects.toThrow(/no session "nothing"/);
  });
});
