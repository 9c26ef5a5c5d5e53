import { execFile } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { promisify } from 'node:util';
import type { Page } from '@playwright/test';
import type { Api } from '../../src/api/client.ts';
import { expect, openView, startFromRow } from '../support/index.ts';
import type { ScratchWorkspace } from '../support/workspace.ts';

export const runProgram = promisify(execFile);

// The Node that ran npm, however old, rather than the one that set-up found for the tests.
const usersNode = dirname(process.env.npm_node_execpath ?? process.execPath);
const outsideNpm = Object.entries(process.env).filter(([name]) => !/^(npm_|CONCLAVE_)/.test(name));
export const usersEnv = { ...Object.fromEntries(outsideNpm), PATH: usersNode + delimiter + process.env.PATH };

/** Adds two agents that need what packing most easily loses: a terminal, Python, workers and WebAssembly. */
export function addProbes(workspace: ScratchWorkspace) {
  workspace.write(
    'agents/agent_Typist/agent.py',
    `import asyncio
from summoner.client import SummonerClient

client = SummonerClient(name="Typist")

@client.send(route="typed")
async def typed():
    return {"typed": await asyncio.to_thread(input, "Say: ")}

client.run()
`,
  );
  workspace.write(
    'agents/agent_Coder/agent.ts',
    `import { createAgent } from 'conclave';
import { cantrip, scriptedLlm } from 'conclave/engine';
const llm = scriptedLlm([{ code: 'const base = 6' }, { code: 'done(base * 7)' }]);
const coder = cantrip({ llm, circle: { medium: 'code', gates: ['done'], wards: { maxTurns: 3 } } });
const agent = createAgent({ name: 'Coder', flow: { triggers: ['heard'] } });
let asked = false;
agent.send('sum', { every: 0.1 }, async () => (asked ? null : (asked = true) && { computed: await coder.cast('Multiply').answer() }));
await agent.run();
`,
  );
}

export async function runProbes(page: Page) {
  for (const name of ['Coder', 'Typist']) await startFromRow(page, name);
  const terminal = page.getByRole('region', { name: 'Terminal of Typist' });
  await expect(terminal).toContainText('Say:');
  await terminal.locator('.xterm').click();
  await page.keyboard.type('marmalade\n');

  const log = await openView(page, 'Messages');
  const rows = log.locator('tbody').getByRole('row');
  await expect(rows.filter({ hasText: 'Coder' })).toContainText('42');
  await page.keyboard.press('/');
  await page.keyboard.type('marmalade\n');
  await expect(rows).toHaveText([/Typist.*marmalade/]);
}

/** The demo's evaluation is shipped apart from its agents, and running it needs the readers of YAML and CSV. */
export async function runDemoEvaluation({ agents, evaluations }: Api) {
  await agents.demo();
  await agents.stopAll();
  await evaluations.runs.start({ name: 'triage' });
  for await (const [run] of await evaluations.runs.watch({ name: 'triage' })) {
    if (run.status === 'running') continue;
    expect(run).toMatchObject({ status: 'done', summary: { cases: 24, passed: 15 } });
    return;
  }
  throw new Error('The host ended before the run did.');
}
