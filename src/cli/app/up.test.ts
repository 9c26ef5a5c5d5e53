import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { folderWith } from '../../client/test-support/setup.ts';
import { testHost } from '../../main/host/test-support/test-host.ts';
import { a2aToken } from '../../workspace/secrets/control-tokens.ts';
import { openSecrets } from '../../workspace/secrets/secrets.ts';
import { locateWorkspace } from '../../workspace/workspace.ts';
import { connectToHost } from '../connect.ts';

// It fails its first start, as an agent does whose database is not up yet.
const clerk = `
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAgent } from 'conclave';

if (!existsSync('tried.txt')) throw (writeFileSync('tried.txt', ''), new Error('Not yet'));
const agent = createAgent({ name: 'Clerk' });
agent.answer(async (payload, { signal }) => {
  if (payload === 'crash') process.exit(3);
  if (payload === 'wait') writeFileSync('waiting.txt', '');
  while (payload === 'wait' && !existsSync('go.txt')) await sleep(20, undefined, { signal });
  return payload + ' done';
});
await agent.run();
`;

function up(files, ...args) {
  const root = folderWith(files);
  const child = spawn(process.execPath, [
    modulePath('cli/main'),
    '--workspace',
    root,
    'up',
    '--relay-port',
    '0',
    '--json',
    ...args,
  ]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const run = { root, child, out: '', err: '', code: once(child, 'close').then(([code]) => code) };
  child.stdout.on('data', (chunk) => {
    run.out += chunk;
  });
  child.stderr.on('data', (chunk) => {
    run.err += chunk;
  });
  return run;
}

const team = (...members) => JSON.stringify({ version: 1, groups: [{ name: 'Office', members }] });

test('a cloned team comes up, is kept up, drains on SIGTERM, and is offered again', async () => {
  const run = up(
    {
      'conclave.json': team('Clerk'),
      'agents/agent_Clerk/agent.ts': clerk,
      'agents/agent_Clerk/agent.json': '{"restart": {"when": "on_failure", "delay_ms": 10}}',
    },
    'Office',
    '--a2a-port',
    '0',
  );
  await expect.poll(() => run.out).toContain('"a2a"');
  const token = a2aToken(openSecrets(locateWorkspace(run.root)));
  expect(run.out).not.toContain(token);
  const { agents, a2a } = JSON.parse(run.out);
  expect([agents, a2a.agents]).toEqual([['Clerk'], [{ name: 'Clerk', url: `${a2a.url}/agents/Clerk/` }]]);
  async function ask(text) {
    const message = { messageId: crypto.randomUUID(), role: 'ROLE_USER', parts: [{ text }] };
    const response = await fetch(a2a.agents[0].url, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        'a2a-version': '1.0',
        authorization: `Bearer ${token}`,
      },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message } }),
    });
    const { artifacts, status } = (await response.json()).result.task;
    return (status.message ?? artifacts[0]).parts[0].text;
  }

  expect(await ask('crash')).toBe('Clerk left the relay before it had answered.');
  await expect.poll(() => ask('filing')).toBe('filing done');

  const folder = join(run.root, 'agents', 'agent_Clerk');
  const slow = ask('wait');
  await expect.poll(() => existsSync(join(folder, 'waiting.txt'))).toBe(true);
  // A wrapper may pass the signal on at any moment, and that must not end the drain.
  while (!run.err.includes('Stopping.') && run.child.kill('SIGTERM')) await nextTurn();
  expect(run.err).toContain('Stopping.');
  run.child.kill('SIGTERM');
  expect(await ask('late')).toBe('The team is stopping, and takes no new request.');
  writeFileSync(join(folder, 'go.txt'), '');
  expect([await slow, await run.code]).toEqual(['wait done', 0]);

  const workspace = locateWorkspace(run.root);
  const fixture = join(import.meta.dirname, '../../main/host/agents/fixtures/v1/running.json');
  const read = (file) => JSON.parse(readFileSync(file, 'utf8'));
  expect(read(join(workspace.data, 'running.json'))).toEqual(read(fixture));
  const { api, close } = await testHost(workspace);
  expect((await api.agents.list()).wasRunning).toEqual(['Clerk']);
  await api.agents.declineRestart();
  await close();
  expect(read(join(workspace.data, 'running.json')).agents).toEqual([]);
});

test('a request that outlasts the drain is told so', async () => {
  const files = { 'agents/agent_Clerk/agent.ts': clerk, 'agents/agent_Clerk/tried.txt': '' };
  const run = up(files, '--drain', '0.1');
  await expect.poll(() => run.out).toContain('"url"');
  const { api, close } = await connectToHost(locateWorkspace(run.root));
  onTestFinished(() => close());
  const { request } = await api.chat.send({ agent: 'Clerk', payload: '"wait"' });
  const feed = await api.chat.follow({ request });
  run.child.kill('SIGTERM');
  expect((await Array.fromAsync(feed)).at(-1).error).toMatchObject({ code: 'draining' });
  expect(await run.code).toBe(0);
});

test('it fails with the cause', async () => {
  const broken = { 'agents/agent_Bad/agent.ts': "throw new Error('No database');" };
  const keyless = {
    version: 1,
    providers: { work: { preset: 'openai', model: 'm' } },
    defaultProvider: 'work',
  };
  const runs = [
    [up({ ...broken, 'conclave.json': team('Bad') }), /Bad did not start: .*No database/],
    [up({ ...broken, 'conclave.json': team('Bad') }, 'Offce'), /no group named "Offce".*Office/s],
    [up({ ...broken, 'conclave.json': JSON.stringify(keyless) }), /work has no key.*providers key work/],
  ];
  for (const [run, cause] of runs) {
    expect([await run.code, run.out]).toEqual([1, '']);
    expect(run.err).toMatch(cause);
  }
});
