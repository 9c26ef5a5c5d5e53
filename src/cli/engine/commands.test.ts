import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { spawn as spawnTerminal } from '@lydell/node-pty';
import { expect, onTestFinished, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { folderWith } from '../../client/test-support/setup.ts';
import { openLoom } from '../../engine/index.ts';
import { acpClient } from '../../engine/test-support/acp-client.ts';
import { mockProvider, openAiReply, streamEvents } from '../../llm/test-support/mock-provider.ts';
import { pixel } from '../../llm/test-support/pixel.ts';
import { startHost } from '../../main/host/host.ts';
import { locateWorkspace } from '../../workspace/workspace.ts';

const env = { ...process.env, OPENAI_MODEL: '', OPENAI_BASE_URL: '', OPENAI_API_KEY: '' };

function open(files = {}) {
  const root = folderWith(files);
  const argv = (args) => [modulePath('cli/main'), '--workspace', root, ...args];
  const start = (...args) => {
    const child = spawn(process.execPath, argv(args), { env });
    onTestFinished(() => void child.kill());
    return child;
  };
  const finish = async (child) => {
    const [out, err, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'exit'),
    ]);
    return { out, err, code };
  };
  async function turns() {
    const loom = openLoom(locateWorkspace(root).database);
    return loom.turns().finally(loom.close);
  }
  return { root, argv, start, finish, turns, run: (...args) => finish(start(...args)) };
}

const flags = ({ baseUrl }) => ['--base-url', baseUrl, '--model', 'm'];

test('cast marks its tokens as estimated when the provider gives no counts', async () => {
  const withoutUsage = openAiReply({ text: 'Milk.' }).slice(0, -1);
  const { err } = await open().run(
    'cast',
    'What should I buy?',
    ...flags(await mockProvider([withoutUsage])),
  );
  expect(err).toMatch(/1 turn, ≈[\d,]+ tokens/);
});

test('cast prints only the answer, and records its turns with no app running', async () => {
  const { root, run, turns } = open({ 'note.txt': 'Buy milk' });
  const mock = await mockProvider([
    openAiReply({ calls: [['a', 'read_text', { path: 'note.txt' }]] }),
    openAiReply({ text: 'Milk.' }),
  ]);
  const { out, err, code } = await run('cast', 'What should I buy?', '--root', root, ...flags(mock));
  expect([out, code]).toEqual(['Milk.\n', 0]);
  expect(err).toMatch(/→ read_text.*\n← .*Buy milk[\s\S]*2 turns, 2,010 tokens/);
  expect(await turns()).toMatchObject([{ utterance: { model: 'm' } }, { terminated: true }]);
});

test('with no model, cast says how to set one and records nothing', async () => {
  const { run, turns } = open();
  expect(await run('cast', 'Hi')).toMatchObject({
    out: '',
    code: 1,
    err: expect.stringContaining('--base-url'),
  });
  expect(await turns()).toEqual([]);
});

test('while the app runs, cast goes through it, and Ctrl+C leaves a cancelled turn', async () => {
  const { root, start, finish, turns } = open();
  const host = await startHost({ workspace: locateWorkspace(root), relayPort: 0 });
  onTestFinished(() => host.close());
  const asked = Promise.withResolvers();
  const mock = await mockProvider([(response) => asked.resolve(streamEvents(response, []))]);
  const child = start('cast', 'Hi', '--json', ...flags(mock));
  const finished = finish(child);
  await asked.promise;
  child.kill('SIGINT');
  const { out, code } = await finished;
  expect([JSON.parse(out).status, code]).toEqual(['cancelled', 130]);
  expect(await turns()).toMatchObject([{ ending: { status: 'cancelled' } }]);
});

test('chat remembers, and a later chat resumes it, up to a line that is not UTF-8', async () => {
  const { start, finish } = open();
  const mock = await mockProvider(({ messages }) => openAiReply({ text: `${messages.length} so far` }));
  const chat = (input, ...args) => {
    const child = start('chat', ...flags(mock), ...args);
    child.stdin.end(input);
    return finish(child);
  };
  const first = await chat('One\n\nTwo\n');
  expect(first.out).toBe('1 so far\n3 so far\n');
  const latin1 = Buffer.from('Three\nCafé\n', 'latin1');
  expect(await chat(latin1, '--resume', /entity (\w+)/.exec(first.err)[1])).toMatchObject({
    out: '5 so far\n',
    err: expect.stringContaining('not UTF-8'),
  });
});

test('on a terminal a patch shows its diff, and waits for a yes', async () => {
  const { root, argv } = open({ 'a.txt': 'old\n' });
  const patch = (new_text) =>
    openAiReply({
      calls: [[new_text, 'apply_patch', { edits: [{ path: 'a.txt', old_text: 'old', new_text }] }]],
    });
  const mock = await mockProvider([patch('bad'), patch('good'), openAiReply({ text: 'Done.' })]);
  const terminal = spawnTerminal(
    process.execPath,
    argv(['cast', 'Fix it', '--root', root, '--write', '.', ...flags(mock)]),
    { env },
  );
  const exited = new Promise((resolve) => terminal.onExit(resolve));
  let screen = '';
  terminal.onData((data) => {
    screen += data;
  });
  for (const [line, answer] of [
    ['bad', 'n\r'],
    ['good', 'y\r'],
  ]) {
    await expect.poll(() => screen).toMatch(new RegExp(`-old\\s+\\+${line}[^]*Allow it`));
    terminal.write(answer);
  }
  expect(await exited).toMatchObject({ exitCode: 0 });
  expect(readFileSync(join(root, 'a.txt'), 'utf8')).toBe('good\n');
});

test("PROD-9: acp serves an editor in the session's folder, says that it is waiting, and ends with its input", async () => {
  const { root, start } = open({ 'note.txt': '' });
  const child = start('acp', '--scripted');
  const err = text(child.stderr);
  const { open: session, prompt, said } = await acpClient(child.stdin, child.stdout);
  await prompt(await session(root), 'Look around');
  expect(said()).toContain('"agents"');
  child.stdin.end();
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(await err).toMatch(/Waiting for an ACP client.*--check/);
});

test('http prints its address and token', async () => {
  const child = open().start('http', '--scripted');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const [url, header] = [(await lines.next()).value, (await lines.next()).value];
  const response = await fetch(`${url}/v1/cast`, {
    method: 'POST',
    headers: [header.split(': ')],
    body: '{"intent":"Hi"}',
  });
  expect(await response.json()).toMatchObject({
    status: 'completed',
    value: expect.stringContaining('scripted'),
  });
  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([0, null]);
});

test('providers are added, listed, tested, used and removed, with a host and without', async () => {
  const { root, run, start, finish } = open({ 'dot.png': Buffer.from(pixel.split(',')[1], 'base64') });
  const key = 'made-up-key-4f9a1c7e';
  const ping = { calls: [['a', 'ping', { word: 'hello' }]] };
  const mock = await mockProvider([ping, { text: 'ok' }, { text: 'A dot.' }, { text: 'Hello!' }], 'openai');
  const settings = ['--preset', 'openai', ...flags(mock), '--effort', 'low', '--extra', '{"user":"me"}'];
  const adding = start('providers', 'add', 'work', ...settings, '--window', '32k', '--price', '$2.50, $10');
  adding.stdin.end(`${key}\n`);
  expect(await finish(adding)).toMatchObject({
    code: 0,
    err: expect.stringContaining('Added work, the default'),
  });

  const listed = await run('providers', 'ls', '--json');
  expect(JSON.parse(listed.out)).toMatchObject([
    {
      name: 'work',
      effort: 'low',
      window: 32_000,
      price: { input: 2.5, output: 10 },
      hasKey: true,
      default: true,
    },
  ]);
  expect(listed.out + readFileSync(join(root, 'conclave.json'))).not.toContain(key);
  expect(await run('providers', 'test')).toMatchObject({
    code: 0,
    out: expect.stringContaining('called a tool'),
  });
  expect((await run('cast', 'What is it?', '--image', join(root, 'dot.png'), '--effort', 'high')).out).toBe(
    'A dot.\n',
  );
  expect(mock.requests[0].headers.authorization).toBe(`Bearer ${key}`);
  expect(mock.requests.map(({ body }) => [body.reasoning.effort, body.user])).toEqual([
    ['low', 'me'],
    ['low', 'me'],
    ['high', 'me'],
  ]);
  expect(mock.requests[2].text).toContain(pixel);
  expect(await run('providers', 'test', 'work')).toMatchObject({
    code: 1,
    err: expect.stringContaining('did not call the tool'),
  });

  const host = await startHost({ workspace: locateWorkspace(root), relayPort: 0 });
  onTestFinished(() => host.close());
  const lists = await host.api.loom.providers.watch();
  expect((await lists.next()).value.providers).toHaveLength(1);
  expect((await run('providers', 'remove', 'work')).code).toBe(0);
  for await (const list of lists) if (list.providers.length === 0) break;
  expect((await host.api.agents.secrets.list()).secrets).toEqual([]);
});
