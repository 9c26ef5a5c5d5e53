// Runs Summoner's public agents on Conclave, from a scratch copy of their repository.
//
//   node scripts/public-agents/main.ts PATH [--only PATTERN] [--workspace DIR]
//
// PATH is a checkout of Summoner-Network/summoner-agents. Name a workspace to reuse its environments.

import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { offlineAgents } from './agents.ts';
import { runChecks } from './checks.ts';
import { mockOpenAi } from './mock-openai.ts';
import { type LaunchedAgent, startTestRun, type TestRun } from './test-run.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: 'string', default: '' }, workspace: { type: 'string' } },
});
const [repository] = positionals;
if (!repository || !existsSync(join(repository, 'agents', 'agent_template'))) {
  console.error('Name a checkout of summoner-agents: node scripts/public-agents/main.ts PATH');
  process.exit(2);
}

const copy = mkdtempSync(join(tmpdir(), 'public agénts '));
cpSync(repository, copy, { recursive: true, filter: (path) => basename(path) !== '.git' });
const folderOf = (name: string) => join(copy, 'agents', `agent_${name}`);

/** Each check returns the agents that it started, which must then stop cleanly. */
const checks = new Map<string, (testRun: TestRun) => Promise<LaunchedAgent[]>>();

for (const [name, { args, works }] of Object.entries(offlineAgents)) {
  checks.set(`offline ${name}`, async (testRun) => {
    const agent = await testRun.launch(folderOf(name), args);
    await works?.(testRun, agent);
    return [agent];
  });
}

checks.set('pair HSAgent_0 and HSAgent_0 complete a handshake', async (testRun) => {
  const pair = [await testRun.launch(folderOf('HSAgent_0')), await testRun.launch(folderOf('HSAgent_0'))];
  for (const agent of pair) await agent.prints(/CLOSE SUCCESS/, 120);
  return pair;
});

checks.set('pair HSBuyAgent_0 and HSSellAgent_0 trade', async (testRun) => {
  const pair = [
    await testRun.launch(folderOf('HSBuyAgent_0')),
    await testRun.launch(folderOf('HSSellAgent_0')),
  ];
  // Prices are random, so it may take several negotiations to reach a deal.
  for (const agent of pair) await agent.prints(/Success rate: [\d.]+% \([1-9]/, 300);
  return pair;
});

for (const name of ['GPTRespondAgent', 'StreamAgent_0', 'StreamAgent_1']) {
  checks.set(`openai ${name}`, async (testRun) => {
    await using model = await mockOpenAi('{"answer": "from the mock"}');
    const agent = await testRun.launch(folderOf(name), [], model.env);
    testRun.say({ from: 'probe', prompt: 'Say something.' });
    await testRun.hears(/from the mock/);
    return [agent];
  });
}

async function inTestRun(check: (testRun: TestRun) => Promise<LaunchedAgent[]>): Promise<void> {
  await using testRun = await startTestRun(resolve(values.workspace ?? copy));
  for (const agent of await check(testRun)) {
    const code = await agent.stop();
    if (code !== 0 || /Traceback| ERROR /.test(agent.output())) {
      throw new Error(`It ended with code ${code} after Ctrl+C:\n${agent.output().slice(-1500)}`);
    }
  }
}

await runChecks(checks, inTestRun, values.only);
rmSync(copy, { recursive: true, force: true });
