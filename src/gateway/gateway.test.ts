import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { modulePath } from '../base/node/paths.ts';
import { joinRelay, nodeScriptAgent } from '../main/host/agents/test-support/agents.ts';
import { firstOf, loomHost, mockModel, parseJsonLines } from '../main/host/loom/test-support/loom-host.ts';

const KEY = 'sk-made-up-provider-key';
const tools = [
  { type: 'function', function: { name: 'weather', description: 'Look outside', parameters: {} } },
];
const user = (content) => ({ role: 'user', content });

/** OpenAI's own client, on the address that the host gave a running agent. */
async function throughGateway(reply, env?) {
  const host = await loomHost();
  const model = await mockModel(reply);
  await host.useModel(model, KEY);
  const shown =
    'const { OPENAI_BASE_URL, OPENAI_API_KEY, OPENAI_MODEL } = process.env;\nconsole.log("GIVEN", OPENAI_BASE_URL, OPENAI_API_KEY, OPENAI_MODEL, "END");';
  host.write(
    'Caller',
    nodeScriptAgent(`${joinRelay}${shown}`, {
      env: env ?? { OPENAI_BASE_URL: '', OPENAI_API_KEY: '', OPENAI_MODEL: '' },
    }),
  );
  await host.start('Caller');
  const [baseURL, apiKey, named] = (await host.printed('Caller', /GIVEN (.*) END/)).split(' ');
  const client = new OpenAI({ baseURL, apiKey, maxRetries: 0 });
  const chat = (messages, rest = {}) => client.chat.completions.create({ model: named, messages, ...rest });
  return { ...host, model, client, chat, baseURL, apiKey };
}

test('calls pass unchanged with the key added, and those that extend a history join its thread', async () => {
  const { chat, model, apiKey, threads, turns, loom, exported } = await throughGateway(({ messages }) =>
    messages.at(-1).content === 'Rain?'
      ? { calls: [['weather', { city: 'Oslo' }]] }
      : { text: `Seen ${messages.length}` },
  );
  expect(apiKey).not.toBe(KEY);
  const messages = [{ role: 'system', content: 'Be brief.' }, user('Rain?')];
  const { message } = (await chat(messages, { tools })).choices[0];
  messages.push(
    { ...message, refusal: null },
    { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'wet' },
  );
  const chunks = await Array.fromAsync(await chat(messages, { tools, stream: true }));
  messages.push({
    role: 'assistant',
    content: chunks.map(({ choices }) => choices[0].delta.content ?? '').join(''),
  });
  await chat([...messages, user('Thanks')], { tools });

  expect(model.requests[0]).toMatchObject({
    url: '/v1/chat/completions',
    headers: { authorization: `Bearer ${KEY}` },
  });
  expect(model.requests[1].raw).toBe(
    JSON.stringify({ model: 'gpt-4o', messages: messages.slice(0, 4), tools, stream: true }),
  );
  await expect
    .poll(threads)
    .toMatchObject([{ agent: 'Caller', title: 'Rain?', turns: 3, priced: 3, forks: 0, status: 'completed' }]);
  const [first, second, third] = await turns();
  expect(first.observation.gates).toMatchObject([{ gate: 'weather', args: '{"city":"Oslo"}', value: 'wet' }]);
  expect(second.utterance.reply).toMatchObject({ text: 'Seen 4', estimated: true });
  expect(third.utterance.reply.usage).toEqual({ prompt: 1000, completion: 50, cached: 800 });
  for (const [index, { id }] of [first, second, third].entries())
    expect((await loom.sent({ id })).value.body).toEqual(model.requests[index].body);
  expect(parseJsonLines(await exported({ format: 'chat' }))).toEqual([
    { tools, messages: [...model.requests[2].body.messages, { role: 'assistant', content: 'Seen 6' }] },
  ]);
});

test('calls that extend one history at once become forks, and a plain thread can be forked from the app', async () => {
  const { chat, threads, turns, loom, ending } = await throughGateway(({ messages }) => ({
    text: `Re: ${messages.at(-1).content}`,
  }));
  await chat([user('Start')]);
  const history = [user('Start'), { role: 'assistant', content: 'Re: Start' }];
  await Promise.all(['A', 'B', 'C'].map((text) => chat([...history, user(text)])));
  await chat([user('Other')]);
  await expect
    .poll(() => threads())
    .toMatchObject([{ title: 'Other' }, { title: 'Start', turns: 4, forks: 2 }]);
  const [first, ...rest] = await turns();
  expect(rest.map(({ parentId }) => parentId)).toEqual([first.id, first.id, first.id, null]);

  // The last of the three is in a branch that the gateway forked.
  const [fork] = await loom.fork({ from: rest[2].id, intent: 'Mine' });
  expect(await ending(fork)).toEqual({ status: 'completed', value: 'Re: Mine' });
});

test("an agent's own key goes only to its own provider, and is masked; a refusal is passed on and recorded", async () => {
  const ownKey = 'sk-made-up-agent-key';
  const own = await mockModel(() => ({ refuse: [401, `Incorrect key ${ownKey}`] }));
  const { chat, model, entries, baseURL, api } = await throughGateway(() => ({}), {
    OPENAI_BASE_URL: own.baseUrl,
    OPENAI_API_KEY: ownKey,
    OPENAI_MODEL: 'm',
  });
  await expect(chat([user('Hi')])).rejects.toMatchObject({ status: 401 });
  expect([own.requests[0].headers.authorization, model.requests]).toEqual([`Bearer ${ownKey}`, []]);
  const lastEnding = async () => (await entries()).at(-1)?.ending;
  await expect
    .poll(async () => (await lastEnding())?.error.message)
    .toBe('The provider answered 401: Incorrect key [secret]');

  own.close();
  await expect(chat([user('Hi')])).rejects.toMatchObject({ status: 502 });
  // A call that failed waits for its retry, or for its agent's end.
  await api.agents.stop({ names: ['Caller'] });
  await expect.poll(async () => (await lastEnding())?.error.message).toMatch(/The call to .* failed/);
  expect((await fetch(new URL('/guess/v1/models', baseURL))).status).toBe(404);
  expect((await fetch(`${baseURL}/models`, { headers: { origin: 'http://page.test' } })).status).toBe(404);
});

test('a fork of a recorded turn goes where that call went, with its key and its own system prompt, or is refused', async () => {
  const own = await mockModel(() => ({ text: 'Mine' }));
  const env = { OPENAI_BASE_URL: own.baseUrl, OPENAI_API_KEY: 'sk-made-up-agent-key', OPENAI_MODEL: 'm' };
  const { chat, model, turns, loom, ending, write, workspace } = await throughGateway(
    () => ({ text: 'Default' }),
    env,
  );
  const system = (content) => ({ role: 'system', content });
  await chat([system('First'), user('One')]);
  await chat([system('Second'), user('One'), { role: 'assistant', content: 'Mine' }, user('Two')]);
  await expect.poll(() => turns()).toHaveLength(2);
  const from = (await turns())[1].id;

  await ending((await loom.fork({ from, intent: 'Three' }))[0]);
  const shell = { ...process.env, OPENAI_BASE_URL: model.baseUrl, OPENAI_MODEL: 'm' };
  const command = [modulePath('cli/main'), '--workspace', workspace.root, 'loom', 'fork', from, 'Four'];
  expect((await promisify(execFile)(process.execPath, command, { env: shell })).stdout).toBe('Mine\n');
  for (const { headers, body } of own.requests.slice(2))
    expect([headers.authorization, body.messages[0]]).toEqual([
      `Bearer ${env.OPENAI_API_KEY}`,
      system('Second'),
    ]);
  expect([own.requests.length, model.requests.length]).toEqual([4, 0]);

  write('Caller', nodeScriptAgent('', { env: {} }));
  await expect(loom.fork({ from, intent: 'Five' })).rejects.toThrow(
    /This call went to http.*Choose the provider/,
  );
  const [chosen] = await loom.fork({ from, intent: 'Five', model: { provider: 'mock' } });
  expect(await ending(chosen)).toMatchObject({ value: 'Default' });
});

test('a program that exits at once has its last call stored and concluded, and its row keeps what was not recorded', async () => {
  const host = await loomHost();
  const model = await mockModel(() => ({ calls: [['final_result', { total: 3 }]] }));
  const source = `const post = (path) => fetch(process.env.OPENAI_BASE_URL + path, { method: 'POST', body: '{"messages":[]}' });
    await post('/embeddings');
    await (await post('/chat/completions')).text();
    process.exit(0);`;
  const folder = host.write(
    'Once',
    nodeScriptAgent(source, { relay: false, env: { OPENAI_BASE_URL: model.baseUrl } }),
  );
  await host.agents.start({ names: ['Once'] });
  await host.status('Once').toEqual({ type: 'exited' });
  expect((await host.agents.get({ name: 'Once' })).notRecorded[0].message).toMatch(/POST \/v1\/embeddings/);

  const run = [modulePath('cli/main'), '--workspace', host.workspace.root, 'run', folder];
  expect((await promisify(execFile)(process.execPath, run)).stderr).toMatch(/POST \/v1\/embeddings/);
  expect(await host.threads()).toMatchObject([{ status: 'completed' }, { status: 'completed' }]);
});

test('a stream shows as it comes and can be cancelled; nothing is recorded once that is switched off', async () => {
  const { chat, client, model, loom, threads } = await throughGateway((body) => ({
    text: 'So far',
    hang: body.stream,
  }));
  const reading = Array.fromAsync(await chat([user('Go')], { stream: true })).catch(() => {});
  await expect.poll(() => threads()).toHaveLength(1);
  const [{ id }] = await threads();
  await firstOf(loom.watchThread({ id }), ({ drafts }) => drafts[0]?.text === 'So far');
  await loom.cancel({});
  await reading;
  expect(await threads()).toMatchObject([{ status: 'cancelled' }]);
  await expect.poll(() => model.requests[0].closed).toBe(true);

  await client.chat.completions.create(
    { model: 'm', messages: [user('The engine')] },
    { headers: { 'user-agent': 'conclave/1' } },
  );
  await loom.providers.record({ agent: 'Caller', on: false });
  expect((await chat([user('Private')])).choices[0].message.content).toBe('So far');
  expect(await threads()).toHaveLength(1);
});
