import { once } from 'node:events';
import { createServer } from 'node:http';
import { AgentCard, ListTasksRequest, Message, SendMessageRequest, Task, TaskState } from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';
import { expect, onTestFinished, test, vi } from 'vitest';
import { agentsHost } from '../main/host/agents/test-support/agents.ts';
import { listen } from '../relay/address.ts';
import { connect } from './connection.ts';
import { answerFrom } from './index.ts';
import { startA2aServer } from './server.ts';

const TOKEN = 'made-up-token-0123456789';
const onLoopback = (server) => listen(server, { host: '127.0.0.1', port: 0 });

async function served(handlers) {
  const agents = Object.entries(handlers).map(([name, handle]) => ({
    name,
    ask: (payload, options) => ({
      request: 'r1',
      answer: Promise.resolve().then(() => handle(payload, options)),
    }),
  }));
  const server = await startA2aServer({ listen: onLoopback, token: () => TOKEN, agents: () => agents });
  onTestFinished(() => server.close());
  return server;
}

function context(more = {}) {
  const streamed = [];
  return { streamed, signal: new AbortController().signal, stream: (text) => streamed.push(text), ...more };
}

test('text is streamed once, data stays data, a conversation goes on, and an error is carried', async () => {
  const seen = [];
  const { origin } = await served({
    'Café desk'(payload, { onText, conversation }) {
      seen.push(conversation);
      if (payload === 'fail') throw new Error('The till is closed');
      for (const piece of ['One ', 'moment']) onText(piece);
      return typeof payload === 'string' ? 'Tea' : { got: payload };
    },
  });
  const ask = answerFrom(`${origin}/agents/Café desk`, { token: TOKEN });
  const first = context({ conversation: 'c' });
  expect([await ask('Drink?', first), first.streamed]).toEqual(['Tea', ['One ', 'moment']]);
  expect(await ask([1, { a: null }], context({ conversation: 'c' }))).toEqual({ got: [1, { a: null }] });
  await expect(ask('fail', context())).rejects.toThrow('ended as "failed". The till is closed');
  expect([seen[1] === seen[0], seen[2] === seen[0]]).toEqual([true, false]);
});

test('a cancel reaches the work', async () => {
  const work = Promise.withResolvers();
  const { origin } = await served({
    async Slow(_, { signal, onText }) {
      onText('Working');
      await once(signal, 'abort');
      work.resolve('cancelled');
      throw signal.reason;
    },
  });
  const asker = new AbortController();
  const asked = answerFrom(origin, { token: TOKEN })(
    'Go',
    context({ signal: asker.signal, stream: () => asker.abort() }),
  );
  await expect(asked).rejects.toThrow();
  expect(await work.promise).toBe('cancelled');
});

test('a task outlives its call, and can be subscribed to', async () => {
  const answer = Promise.withResolvers();
  const { origin } = await served({ Slow: () => answer.promise });
  const client = await connect(origin, TOKEN, new AbortController().signal);
  const message = { messageId: 'm', role: 'ROLE_USER', parts: [{ text: 'Go' }] };
  const send = (more) =>
    client.sendMessage(
      SendMessageRequest.fromJSON({
        message: { ...message, ...more },
        configuration: { returnImmediately: true },
      }),
    );
  const { id } = await send();
  await expect(send({ taskId: id })).rejects.toThrow('takes no further message');
  const events = [];
  for await (const { payload } of client.resubscribeTask({ id })) {
    events.push(payload.$case);
    answer.resolve('Done');
  }
  expect(events).toEqual(['task', 'artifactUpdate', 'statusUpdate']);
  const { tasks } = await client.listTasks(ListTasksRequest.fromJSON({ includeArtifacts: true }));
  expect(tasks.map(Task.toJSON)).toMatchObject([{ id, artifacts: [{ parts: [{ text: 'Done' }] }] }]);
});

test('a call needs the token and our own address, and each refusal names its cause', async () => {
  const { origin } = await served({ A: () => 'a', B: () => 'b' });
  const ask = (url, token) => answerFrom(url, { token })('Hi', context());
  await expect(ask(`${origin}/agents/A`)).rejects.toThrow('secrets set A2A_TOKEN');
  await expect(ask(`${origin}/agents/A`, 'wrong')).rejects.toThrow('status 401');
  await expect(ask(`${origin}/agents/C`, TOKEN)).rejects.toThrow('404');
  expect(await ask(`${origin}/agents/B/.well-known/agent-card.json`, TOKEN)).toBe('b');
  const card = await (await fetch(`${origin}/agents/A/.well-known/agent-card.json`)).json();
  expect(card.securitySchemes).toEqual({ token: { httpAuthSecurityScheme: { scheme: 'Bearer' } } });
  expect(await (await fetch(`${origin}/.well-known/agent-card.json`)).text()).toContain('/agents/B/');
  expect((await fetch(`${origin}/agents`, { headers: { origin: 'http://127.0.0.1:9' } })).status).toBe(403);

  const headers = {
    'content-type': 'application/json',
    'a2a-version': '1.0',
    authorization: `Bearer ${TOKEN}`,
  };
  const send = async (part) => {
    const message = { messageId: 'm', role: 'ROLE_USER', parts: [part] };
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message } });
    return (await (await fetch(`${origin}/agents/A/`, { method: 'POST', headers, body })).json()).error
      .message;
  };
  expect(await send({ raw: 'AAAA' })).toContain('no files');
  expect(await send({ text: 'x'.repeat(200_000) })).toBe('A request may have 102400 bytes.');
});

/** An agent of the SDK's own making, which does not stream, asks a question, and has its card on another port. */
async function outsideAgent() {
  const store = new InMemoryTaskStore();
  const tokens = [];
  const [cards, calls] = [express(), express()];
  const [cardPort, callPort] = await Promise.all(
    [cards, calls].map((app) => {
      const server = createServer(app);
      onTestFinished(() => server.close().closeAllConnections());
      return onLoopback(server);
    }),
  );
  const supportedInterfaces = [
    { url: `http://127.0.0.1:${callPort}/`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' },
  ];
  const card = AgentCard.fromJSON({ name: 'Weather', supportedInterfaces, capabilities: {} });
  const requestHandler = new DefaultRequestHandler(card, store, {
    async execute({ taskId, contextId, task, userMessage }, bus) {
      const text = task ? `Rain in ${userMessage.parts[0].content.value}` : 'Which town?';
      const message = Message.fromJSON({
        messageId: crypto.randomUUID(),
        role: 'ROLE_AGENT',
        parts: [{ text }],
      });
      const state = task ? TaskState.TASK_STATE_COMPLETED : TaskState.TASK_STATE_INPUT_REQUIRED;
      bus.publish(
        AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } })),
      );
      bus.publish(AgentEvent.statusUpdate({ taskId, contextId, status: { state, message } }));
    },
  });
  cards.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  calls.use((request, _, next) => next(void tokens.push(request.headers.authorization)));
  calls.use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  return {
    url: `http://127.0.0.1:${cardPort}`,
    tokens,
    forget: () => vi.spyOn(store, 'load').mockResolvedValueOnce(undefined),
  };
}

test('an outside agent joins by its address, and its token goes to no other that its card names', async () => {
  const { url, tokens } = await outsideAgent();
  const { api, agents, start, a2a } = await agentsHost(undefined, { a2aPort: 0 });
  await agents.create({ name: 'Weather', template: 'a2a', url });
  await agents.secrets.set({ name: 'A2A_TOKEN', value: 'made-up-outside-token' });
  await agents.secrets.grant({ name: 'A2A_TOKEN', agents: ['Weather'] });
  await agents.secrets.set({ name: 'CONCLAVE_A2A_TOKEN', value: TOKEN });
  await start('Weather');

  const ask = answerFrom(a2a.origin, { token: TOKEN });
  expect(await ask('Weather?', context({ conversation: 'c' }))).toBe('Which town?');
  expect(await ask('Ghent', context({ conversation: 'c' }))).toBe('Rain in Ghent');
  await ask('Weather?', context({ conversation: 'd' }));
  expect(await ask(TOKEN, context({ conversation: 'd' }))).toBe('Rain in [secret]');
  expect(new Set(tokens)).toEqual(new Set([undefined]));
  const [{ id }] = await api.requests.list({ limit: 1 });
  expect((await api.requests.get({ id })).gaps).toEqual([expect.stringContaining("Weather's model calls")]);
});

test('a conversation goes on after the outside agent has lost the task that waited for a reply', async () => {
  const { url, forget } = await outsideAgent();
  const ask = answerFrom(url);
  expect(await ask('Weather?', context({ conversation: 'c' }))).toBe('Which town?');
  forget();
  await expect(ask('Ghent', context({ conversation: 'c' }))).rejects.toThrow(/could not be asked/);
  expect(await ask('Weather?', context({ conversation: 'c' }))).toBe('Which town?');
});

test('a reply that is too long is refused while it is read', async () => {
  const server = createServer((_, response) => response.end(Buffer.alloc(33 * 1024 * 1024, ' ')));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const ask = answerFrom(`http://127.0.0.1:${server.address().port}`);
  await expect(ask('Go', context())).rejects.toThrow(/more than 32/);
});

test("a client's mistake is refused by its code, and prints nothing", async () => {
  const printed = vi.spyOn(console, 'error');
  onTestFinished(() => printed.mockRestore());
  const { origin } = await served({ Echo: (payload) => payload });
  async function call(method, params, version = '1.0') {
    const response = await fetch(`${origin}/agents/echo`, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${TOKEN}`,
        'content-type': 'application/json',
        'a2a-version': version,
      },
      body: JSON.stringify({ jsonrpc: '2.0', id: 7, method, params }),
    });
    return response.json();
  }
  const message = { messageId: 'm', role: 'ROLE_USER', parts: [{ text: 'Hello' }] };
  const { id } = (await call('SendMessage', { message })).result.task;
  const refusals = [
    await call('SendMessage', { message }, '0.3'),
    await call('SubscribeToTask', { id: 'none' }),
    await call('SubscribeToTask', { id }),
    await call('SendStreamingMessage', { message: { ...message, taskId: 'none' } }),
    await call('SendStreamingMessage', { message: { ...message, parts: [] } }),
  ];
  expect(refusals.map(({ id, error }) => `${id} ${error.code}`)).toEqual([
    '7 -32009',
    '7 -32001',
    '7 -32004',
    '7 -32001',
    '7 -32602',
  ]);
  expect(refusals[0].error.message).toContain('"A2A-Version: 1.0"');
  for (const [type, code] of [
    ['application/json', -32700],
    ['text/plain', -32005],
  ] as const) {
    const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': type };
    const response = await fetch(`${origin}/agents/Echo/`, { method: 'POST', headers, body: '{bad' });
    expect(await response.json()).toMatchObject({ error: { code } });
  }
  expect(printed).not.toHaveBeenCalled();
});
