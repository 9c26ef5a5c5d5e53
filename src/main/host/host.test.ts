import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { apiProtocols } from '../../api/client.ts';
import { defaultLimits } from '../../base/limits.ts';
import { connectToHost } from '../../cli/connect.ts';
import { LISTING_PATH } from '../../model/agents/listing.ts';
import { addressFile } from '../../workspace/host-address.ts';
import { openSecrets } from '../../workspace/secrets/secrets.ts';
import { locateWorkspace } from '../../workspace/workspace.ts';
import { testHost, testWorkspace } from './test-support/test-host.ts';

test('the API refuses a missing or wrong token, and a foreign Origin or Host', async () => {
  const { origin, token } = addressFile((await testHost()).workspace).read();
  const status = (protocols, headers = {}) =>
    new Promise((resolve) => {
      const socket = new WebSocket(origin.replace('http', 'ws'), protocols, { headers });
      socket.on('open', () => resolve(socket.close() ?? 101));
      socket.on('unexpected-response', (_, response) => resolve(response.statusCode));
    });
  const right = apiProtocols(token);

  expect(new URL(origin).hostname).toBe('127.0.0.1');
  expect(await status(right, { origin })).toBe(101);
  expect(await status([])).toBe(401);
  expect(await status(apiProtocols('wrong'))).toBe(401);
  expect(await status(right, { origin: 'http://elsewhere.example' })).toBe(403);
  expect(await status(right, { origin: 'http://127.0.0.1:1' })).toBe(403);
  expect(await status(right, { origin: 'null' })).toBe(403);
  expect(await status(right, { host: 'rebound.example', origin: 'http://rebound.example' })).toBe(403);

  const listing = async (headers) =>
    (await once(get(origin + LISTING_PATH, { headers }), 'response'))[0].resume().statusCode;
  expect(await listing({ authorization: `Bearer ${token}` })).toBe(200);
  expect(await listing({})).toBe(401);
  expect(await listing({ authorization: 'Bearer wrong' })).toBe(401);
  expect(await listing({ authorization: `Bearer ${token}`, origin: 'http://elsewhere.example' })).toBe(403);

  const [page] = await once(get(origin, { headers: { host: 'rebound.example' } }), 'response');
  expect(page.resume().statusCode).toBe(403);
  expect(page.headers['content-security-policy']).toContain("default-src 'self'");
});

test('a refused client that never hangs up does not keep the host from closing', async () => {
  const host = await testHost();
  const { hostname, port } = new URL(host.url);
  const socket = connect({ host: hostname, port: Number(port), allowHalfOpen: true });
  onTestFinished(() => socket.destroy());
  socket.write(`GET / HTTP/1.1\r\nHost: ${hostname}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n`);
  expect(String(await once(socket, 'data'))).toMatch(/^HTTP\/1.1 401 /);
  await host.close();
});

test('a call or a feed that the host leaves unanswered says that it has stopped', async () => {
  const host = await testHost(testWorkspace('Door'));
  const { api } = await connectToHost(host.workspace);
  const call = api.agents.terminal.read({ name: 'Door', after: 0 });
  const feed = Array.fromAsync(await api.messages.watch());
  const [outcomes] = await Promise.all([Promise.allSettled([call, feed]), host.close()]);
  expect(outcomes.map(({ reason }) => reason.code)).toEqual(['no_host', 'no_host']);
});

test('errors cross the socket with their code, and bad input names its field', async () => {
  const { api, close } = await connectToHost((await testHost()).workspace);
  await expect(api.agents.get({ name: 'Nobody' })).rejects.toMatchObject({ code: 'unknown_agent' });
  await expect(api.app.setLimits({ lineBytes: -1 })).rejects.toThrow(/^lineBytes: /);
  close();
});

test('one host runs a workspace at a time, and its settings outlast it', async () => {
  const first = await testHost();
  await first.api.app.setLimits({ jsonDepth: 50 });
  await expect(testHost(first.workspace)).rejects.toMatchObject({ code: 'workspace_in_use' });
  await first.close();
  await expect(connectToHost(first.workspace)).rejects.toMatchObject({ code: 'no_host' });
  expect(await (await testHost(first.workspace)).api.app.limits()).toEqual({
    ...defaultLimits,
    jsonDepth: 50,
  });
});

test.each([
  ['{\n"limits": {,}}', /settings\.json:2: This is not valid JSON/],
  ['{"version": 1, "limits": {"jsonDepth": "deep"}}', /limits\.jsonDepth/],
  ['{"version": 2}', /format version 2.*left as it is/],
])('the settings %j are refused by name, and kept', async (text, message) => {
  const workspace = testWorkspace();
  const file = join(workspace.data, 'settings.json');
  mkdirSync(workspace.data);
  writeFileSync(file, text);
  await expect(testHost(workspace)).rejects.toThrow(message);
  expect(readFileSync(file, 'utf8')).toBe(text);
});

test('a file is refused as a workspace', async () => {
  const file = join(testWorkspace().root, 'notes.txt');
  writeFileSync(file, '');
  await expect(testHost(locateWorkspace(file))).rejects.toMatchObject({ code: 'bad_workspace' });
});

test('a secret is encrypted on disk, in files that only the user can read', () => {
  const workspace = testWorkspace();
  openSecrets(workspace).set('API_KEY', 'canary-value');
  expect(openSecrets(workspace).get('API_KEY')).toBe('canary-value');
  for (const name of ['secrets.json', 'key.json']) {
    const file = join(workspace.data, name);
    expect(readFileSync(file, 'utf8')).not.toMatch(/canary|Y2FuYXJ5/);
    expect(statSync(file).mode & 0o077).toBe(0);
  }
});

test('a secret too large to be read back is refused, and the others still open', () => {
  const workspace = testWorkspace();
  const secrets = openSecrets(workspace);
  secrets.set('SMALL', 'canary-value');
  expect(() => secrets.set('HUGE', 'x'.repeat(900_000))).toThrow('left as it is');
  expect(openSecrets(workspace).names()).toEqual(['SMALL']);
});

test('a lost key is named, and no new one takes its place', () => {
  const workspace = testWorkspace();
  const key = join(workspace.data, 'key.json');
  openSecrets(workspace).set('API_KEY', 'canary-value');
  rmSync(key);
  expect(() => openSecrets(workspace)).toThrow(/key\.json: The workspace's key is missing/);
  expect(existsSync(key)).toBe(false);
});

test('a data folder that something else made is closed to other users, and hidden from git', async () => {
  const workspace = testWorkspace();
  mkdirSync(workspace.data, { mode: 0o755 });
  await testHost(workspace);
  expect(statSync(workspace.data).mode & 0o077).toBe(0);
  expect(readFileSync(join(workspace.data, '.gitignore'), 'utf8')).toBe('*\n');
});
