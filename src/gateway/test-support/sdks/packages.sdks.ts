// `npm run test:sdks`: the providers' real Python packages, against a scripted model on loopback.

import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { type MockReply, mockProvider, refuse } from '../../../llm/test-support/mock-provider.ts';
import { testGateway } from '../test-gateway.ts';

type Variables = Record<string, string>;

/** Gives a proxy that refuses all that would leave this machine, and the hosts that it was asked for. */
async function closedProxy() {
  const asked: string[] = [];
  const server = createServer().on('connect', ({ url = '' }, socket) => {
    asked.push(url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const HTTPS_PROXY = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { asked, env: { HTTPS_PROXY, NO_PROXY: '127.0.0.1' } };
}

async function python(program: string, env: Variables): Promise<unknown> {
  const args = [join(import.meta.dirname, 'calls.py'), program];
  const options = { env: { ...(await closedProxy()).env, ...env } };
  return JSON.parse((await promisify(execFile)(process.env.CONCLAVE_SDK_PYTHON ?? '', args, options)).stdout);
}

const openai = (url: string) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: 'sk-made-up-key-0001' });
const azure = (url: string) => ({ AZURE_OPENAI_ENDPOINT: url, AZURE_OPENAI_API_KEY: 'made-up-key-0002' });
const anthropic = (url: string) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'sk-ant-made-up-0003' });
const gemini = (url: string) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'made-up-key-0004' });

const toolRun: MockReply[] = [
  { thinking: 'Hm', calls: [['call_1', 'look', '{"id":1234567890123456789}']] },
  { text: 'Found it' },
  { text: 'No more' },
];

/** Runs a program without the gateway and then through it. Each provider must get the same bytes and headers. */
async function bothWays(program: string, settings: (url: string) => Variables, replies: MockReply[]) {
  const [alone, behind, parts] = await Promise.all([
    mockProvider(replies),
    mockProvider(replies),
    testGateway(),
  ]);
  const env = settings(behind.baseUrl);
  const expected = await python(program, settings(alone.baseUrl));
  expect(await python(program, { ...env, ...parts.admit(env) })).toEqual(expected);

  const received = ({ requests }: typeof alone) =>
    requests.map(({ path, text, headers: { host, connection, ...headers } }) => ({ path, text, headers }));
  expect(received(behind)).toEqual(received(alone));
  expect(alone.rejected).toEqual([]);
  return { ...parts, expected, env, behind };
}

test.each([
  ['openai_chat', openai, 2],
  ['openai_responses', openai, 2],
  ['azure', azure, 2],
  ['anthropic_messages', anthropic, 2],
  ['gemini', gemini, 3],
])(
  '%s gives the same results alone, through the gateway and from its recording',
  async (program, settings, turns) => {
    const { expected, env, behind, threads, recording } = await bothWays(program, settings, toolRun);
    expect(expected.slice(0, 2)).toEqual([expect.stringContaining('1234567890123456789'), 'Found it']);
    expect(await threads()).toMatchObject([{ turns, forks: 0, status: 'completed', prompt: 1000 * turns }]);

    const { admit, replayer } = await testGateway({ replay: { recording: await recording() } });
    expect(await python(program, { ...env, ...admit(env) })).toEqual(expected);
    expect([replayer.report().answered, behind.requests.length]).toEqual([turns, turns]);
  },
);

test("a package's own retries are one turn, and a refusal is the same exception", async () => {
  const error = (status: number) =>
    refuse(status, { type: 'error', error: { message: 'No' } }, { 'retry-after-ms': 20 });
  const { expected, turns } = await bothWays('errors', anthropic, [
    error(429),
    error(529),
    { text: 'At last' },
    error(401),
  ]);
  expect(expected).toEqual([
    'At last',
    ['AuthenticationError', 401, { type: 'error', error: { message: 'No' } }],
  ]);
  expect(await turns()).toMatchObject([
    { utterance: { retries: [{}, {}] } },
    { ending: { status: 'failed' } },
  ]);
});

test("OpenAI's realtime WebSocket passes", async () => {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => server.close());
  server.on('connection', (socket, { url, headers }) =>
    socket.on('message', (data) => socket.send(`${url} ${headers.authorization} ${data}`)),
  );
  await once(server, 'listening');
  const env = openai(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  const expected = await python('realtime', env);
  expect(expected).toMatch(/^\/v1\/realtime\?model=m Bearer sk-.*response.create/);
  expect(await python('realtime', { ...env, ...(await testGateway()).admit(env) })).toEqual(expected);
});

test('the Agents SDK uploads no trace with the placeholder key, though a key alone would make it', async () => {
  const [{ baseUrl }, proxy] = await Promise.all([mockProvider(() => ({ text: 'Hi' })), closedProxy()]);
  const { admit } = await testGateway({ lender: { preset: 'custom', model: 'm', baseUrl } });
  const env = { ...proxy.env, ...admit(proxy.env) };
  expect([await python('agents_sdk', env), proxy.asked]).toEqual(['Hi', []]);
  await python('agents_sdk', { ...env, OPENAI_AGENTS_DISABLE_TRACING: '0' });
  expect(proxy.asked).toContain('api.openai.com:443');
});
