import { execFile } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { modulePath } from '../src/base/node/paths.ts';
import { folderWith } from '../src/client/test-support/setup.ts';
import { example, exampleFolder } from '../src/dna/test-support/agents.ts';
import { writeDocument } from '../src/dna/write/document.ts';
import { startTestRelay } from '../src/testing/test-relay.ts';
import { readAgentConfig } from '../src/workspace/agents/config.ts';

function blocks(page, language) {
  const text = readFileSync(join(import.meta.dirname, page), 'utf8');
  return [...text.matchAll(/```(\w+)\n(.*?)```/gs)]
    .filter((match) => match[1] === language)
    .map((match) => match[2]);
}

async function expectTurnstile(relay) {
  relay.send({ op: 'coin', value: 2 });
  expect(await relay.next({ kind: 'moved' })).toMatchObject({ now: 'unlocked' });
}

test("the client reference's bell rings", async () => {
  await using relay = await startTestRelay();
  await relay.start(folderWith({ 'agent.ts': blocks('client.md', 'ts')[0] }));
  relay.send('ring');
  expect(await relay.next()).toBe('dong');
});

test("the Python page's counter counts", async () => {
  await using relay = await startTestRelay();
  await relay.start(folderWith({ 'agent.py': blocks('python.md', 'python')[0] }));
  for (const payload of [{ add: 1 }, { op: 'open' }, { add: 2 }]) relay.send(payload);
  expect(await relay.next()).toEqual({ total: 2 });
});

test("the asking page's desk asks its triage", async () => {
  await using relay = await startTestRelay();
  const agents = folderWith({
    'agent_Desk/agent.ts': blocks('asking.md', 'ts')[0],
    'agent_Triage/agent.py': blocks('asking.md', 'python')[0],
  });
  await Promise.all(['Desk', 'Triage'].map((name) => relay.start(join(agents, `agent_${name}`))));
  expect(await relay.ask('Desk', { text: 'I want a refund' })).toBe('Your ticket went to billing.');
});

test('each agent.json is read as it is written', () => {
  expect(
    blocks('agents.md', 'json').map((text) => readAgentConfig(folderWith({ 'agent.json': text }))),
  ).toMatchObject(blocks('agents.md', 'json').map((text) => JSON.parse(text)));
});

test.each([
  ['dna.md', 'ts', 'agent.ts', ['ding', 'dong']],
  ['python.md', 'python', 'agent.py', ['ding']],
])('the merger in %s runs all its sources', async (page, language, entry, sounds) => {
  await using relay = await startTestRelay();
  const files = {
    [entry]: blocks(page, language).find((code) => code.includes('Merger')),
    'turnstile.json': writeDocument(example('Turnstile')),
  };
  await relay.start(folderWith(files));
  for (const sound of sounds) await relay.next({ sound });
  await expectTurnstile(relay);
});

test("the DNA page's commands make an agent of both parents", async () => {
  const cwd = folderWith({});
  for (const name of ['Door', 'Turnstile']) {
    cpSync(exampleFolder(name), join(cwd, 'agents', `agent_${name}`), { recursive: true });
  }
  const commands = blocks('dna.md', 'sh')[0]
    .trim()
    .split('\n')
    .map((line) => line.split(' ').slice(1));
  const [, folder] = commands.pop();
  for (const args of commands)
    await promisify(execFile)(process.execPath, [modulePath('cli/main'), ...args], { cwd });

  await using relay = await startTestRelay();
  await relay.start(join(cwd, folder));
  await expectTurnstile(relay);
  expect(await relay.next({ kind: 'door' })).toMatchObject({ now: 'open' });
});

test("the relay page's relay starts and closes", async () => {
  const args = ['--conditions=conclave-source', '--input-type=module', '-e', blocks('relay.md', 'ts')[0]];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: import.meta.dirname });
  expect(stdout).toContain('127.0.0.1');
});
