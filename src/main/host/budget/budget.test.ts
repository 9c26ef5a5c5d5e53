import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import OpenAI from 'openai';
import { expect, onTestFinished, test } from 'vitest';
import { packageRoot } from '../../../base/node/paths.ts';
import { readBudget } from '../../../deployment/budget/report.ts';
import { ScratchDeployment } from '../../../deployment/scratch/scratch-deployment.ts';
import { ledgerPath } from '../../../workspace/budgets.ts';
import { openConfig } from '../../../workspace/config.ts';
import { nodeScriptAgent, writeAgentFiles } from '../agents/test-support/agents.ts';
import { loomHost, mockModel } from '../loom/test-support/loom-host.ts';
import { testWorkspace } from '../test-support/test-host.ts';
import { engineAgent, pythonAgent } from './test-support/agents.ts';

/** What the scripted server's counts cost at the list price of gpt-4o. */
const CALL = 0.002;

function emptyWorkspace() {
  const workspace = testWorkspace();
  mkdirSync(workspace.agents);
  return workspace;
}

/** A deployment such as a trial has, and the real `openai` client of an agent in it. */
async function deploy(workspace, { baseUrl }, options = {}) {
  const config = openConfig(workspace);
  const scratch = await ScratchDeployment.start({ config, ...options });
  onTestFinished(() => scratch.close());
  const { gateway } = scratch.deployment;
  let requests = 0;
  function caller(name = 'Chat') {
    const env = { OPENAI_BASE_URL: baseUrl, OPENAI_API_KEY: 'own' };
    const { OPENAI_BASE_URL: baseURL } = gateway.admit({ name, agent: name.replace(/#.*/, ''), env });
    const counting = (...request) => ++requests && fetch(...(request as [string]));
    const client = new OpenAI({ baseURL, apiKey: 'own', fetch: counting as any });
    const ask = (more = {}): Promise<any> =>
      client.chat.completions.create({
        model: 'gpt-4o',
        messages: [{ role: 'user', content: 'Hi' }],
        ...more,
      });
    return Object.assign(ask, { client });
  }
  async function report() {
    await expect.poll(() => gateway.calls.open).toBe(0);
    return readBudget(config);
  }
  return { ...config, deployment: scratch.deployment, caller, report, requests: () => requests };
}

const conclave = ({ root }, ...args) =>
  new Promise<any>((resolve) => {
    const command = [join(packageRoot, 'bin', 'conclave.js'), '--workspace', root, ...args];
    execFile(process.execPath, command, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ).stdin?.end();
  });

test("an agent's instances share its cap, and a refusal is not retried, nor sent on", async () => {
  const [workspace, model] = [emptyWorkspace(), await mockModel(() => ({ text: 'Hello' }))];
  const { caller, budgets, report, requests } = await deploy(workspace, model);
  const [first, second, other] = [caller(), caller('Chat#2'), caller('Other')];
  expect(existsSync(workspace.data)).toBe(false);

  await first();
  budgets.setCap('Chat', { dollars: 2 * CALL });
  await second();
  const refusal = await first().catch((error) => error);
  expect(refusal).toMatchObject({ status: 402, code: 'budget_exceeded' });
  expect(refusal.message).toContain('Chat has spent $0.004 today, and its daily cap is $0.004.');
  expect(refusal.message).toContain('conclave budget set 0.01 --agent Chat');
  expect([requests(), model.requests.length]).toEqual([3, 2]);
  await expect(first.client.embeddings.create({ model: 'e', input: 'x' })).rejects.toMatchObject({
    status: 402,
  });

  await other();
  budgets.raiseCap('Chat', { dollars: 1 });
  budgets.raiseCap('Chat', { dollars: 0.001 });
  await first();
  expect((await report()).agents).toMatchObject([
    {
      agent: 'Chat',
      cap: { dollars: 1 },
      spent: { dollars: expect.closeTo(3 * CALL, 6), calls: 3, refused: 2 },
    },
    { agent: 'Other', spent: { calls: 1 } },
  ]);
});

test('calls made at once, in two deployments, go no further than they would one by one', async () => {
  const [workspace, model] = [emptyWorkspace(), await mockModel(() => ({ text: 'Hello' }))];
  const [one, two] = [await deploy(workspace, model), await deploy(workspace, model)];
  one.budgets.setCap(undefined, { dollars: 4.5 * CALL });
  const askers = [one.caller('A'), two.caller('B')];
  const results = await Promise.allSettled(Array.from({ length: 40 }, (_, n) => askers[n % 2]?.()));
  expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(5);
  expect(model.requests).toHaveLength(5);
  await two.report();
  expect((await one.report()).workspace.spent).toMatchObject({ calls: 5, refused: 35 });
});

test('tokens are capped where the price is unknown, estimated where none are given, and free where the call failed', async () => {
  const model = await mockModel(({ user }) =>
    user ? { refuse: [400, 'No.'] } : { text: 'Hello '.repeat(100) },
  );
  const { caller, budgets, report } = await deploy(emptyWorkspace(), model);
  const ask = caller();
  budgets.setCap(undefined, { dollars: 5, tokens: 100 });
  await expect(ask({ user: 'bad' })).rejects.toMatchObject({ status: 400 });
  expect((await report()).workspace.spent.calls).toBe(0);
  await Array.fromAsync(await ask({ model: 'home-made', stream: true }));
  expect((await report()).workspace.spent).toMatchObject({ dollars: 0, tokens: 159, estimated: 1 });
  await expect(ask({ model: 'home-made' })).rejects.toThrow('159 tokens of unknown price');
  await ask();
});

test("a recording's answers are free under any cap, and a damaged ledger stops only capped calls", async () => {
  const [workspace, model] = [emptyWorkspace(), await mockModel(() => ({ text: 'Hello' }))];
  const live = await deploy(workspace, model);
  await live.caller()();
  await live.report();
  live.budgets.setCap(undefined, { dollars: 0 });
  const replay = await deploy(workspace, model, { replay: { recording: await live.deployment.recording() } });
  expect((await replay.caller()()).choices[0].message.content).toBe('Hello');
  expect((await replay.report()).workspace.spent).toMatchObject({ calls: 1, refused: 0 });

  const damaged = await deploy(emptyWorkspace(), model);
  damaged.budgets.setCap('Chat', { dollars: 1 });
  writeFileSync(ledgerPath(damaged.workspace), 'This is no database.'.repeat(100));
  await expect(damaged.caller()()).rejects.toMatchObject({ status: 402, code: 'spend_unknown' });
  await damaged.caller('Other')();
  expect((await damaged.report()).fault).toMatchObject({ code: 'database_damaged' });
});

test('a call that ends while the ledger cannot be written is charged once it can, and holds nothing back', async () => {
  const [workspace, model] = [emptyWorkspace(), await mockModel(() => ({ text: 'Hello' }))];
  const { caller, budgets, report } = await deploy(workspace, model);
  const ask = caller();
  budgets.setCap(undefined, { dollars: 1 });
  await ask();
  await report();
  const ledger = new Sqlite(ledgerPath(workspace));
  onTestFinished(() => void ledger.close());
  ledger.exec("CREATE TRIGGER full BEFORE INSERT ON spend BEGIN SELECT RAISE(FAIL, 'No room'); END");
  await ask();
  await expect(ask()).rejects.toMatchObject({ status: 402, code: 'spend_unknown' });
  ledger.exec('DROP TRIGGER full');
  await ask();
  expect((await report()).workspace.spent).toMatchObject({ calls: 3, dollars: expect.closeTo(3 * CALL, 6) });
  expect(ledger.prepare('SELECT * FROM open_calls').all()).toEqual([]);
});

test('a call that waits behind others for room can be cancelled, and those keep their places', async () => {
  const { deployment, budgets } = await deploy(emptyWorkspace(), { baseUrl: '' });
  budgets.setCap(undefined, { dollars: 1 });
  const call = { provider: 'custom', model: 'm', price: { input: 1, output: 1e6 }, promptTokens: 1 };
  const admit = ({ signal } = new AbortController()) =>
    deployment.meter.admit({ name: 'Chat', agent: 'Chat' }, call, signal);
  const inFlight = await admit();
  const cancel = new AbortController();
  const [second, third, fourth] = [admit(), admit(cancel), admit()];
  cancel.abort(new Error('Cancelled'));
  await expect(third).rejects.toThrow('Cancelled');
  await inFlight.end();
  await (await second).end();
  await (await fourth).end();
});

test('the commands work with no host, and a cast in another process is counted, warned and refused', async () => {
  const [workspace, model] = [
    emptyWorkspace(),
    await mockModel(() => ({ calls: [['done', { answer: 'Hi' }]] })),
  ];
  writeAgentFiles(join(workspace.agents, 'agent_Chat'), engineAgent);
  mkdirSync(workspace.data);
  copyFileSync(
    join(packageRoot, 'src/store/spend/fixtures/v1/settings.json'),
    join(workspace.data, 'settings.json'),
  );
  expect(JSON.parse((await conclave(workspace, 'budget', 'set', '$0,001', '--json')).stdout)).toMatchObject({
    workspace: { cap: { dollars: 0.001 } },
    agents: [{ agent: 'Chat', cap: { dollars: 0.5, tokens: 2_000_000 } }],
    warnAt: 10,
    loopAfter: null,
  });
  const misspelt = await conclave(workspace, 'budget', 'set', '1', '--agent', 'Chta');
  expect(misspelt).toMatchObject({ code: 1, stderr: expect.stringContaining('no agent named Chta') });

  openConfig(workspace).budgets.setWarnings({ warnAt: 0.001 });
  const cast = (...more) => conclave(workspace, 'cast', 'Greet', ...more);
  const real = ['--base-url', model.baseUrl, '--model', 'gpt-4o'];
  expect(await cast(...real)).toMatchObject({ code: 0, stderr: expect.stringContaining('has spent $0.002') });
  const refused = await cast(...real);
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Conclave refused this model call'),
  });
  expect((await cast('--scripted')).code).toBe(0);
  expect(model.requests).toHaveLength(1);
  const cleared = JSON.parse((await conclave(workspace, 'budget', 'clear', '--json')).stdout);
  expect(cleared.workspace).toEqual({
    spent: { dollars: expect.closeTo(CALL, 6), tokens: 0, calls: 1, estimated: 0, refused: 1 },
  });
});

test('a loop of an engine and a Python agent is named and paused, and a cap then ends it', async () => {
  const [host, model] = [await loomHost(), await mockModel(() => ({ text: 'And you?' }))];
  const { budget } = host.api;
  await host.useModel(model);
  host.write('Ann', engineAgent);
  host.write('Bob', pythonAgent);
  await budget.setWarnings({ loopAfter: 10 });
  for (const { status } of await host.agents.start({ names: ['Ann', 'Bob'], wait: true }))
    expect(status.type, JSON.stringify(status)).toBe('connected');
  await host.api.messages.send({ text: '"Hello"' });
  await expect
    .poll(async () => (await budget.status()).loops)
    .toMatchObject([{ agents: ['Ann', 'Bob'], callsModels: true, inferred: false, paused: false }]);

  const command = async (name: string) => (await conclave(host.workspace, 'budget', name)).stdout;
  expect(await command('pause')).toContain('Paused Ann, Bob.');
  await expect.poll(async () => (await host.api.debugger.status()).paused).toHaveLength(2);
  expect(await command('ls')).toContain('The loop is paused');
  await budget.setCap({ cap: { dollars: 0 } });
  expect(await command('continue')).toContain('Continued Ann, Bob.');
  await host.api.messages.send({ text: '"Again"' });
  await expect
    .poll(async () => (await budget.status()).agents.map(({ spent }) => spent.refused > 0))
    .toEqual([true, true]);
  expect((await conclave(host.workspace, 'ls')).stdout).toMatch(/^Bob .*Model calls are refused/m);
  await expect
    .poll(async () => (await budget.status()).workspace.spent.calls - model.requests.length)
    .toBe(0);

  await budget.dismissLoop({ agents: ['Ann', 'Bob'] });
  expect((await budget.status()).loops).toEqual([]);
});

test('strands share one cap, an engine behind the gateway is counted once, and a restart keeps the spend', async () => {
  const [workspace, model] = [emptyWorkspace(), await mockModel(() => ({ text: 'And you?' }))];
  const sources = ['Ann', 'Bob'].map((name) =>
    writeAgentFiles(join(workspace.root, name), {
      'agent.ts': engineAgent['agent.ts'].replace('Test', name),
    }),
  );
  const folder = join(workspace.agents, 'agent_Both');
  expect(await conclave(workspace, 'dna', 'merge', ...sources, '-o', folder)).toMatchObject({ code: 0 });
  writeAgentFiles(folder, { '.env': `OPENAI_BASE_URL=${model.baseUrl}\nOPENAI_MODEL=gpt-4o\n` });
  const host = await loomHost(workspace);
  await host.api.budget.setCap({ agent: 'Both', cap: { dollars: 3 * CALL } });
  expect((await host.start('Both')).status).toMatchObject({ type: 'connected' });
  for (const text of ['1', '2', '3']) await host.api.messages.send({ text });
  await expect.poll(async () => (await host.api.budget.status()).workspace.spent.refused).toBeGreaterThan(1);
  await host.close();

  const { agents } = await (await loomHost(workspace)).api.budget.status();
  expect(agents).toMatchObject([{ agent: 'Both', spent: { calls: 3 } }]);
  expect(model.requests).toHaveLength(3);
});

test('an agent whose recording is off is capped from its next start, and until then its row is told so', async () => {
  const [host, model] = [await loomHost(), await mockModel(() => ({ text: 'Hello' }))];
  const source = `
    const body = JSON.stringify({ model: 'gpt-4o', messages: [{ role: 'user', content: 'Hi' }] });
    const ask = async () => (await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body })).status;
    console.log('got', await ask(), await ask());
    setInterval(() => {}, 1000);`;
  host.write(
    'Quiet',
    nodeScriptAgent(source, { env: { OPENAI_BASE_URL: model.baseUrl, OPENAI_API_KEY: 'own' } }),
  );
  await host.loom.providers.record({ agent: 'Quiet', on: false });
  await host.agents.start({ names: ['Quiet'] });
  await host.printed('Quiet', /got.*200.*200/);
  await host.api.budget.setCap({ agent: 'Quiet', cap: { dollars: CALL } });
  expect((await host.api.budget.status()).uncounted).toEqual(['Quiet']);

  await host.agents.restart({ names: ['Quiet'] });
  await host.printed('Quiet', /got.*200.*402/);
  expect(await host.api.budget.status()).toMatchObject({
    uncounted: [],
    unwatched: [{ name: 'Quiet', reason: 'command' }],
  });
  expect(await host.threads()).toEqual([]);
});
