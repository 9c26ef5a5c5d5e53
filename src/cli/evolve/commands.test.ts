import { execFile } from 'node:child_process';
import { appendFileSync, cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { scratch } from '../../dna/test-support/agents.ts';
import { sortTicket, ticketDesk } from '../../evaluation/evolve/test-support/ticket-desk.ts';
import { mockModel } from '../../main/host/loom/test-support/loom-host.ts';
import { openConfig } from '../../workspace/config.ts';
import { locateWorkspace } from '../../workspace/workspace.ts';

function conclave(cwd, ...args) {
  const { promise, resolve } = Promise.withResolvers();
  const argv = [modulePath('cli/main'), '--workspace', cwd, ...args];
  const child = execFile(process.execPath, argv, { cwd }, (error, stdout, stderr) =>
    resolve({ status: error?.code ?? 0, stdout, stderr }),
  );
  return Object.assign(promise, { child });
}

test('a proposed prompt wins, in a search that is killed and resumed, and its calls all count against the budget', {
  timeout: 120_000,
}, async () => {
  const root = scratch(ticketDesk);
  const better = 'A refund is for billing, and a "parcel" is for shipping.';
  const questions = [];
  const model = await mockModel(({ messages }) => {
    if (model.requests.length === 7) first.child.kill('SIGKILL');
    if (!messages[0].content.includes('<proposal>')) return sortTicket({ messages });
    questions.push(messages[1].content);
    return { text: `It misses parcels.\n<proposal>\n${better}\n</proposal>` };
  });
  const settings = { preset: 'custom', model: 'gpt-4o', baseUrl: model.baseUrl };
  openConfig(locateWorkspace(root)).providers.save({ name: 'scripted', settings });

  const first = conclave(
    root,
    'evolve',
    'evals/tickets.yaml',
    '--parents',
    'Billing',
    '--dollars',
    '1',
    '--budget',
    '40',
    // This seed holds out enough parcels for a gain to show.
    '--seed',
    '8',
    '--propose',
    '-o',
    'child',
  );
  expect((await first).stderr).toMatch(/^The agents' code really runs.*evolutions resume 1/s);
  appendFileSync(join(root, '.conclave/evolutions/1/events.jsonl'), '{"type":"ra');

  const { stdout, stderr, status } = await conclave(
    root,
    'evolutions',
    'resume',
    '1',
    '-o',
    'child',
    '--json',
  );
  expect(status, stderr).toBe(0);
  const { outcome, spent } = JSON.parse(stdout);
  expect(outcome).toMatchObject({ verdict: 'better', child: { score: 1 } });
  expect(questions[0]).toMatch(/Input: Parcel.*The model said: other.*Expected: shipping/s);
  // Each of the scripted model's replies reports usage that costs $0.002.
  expect(spent.dollars).toBeGreaterThanOrEqual(0.002 * model.requests.length);
  expect(spent.dollars).toBeLessThanOrEqual(1);
  expect(model.requests.length).toBeLessThanOrEqual(40);
  const [before, after] = ['agents/agent_Billing', 'child'].map((folder) =>
    readFileSync(join(root, folder, 'main.py'), 'utf8').split('"""'),
  );
  expect(after).toEqual(before.with(1, better));
});

test('an evolution of version 1 opens, and gives its best child without its parents', async () => {
  const root = scratch();
  cpSync(join(import.meta.dirname, 'fixtures/v1'), join(root, '.conclave/evolutions/1'), { recursive: true });
  const { stdout, stderr } = await conclave(root, 'evolutions', 'show', '1', '-o', 'child');
  expect(stdout, stderr).toMatch(/is better than its parents.*Wrote Child \d+ to child/s);
  expect(readFileSync(join(root, 'child/agent.ts'), 'utf8')).toMatch(/refund.*parcel/s);
});
