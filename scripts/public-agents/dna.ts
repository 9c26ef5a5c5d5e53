// Rebuilds Summoner's public agents from their exported DNA, merges eight pairs of them, and runs each.
//
//   node scripts/public-agents/dna.ts PATH [--only PATTERN] [--workspace DIR]
//
// PATH is a checkout of Summoner-Network/summoner-agents, and is only read.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { modulePath, packageRoot } from '../../src/base/node/paths.ts';
import { offlineAgents } from './agents.ts';
import { runChecks } from './checks.ts';
import { type LaunchedAgent, startTestRun, type TestRun } from './test-run.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: 'string', default: '' }, workspace: { type: 'string' } },
});
const [repository = ''] = positionals;
if (!existsSync(join(repository, 'agents', 'agent_template'))) {
  console.error('Name a checkout of summoner-agents: node scripts/public-agents/dna.ts PATH');
  process.exit(2);
}

const scratch = mkdtempSync(join(tmpdir(), 'public dná '));
const conclave = (...args: string[]) =>
  execFileSync(process.execPath, [modulePath('cli/main'), '--workspace', scratch, 'dna', ...args]);

/** A new folder that holds the agent's DNA and nothing else. Turnstile, our own example, is the flow agent. */
function clone(name: string): string {
  const folder = join(mkdtempSync(join(scratch, 'clone-')), `agent_${name}`);
  const home = name === 'Turnstile' ? packageRoot : repository;
  conclave('export', join(home, 'agents', `agent_${name}`), '-o', join(folder, 'dna.json'));
  return folder;
}

function merged(names: string[]): string {
  const folder = join(scratch, `agent_${names.join('_')}`);
  conclave('merge', ...names.map((name) => join(clone(name), 'dna.json')), '-o', folder);
  return folder;
}

async function turnstileWorks(testRun: TestRun): Promise<void> {
  testRun.say({ op: 'coin', value: 2 });
  await testRun.hears(/"kind":"moved","now":"unlocked"/);
}

/** Further checks for some pairs: what breaks in Summoner's merge of the pair must work in ours. */
const merges: Record<string, ((testRun: TestRun, agent: LaunchedAgent) => Promise<void>) | undefined> = {
  async 'SendAgent_1 RateLimitAgent_0'(testRun) {
    await testRun.hears(/"count":40,/);
    const greetings = testRun.heard.filter((payload) => payload.includes('Hello Server!')).length;
    assert(greetings <= 8, `The slow sender holds up the fast one: ${greetings} of its messages to 40.`);
  },
  'EchoAgent_0 SendAgent_0': undefined,
  'EchoAgent_0 RecvAgent_0': undefined,
  async 'EchoAgent_2 SendAgent_1'(testRun) {
    const signers = () => new Set(testRun.heard.map((payload) => JSON.parse(payload).from));
    assert(signers().size === 2 && !signers().has(undefined), 'Each strand must sign with its own id.');
  },
  'ChatAgent_3 Turnstile': undefined,
  'EchoAgent_0 Turnstile': undefined,
  // Prices are random, so it may take several negotiations to reach a deal.
  'HSBuyAgent_0 HSSellAgent_0': (_, agent) =>
    agent.prints(
      /^(?=.*HSBuy[^\n]*Success rate: [\d.]+% \([1-9])(?=.*HSSell[^\n]*Success rate: [\d.]+% \([1-9])/s,
      300,
    ),
  async 'RecvAgent_2 HSAgent_0'(testRun, agent) {
    await testRun.launch(clone('HSAgent_0'));
    await agent.prints(/CLOSE SUCCESS/, 120);
  },
};

const checks = new Map<string, (testRun: TestRun) => Promise<LaunchedAgent>>();
for (const [name, { args, works }] of Object.entries(offlineAgents)) {
  checks.set(`clone ${name}`, async (testRun) => {
    const agent = await testRun.launch(clone(name), args);
    await works?.(testRun, agent);
    return agent;
  });
}
for (const [pair, alsoWorks] of Object.entries(merges)) {
  checks.set(`merge ${pair}`, async (testRun) => {
    const names = pair.split(' ');
    const agent = await testRun.launch(merged(names));
    for (const name of names) await (offlineAgents[name]?.works ?? turnstileWorks)(testRun, agent);
    await alsoWorks?.(testRun, agent);
    return agent;
  });
}

async function inTestRun(check: (testRun: TestRun) => Promise<LaunchedAgent>): Promise<void> {
  await using testRun = await startTestRun(resolve(values.workspace ?? scratch));
  const agent = await check(testRun);
  const code = await agent.stop();
  assert(
    code === 0 && !agent.output().includes('Traceback'),
    `It ended with code ${code}:\n${agent.output().slice(-1500)}`,
  );
}

await runChecks(checks, inTestRun, values.only);
rmSync(scratch, { recursive: true, force: true });
