import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { modulePath } from '../base/node/paths.ts';
import { onPipes } from '../launch/executor/pipes.ts';
import { joinRelay, nodeScriptAgent, writeAgentFiles } from '../main/host/agents/test-support/agents.ts';
import { firstOf, loomHost, mockModel } from '../main/host/loom/test-support/loom-host.ts';
import { testWorkspace } from '../main/host/test-support/test-host.ts';
import { encodeEnvelope } from '../protocol/encode.ts';
import { startTestRelay } from '../testing/index.ts';
import { findAgent } from '../workspace/agents/folders.ts';
import { openConfig } from '../workspace/config.ts';
import { ScratchDeployment } from './scratch/scratch-deployment.ts';

/** Asks its model twice for each message: by the engine, and by a program that it waits for with its thread blocked. */
const asker = {
  '.env': 'MOOD=calm',
  'ask.mjs': `const response = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', {
    method: 'POST',
    headers: { authorization: 'Bearer ' + process.env.OPENAI_API_KEY },
    body: JSON.stringify({ model: process.env.OPENAI_MODEL, messages: [{ role: 'user', content: process.argv[2] }] }),
  });
  process.stdout.write((await response.json()).choices[0].message.content);`,
  'agent.ts': `import { execFileSync } from 'node:child_process';
import { createAgent, stay } from 'conclave';
import { cantrip, configuredLlm } from 'conclave/engine';
const oracle = cantrip({ llm: configuredLlm(), circle: { gates: ['done'], wards: { maxTurns: 2 } } });
const agent = createAgent({ name: 'Asker', flow: { triggers: ['ok'] } });
agent.uploadStates(() => 'on');
agent.receive('on --> on', ({ content }) => stay('ok', content));
agent.send('on --> on', { onTriggers: ['ok'], useData: true }, async (text) => ({
  mood: process.env.MOOD,
  pass: process.env.PASS?.length ?? 0,
  engine: await oracle.cast(text).answer(),
  program: execFileSync(process.execPath, ['ask.mjs', text], { encoding: 'utf8' }),
}));
await agent.run();`,
};
const answer = { mood: 'calm', pass: 14, engine: 'Scripted.', program: 'Scripted.' };

async function workspaceWithAsker(script = () => ({ text: 'Scripted.' })) {
  const host = await loomHost();
  await host.useModel(await mockModel(script), 'a-key-for-the-scripted-model');
  const folder = host.write('Asker', asker);
  await host.agents.secrets.set({ name: 'PASS', value: 'open-sesame-42' });
  await host.agents.secrets.grant({ name: 'PASS', agents: ['Asker'] });
  return { host, folder };
}

test("a test's agent gets its .env, secret and model, and a stranger of the same name gets no secret", async () => {
  const { host, folder } = await workspaceWithAsker();
  const env = { CONCLAVE_WORKSPACE: host.workspace.root };
  await using relay = await startTestRelay();
  const agent = await relay.start(relay.copy(folder), { env });
  relay.send('Hello');
  expect(await relay.next()).toEqual(answer);
  await agent.stop();

  await relay.start(writeAgentFiles(join(testWorkspace().root, 'agent_Asker'), asker), { env });
  relay.send('Hello');
  expect(await relay.next()).toMatchObject({ pass: 0 });
  expect(await host.threads()).toEqual([]);
});

test('a test that waits in vain is told of the error in the handler', async () => {
  const { host, folder } = await workspaceWithAsker(() => ({ refuse: [400, 'No such model.'] }));
  await using relay = await startTestRelay();
  await relay.start(folder, { env: { CONCLAVE_WORKSPACE: host.workspace.root } });
  relay.send('Hello');
  await expect
    .poll(() => relay.next(undefined, { timeout: 1 }).catch(String))
    .toMatch(/in Asker: .*agent\.ts:\d+: .*No such model/);
});

test('conclave run gives the same, shows its turns live in the app, and goes on recording without it', async () => {
  const released = Promise.withResolvers<void>();
  const { host, folder } = await workspaceWithAsker(() =>
    released.promise.then(() => ({ text: 'Scripted.' })),
  );
  await using relay = await startTestRelay();
  const args = ['run', folder, '--workspace', host.workspace.root, '--port', String(relay.port)];
  const child = spawn(process.execPath, [modulePath('cli/main'), ...args]);
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child.stderr, 'data');
  relay.send('First');
  const { runs } = await firstOf(host.loom.watchActivity(), (now) => now.runs.length > 0);
  expect(runs).toMatchObject([{ agent: 'Asker' }]);
  released.resolve();
  expect(await relay.next()).toEqual(answer);

  await host.close();
  relay.send('Second');
  expect(await relay.next()).toEqual(answer);
  child.kill();
  expect(await once(child, 'close')).toEqual([0, null]);
  const threads = await (await loomHost(host.workspace)).threads();
  expect(threads.map(({ agent, status }) => `${agent} ${status}`)).toEqual(Array(4).fill('Asker completed'));
});

test('conclave run goes on without secrets while the key ring is locked, and leaves no config file', () => {
  const { root, data } = testWorkspace();
  writeAgentFiles(data, {
    'key.json': JSON.stringify({ version: 1, keptIn: 'keyring', id: 'in-no-key-ring' }),
    'secrets.json': JSON.stringify({ version: 1, sealed: { PASS: 'AAAA' } }),
  });
  const folder = writeAgentFiles(
    join(root, 'agent_A'),
    nodeScriptAgent('console.log(process.env.CONCLAVE_CONFIG)'),
  );
  const args = [modulePath('cli/main'), 'run', folder, '--workspace', root];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  expect([status, stderr, stdout]).toEqual([
    0,
    expect.stringContaining('locked'),
    expect.stringContaining('A.config.json'),
  ]);
  expect(existsSync(stdout.trim())).toBe(false);
});

async function scratchWith(files, config = openConfig(testWorkspace())) {
  const scratch = await ScratchDeployment.start({ config });
  onTestFinished(() => scratch.close(0));
  const lines: string[] = [];
  scratch.relay.onLine = (_, line) => {
    lines.push(line.content);
    line.release();
  };
  const launch = (name, secrets?) =>
    scratch.launch({
      name,
      secrets,
      folder: writeAgentFiles(join(scratch.folder, `agent_${name}`), files[name]),
      spawn: onPipes(),
    });
  return { scratch, lines, launch };
}

const python = (body: string) => ({
  TRIGGERS: 'ok',
  'agent.py': `import asyncio
from summoner.client import SummonerClient
from summoner.protocol import Stay
agent = SummonerClient(name="P")
flow = agent.flow().activate()
flow.add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
Trigger = flow.triggers()
@agent.upload_states()
async def upload(_):
    return "on"
@agent.receive(route="on --> on")
async def hear(message):
    return Stay(Trigger.ok, data=message["content"])
@agent.send(route="on --> on", on_triggers={Trigger.ok}, use_data=True)
async def reply(n):
${body}
agent.run(config_dict={})
`,
});

const countdown = {
  'agent.ts': `import { createAgent, stay } from 'conclave';
const agent = createAgent({ name: 'T', flow: { triggers: ['ok'] } });
agent.uploadStates(() => 'on');
agent.receive('on --> on', async ({ content }) => (await new Promise((done) => setTimeout(done, 100)), stay('ok', content)));
agent.send('on --> on', { onTriggers: ['ok'], useData: true }, (n) => (n > 0 && n % 2 === 0 ? n - 1 : null));
await agent.run();`,
};

test('a deployment settles only once slow agents of both languages have finished answering each other', async () => {
  const slow = python('    await asyncio.sleep(3600 if n < 0 else 0.1)\n    return n - 1 if n % 2 else None');
  const { scratch, lines, launch } = await scratchWith({ P: slow, T: countdown });
  await Promise.all(['P', 'T'].map((name) => scratch.connected(launch(name))));
  scratch.relay.hub.inject(encodeEnvelope(6));
  expect(await scratch.settle({ patienceMs: 0, timeoutMs: 50_000 })).toEqual({ type: 'settled' });
  expect(lines.map((line) => JSON.parse(line)._payload)).toEqual([5, 4, 3, 2, 1, 0]);

  scratch.relay.hub.inject(encodeEnvelope(-1));
  await expect
    .poll(() => scratch.settle({ patienceMs: 0, timeoutMs: 200 }))
    .toMatchObject({ type: 'timed_out', busy: ['the gene reply of P'] });
});

test('a command cannot report, so the deployment says that it waited', async () => {
  const { scratch, launch } = await scratchWith({ C: nodeScriptAgent(joinRelay) });
  await scratch.connected(launch('C'));
  expect(await scratch.settle({ patienceMs: 10, timeoutMs: 50_000 })).toEqual({
    type: 'waited',
    patienceMs: 10,
    on: ['C, which is a command'],
  });
});

test("an install comes before the start, with progress, and its scripts get neither the agent's secrets nor a terminal", async () => {
  const probe = `node -e "fs.writeFileSync('seen.json', JSON.stringify([process.env.PASS, process.env.OWN, tty.isatty(0)]))"`;
  const files = {
    ...nodeScriptAgent(joinRelay),
    '.env': 'OWN=private',
    'package.json': { dependencies: { local: 'file:local' }, scripts: { postinstall: probe } },
    'local/package.json': { name: 'local', version: '1.0.0' },
  };
  const { scratch, launch } = await scratchWith({ I: files });
  const run = launch('I', { PASS: 'open-sesame-42' });
  const statuses = new Set<string>();
  run.changes.add(() => statuses.add(run.status.type));
  await scratch.connected(run);
  expect([...statuses]).toEqual(['installing', 'starting', 'connected']);
  const seen = join(scratch.folder, 'agent_I', 'seen.json');
  expect(JSON.parse(readFileSync(seen, 'utf8'))).toEqual([null, null, false]);
  // Its uptime leaves out the install.
  expect(run.startedAt).toBeGreaterThanOrEqual(Math.floor(statSync(seen).mtimeMs));
});

const loadsEnv = 'from dotenv import load_dotenv\nload_dotenv()';
const ownAddress = 'OPENAI_BASE_URL=http://localhost:1/v1';

test.each([
  ['../.env', { 'agent.py': loadsEnv, '../.env': ownAddress }],
  ['prod.env', { 'agent.py': loadsEnv, 'prod.env': ownAddress }],
  [
    'agent.py',
    {
      'agent.py': 'os.getenv("OPENAI_BASE_URL", "http://localhost:1/v1")',
      'agent.json': '{"cwd": "data"}',
      'data/notes.txt': '',
    },
  ],
])("an address that only %s holds is not overridden by the gateway's", async (file, files) => {
  const workspace = testWorkspace();
  const folder = writeAgentFiles(join(workspace.agents, 'agent_Own'), files);
  const config = { command: [process.execPath], ...JSON.parse(files['agent.json'] ?? '{}') };
  writeAgentFiles(folder, { 'agent.json': JSON.stringify(config) });
  const scratch = await ScratchDeployment.start({ config: openConfig(workspace) });
  onTestFinished(() => scratch.close(0));
  const { deployment } = scratch;
  const { command } = await deployment.prepare({ name: 'Own', folder: findAgent(workspace, 'Own') }, {});
  expect(command.env).not.toHaveProperty('OPENAI_BASE_URL');
  expect(deployment.gateway.notices.of('Own')).toMatchObject([{ where: { file: join(folder, file) } }]);
});
