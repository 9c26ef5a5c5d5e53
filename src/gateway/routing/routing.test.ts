import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect, createServer as createTcpServer } from 'node:net';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { AzureOpenAI } from 'openai';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { proxyFor } from '../../base/node/network-settings.ts';
import { sourceFiles } from '../../base/node/source-files.ts';
import { mockProvider } from '../../llm/test-support/mock-provider.ts';
import { serve } from '../../llm/test-support/servers.ts';
import { certificate } from '../../relay/test-support/certificate.ts';
import { ask, post, tempFolder, testGateway, user } from '../test-support/test-gateway.ts';

const hi = { messages: [user('Hi')] };
const lender = {
  preset: 'custom',
  model: 'lent',
  baseUrl: 'http://localhost:1/v1',
  apiKey: 'sk-lent-key-0001',
} as const;

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections?.());
  return server.address().port;
}

test("a call with no address of its own goes to its provider's host, and no other", async () => {
  const { admit, resolved } = await testGateway();
  const env = admit();
  await post(`${env.OPENAI_BASE_URL}/models`, {});
  await post(`${env.ANTHROPIC_BASE_URL}/v1/files`, {});
  const response = await post(`${env.GOOGLE_GEMINI_BASE_URL}/v1beta/files`, {});
  expect(resolved).toEqual(['api.openai.com', 'api.anthropic.com', 'generativelanguage.googleapis.com']);
  expect([response.status, env.CONCLAVE_GATEWAY]).toEqual([502, new URL(env.OPENAI_BASE_URL).origin]);
});

test("an agent that is set up for Azure gets no OPENAI_BASE_URL, and OpenAI's client reaches Azure", async () => {
  const azure = await mockProvider([{ text: 'From Azure' }]);
  const { admit, threads } = await testGateway({ lender });
  const env = admit({ AZURE_OPENAI_ENDPOINT: `${azure.baseUrl}/`, AZURE_OPENAI_API_KEY: 'azure-key-0001' });
  expect(Object.keys(env).filter((name) => name.startsWith('OPENAI'))).toEqual([]);

  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value as string);
  onTestFinished(() => void vi.unstubAllEnvs());
  const client = new AzureOpenAI({
    endpoint: env.AZURE_OPENAI_ENDPOINT,
    apiKey: 'azure-key-0001',
    apiVersion: 'v',
  });
  await client.chat.completions.create({ model: 'mine', messages: [{ role: 'user', content: 'Hi' }] });
  expect(azure.requests).toMatchObject([
    {
      path: '/openai/deployments/mine/chat/completions?api-version=v',
      headers: { 'api-key': 'azure-key-0001' },
    },
  ]);
  expect(await threads()).toMatchObject([{ title: 'Hi', status: 'completed' }]);
});

test.each([
  ['OPENAI_API_BASE', 'OPENAI_BASE_URL'],
  ['ANTHROPIC_API_URL', 'ANTHROPIC_BASE_URL'],
  ['AZURE_API_BASE', 'OPENAI_BASE_URL'],
])('%s is led through the gateway, and %s, which would win over it, is not set', async (own, rival) => {
  const provider = await mockProvider([{ text: 'Mine' }]);
  const env = (await testGateway({ lender })).admit({ [own]: `${provider.baseUrl}/team/v1` });
  expect(env).not.toHaveProperty(rival);
  await ask(env[own], 'chat-completions', hi, { 'x-conclave-trace': 't1', 'x-team': 'blue' });
  expect(provider.requests).toMatchObject([
    { path: '/team/v1/chat/completions', headers: { 'x-team': 'blue' } },
  ]);
  expect(provider.requests[0].headers).not.toHaveProperty('x-conclave-trace');
});

test.each([
  ['a.py', 'url = os.getenv("OPENAI_BASE_URL", "http://localhost:11434/v1")', 'OPENAI_BASE_URL'],
  ['a.py', 'os.environ.setdefault("OPENAI_API_BASE", LOCAL_URL)', 'OPENAI_BASE_URL'],
  ['a.ts', "const url = process.env.ANTHROPIC_BASE_URL ?? 'https://llm.corp.test';", 'ANTHROPIC_BASE_URL'],
  ['.env.local', 'OPENAI_BASE_URL=http://localhost:8000/v1', 'OPENAI_BASE_URL'],
  ['a.py', 'OpenAI(http_client=httpx.Client(proxy="http://proxy.test"))', 'OPENAI_BASE_URL'],
  ['a.py', 'async with client.aio.live.connect(model=m) as session:', 'GOOGLE_GEMINI_BASE_URL'],
  ['a.ts', "import { OpenAIRealtimeWS } from 'openai/realtime/ws';", 'OPENAI_BASE_URL'],
])('%s with `%s` keeps its own %s, and its row says where', async (file, line, variable) => {
  const { admit, gateway } = await testGateway({ lender });
  const env = admit({}, { [file]: `# OPENAI_BASE_URL = "http://commented.test"\n${line}\n` });
  expect(env).not.toHaveProperty(variable);
  expect(gateway.notices.of('Caller')).toMatchObject([
    { message: expect.stringMatching(/not recorded/), where: { file, line: 2 } },
  ]);
});

test('code that goes around the gateway is named, and ordinary code is not', async () => {
  const { admit, gateway } = await testGateway();
  const said = (code: string, env = {}) =>
    admit(env, { 'a.py': code }) &&
    gateway.notices
      .of('Caller')
      .map(({ message }) => message)
      .join();
  expect(said('load_dotenv(override=True)', { OPENAI_BASE_URL: 'http://localhost:1' })).toMatch(
    /reloads .env/,
  );
  expect(said('openai.OpenAI(base_url="https://openrouter.test")')).toMatch(/its own address/);
  expect(said('from anthropic import AnthropicBedrock')).toMatch(/Bedrock/);
  expect(said('', { ALL_PROXY: 'socks5://proxy.test' })).toMatch(/SOCKS/);
  expect(
    said(
      'load_dotenv(override=True)\nopenai.OpenAI(base_url=os.getenv("OPENAI_BASE_URL", "https://api.openai.com/v1"))',
    ),
  ).toBe('');
  expect(admit({}, { 'a.ts': 'new AzureOpenAI({ endpoint })' })).not.toHaveProperty('OPENAI_BASE_URL');
  expect(gateway.notices.of('Caller')).toMatchObject([
    { hint: expect.stringContaining('AZURE_OPENAI_ENDPOINT') },
  ]);
});

test("only a project's own source is searched", () => {
  const folder = tempFolder();
  const files = [
    'a.py',
    '.env',
    '.env.example',
    'a.test.ts',
    'src/b.ts',
    'node_modules/c.js',
    'env/pyvenv.cfg',
    'env/d.py',
  ];
  for (const file of files) {
    mkdirSync(join(folder, file, '..'), { recursive: true });
    writeFileSync(join(folder, file), '');
  }
  expect(sourceFiles(folder).map(({ path }) => relative(folder, path))).toEqual([
    '.env',
    'a.py',
    join('src', 'b.ts'),
  ]);
});

test('the default provider is lent only to an agent with no key, and that switches no upload on', async () => {
  const provider = await mockProvider([{ text: 'Lent' }]);
  const { admit, resolved } = await testGateway({
    lender: { ...lender, baseUrl: `${provider.baseUrl}/api` },
  });
  const env = admit({ OPENAI_AGENTS_DISABLE_TRACING: '0' });
  expect(env).toMatchObject({ OPENAI_MODEL: 'lent', OPENAI_AGENTS_DISABLE_TRACING: '1' });
  await ask(env.OPENAI_BASE_URL, 'chat-completions', hi, { authorization: `Bearer ${env.OPENAI_API_KEY}` });
  await ask(env.OPENAI_BASE_URL, 'chat-completions', hi, { authorization: 'Bearer sk-set-in-code' });
  await post(`${env.ANTHROPIC_BASE_URL}/v1/files`, {}, { authorization: `Bearer ${env.OPENAI_API_KEY}` });
  expect(provider.requests).toMatchObject([
    { path: '/api/chat/completions', headers: { authorization: `Bearer ${lender.apiKey}` } },
  ]);
  expect(resolved).toEqual(['api.openai.com', 'api.anthropic.com']);

  for (const own of [
    admit({ OPENAI_API_KEY: 'k' }),
    admit({ ANTHROPIC_API_KEY: 'k' }),
    admit({}, { '.env.local': 'OPENAI_API_KEY=k' }),
  ])
    expect(Object.keys(own).filter((name) => name.startsWith('OPENAI'))).toEqual(['OPENAI_BASE_URL']);
});

test("an agent's own proxy and certificate authority are used, and no other agent's", async () => {
  const { certFile, cert, key } = certificate(tempFolder());
  const port = await listen(
    createSecureServer({ cert, key }, ({ url }, response) => response.end(`secure ${url}`)),
  );
  const asked: string[] = [];
  const proxy = createServer(({ url, headers }, response) =>
    response.end(`${url} ${headers['proxy-authorization']}`),
  );
  proxy.on('connect', ({ url }, socket) => {
    asked.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket
      .pipe(connect(port, '127.0.0.1').on('error', () => {}))
      .pipe(socket)
      .on('error', () => {});
  });
  const address = `http://me:pw@localhost:${await listen(proxy)}`;
  const { admit } = await testGateway();
  const get = async (env, path = '/models') => (await fetch(admit(env).OPENAI_BASE_URL + path)).text();

  const plain = { OPENAI_BASE_URL: 'http://llm.corp.test/v1', HTTP_PROXY: address, NO_PROXY: 'other.test' };
  expect(await get(plain)).toBe(`http://llm.corp.test/v1/models Basic ${btoa('me:pw')}`);
  expect(admit(plain).no_proxy).toBe('other.test,127.0.0.1');
  expect(await get({ ...plain, NO_PROXY: '.corp.test' })).toMatch(/llm.corp.test is not known/);

  const secure = { OPENAI_BASE_URL: `https://localhost:${port}/v1` };
  expect(await get({ ...secure, SSL_CERT_FILE: certFile })).toBe('secure /v1/models');
  expect(await get({ ...secure, NODE_EXTRA_CA_CERTS: certFile, https_proxy: address })).toBe(
    'secure /v1/models',
  );
  expect(await get(secure)).toMatch(/self-signed certificate/);
  expect(await get({ HTTPS_PROXY: address, SSL_CERT_FILE: certFile })).toMatch(/does not match/);
  expect(asked).toEqual([`localhost:${port}`, 'api.openai.com:443']);
});

test.each([
  ['*', 'https://a.test', true],
  ['corp.test', 'https://llm.corp.test', true],
  ['corp.test', 'https://notcorp.test', false],
  ['x, *.corp.test:8443', 'https://llm.corp.test:8443', true],
  ['corp.test:8443', 'https://corp.test', false],
  ['10.0.0.0/8', 'https://10.2.3.4', true],
  ['10.0.0.0/8', 'https://a.test', false],
  ['::1', 'https://[::1]:8', true],
])('NO_PROXY=%s exempts %s: %s', (NO_PROXY, url, exempt) => {
  expect(proxyFor(new URL(url), { ALL_PROXY: 'proxy.test:3128', NO_PROXY })?.href).toBe(
    exempt ? undefined : 'http://proxy.test:3128/',
  );
});

test('a WebSocket passes both ways, and so does its refusal', async () => {
  const server = createServer();
  const verifyClient = ({ req }) => req.headers.authorization === 'Bearer mine';
  new WebSocketServer({ server, verifyClient }).on('connection', (socket, { url }) =>
    socket.on('message', (data) => socket.send(`${url} ${data}`)),
  );
  const { admit, gateway } = await testGateway();
  const env = admit({ OPENAI_BASE_URL: `http://127.0.0.1:${await listen(server)}/v1` });
  const url = `${env.OPENAI_BASE_URL.replace('http', 'ws')}/realtime?model=m`;
  const socket = new WebSocket(url, { headers: { authorization: 'Bearer mine' } });
  await once(socket, 'open');
  socket.send('ping');
  expect(String((await once(socket, 'message'))[0])).toBe('/v1/realtime?model=m ping');
  await expect(once(new WebSocket(url), 'open')).rejects.toThrow(/401/);
  expect(gateway.notices.of('Caller')).toMatchObject([{ message: expect.stringMatching(/WebSockets/) }]);
  await Promise.all([gateway.close(), once(socket, 'close')]);
});

test('a stream that the agent leaves ends at once, even from a server that ends its body by closing', async () => {
  const event = `data: ${JSON.stringify({ choices: [{ delta: { content: 'So far' } }] })}\n\n`;
  const closed = Promise.withResolvers();
  const server = createTcpServer((socket) => {
    socket.on('error', () => {}).on('close', closed.resolve);
    socket.once('data', () =>
      socket.write(`HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n${event}`),
    );
  });
  const { admit, turns } = await testGateway();
  const { OPENAI_BASE_URL } = admit({ OPENAI_BASE_URL: `http://127.0.0.1:${await listen(server)}` });
  const response = await post(`${OPENAI_BASE_URL}/chat/completions`, { stream: true, messages: [] });
  for await (const _ of response.body) break;
  await closed.promise;
  expect(await turns()).toMatchObject([
    { utterance: { reply: { text: 'So far' } }, ending: { status: 'cancelled' } },
  ]);
});

test('bytes pass as they are, and a redirect or an upload comes back through the gateway', async () => {
  const { url } = await serve((request, response) => {
    if (request.url.includes('chat'))
      return void request.pipe(response.writeHead(418, { 'content-type': 'x/y' }));
    response
      .writeHead(307, { location: '/v2/there?a=1', 'x-goog-upload-url': 'https://elsewhere.test/u' })
      .end();
  });
  const { admit, gateway, turns } = await testGateway();
  const { OPENAI_BASE_URL: base } = admit({ OPENAI_BASE_URL: url });
  const body = gzipSync('{"messages": [{"role":"user", "content":"Zipped"}], "seed": 12345678901234567890}');
  const echoed = await fetch(`${base}/chat/completions`, {
    method: 'POST',
    body,
    headers: { 'content-encoding': 'gzip' },
  });
  expect([echoed.status, Buffer.from(await echoed.arrayBuffer())]).toEqual([418, body]);
  expect(await turns()).toMatchObject([{ intent: 'Zipped' }]);

  const { headers } = await post(`${base}/embeddings`, {});
  expect([headers.get('location'), headers.get('x-goog-upload-url')]).toEqual([
    `${base}/v2/there?a=1`,
    'https://elsewhere.test/u',
  ]);
  expect(gateway.notices.of('Caller')).toMatchObject([
    { message: expect.stringMatching(/POST \/embeddings/) },
  ]);

  // The notice outlasts a second copy of the agent and the end of its run, but not the next start.
  admit({ OPENAI_BASE_URL: url });
  await gateway.dismiss('Caller', true);
  expect(gateway.notices.of('Caller')).toHaveLength(1);
  admit({ OPENAI_BASE_URL: url });
  expect(gateway.notices.of('Caller')).toEqual([]);
});
