import { execFile } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { agentsHost } from '../../main/host/agents/test-support/agents.ts';

const payer = `
import { setTimeout as sleep } from 'node:timers/promises';
import { createAgent } from 'conclave';
import { cantrip, gate, scriptedLlm } from 'conclave/engine';
import { z } from 'zod';

const pay = gate({ name: 'pay', description: 'Pay.', input: z.object({ sum: z.number().describe('Dollars') }), approval: true, run: () => sleep(600, 'paid') });
const llm = scriptedLlm(({ messages }) =>
  messages.at(-1).role === 'tool' ? { done: messages.at(-1).text } : { calls: [{ gate: 'pay', args: { sum: 12 } }] });
const payer = cantrip({ llm, circle: { gates: [pay, 'done'], wards: { maxTurns: 3 } } });
const agent = createAgent({ name: 'Payer' });
agent.receive('any', async () => console.log('Outcome:', await payer.cast('Pay').answer()));
await agent.run();
`;

test('a call that waits shows in ls, holds a reload back until it has run, and is named when it is dropped', async () => {
  const { api, agents, workspace, write, start, printed, output } = await agentsHost();
  const run = (...args) =>
    promisify(execFile)(process.execPath, [modulePath('cli/main'), '--workspace', workspace.root, ...args]);
  const row = () => agents.get({ name: 'Payer' });
  async function waiting() {
    await api.messages.send({ text: '"go"' });
    await expect.poll(async () => (await row()).approvals?.length).toBe(1);
    return (await row()).approvals[0].id;
  }
  const folder = write('Payer', { 'agent.ts': payer });
  const first = await start('Payer');
  const id = await waiting();

  appendFileSync(join(folder, 'agent.ts'), '// Edited.\n');
  await expect.poll(async () => (await row()).heldReload).toBe('agent.ts');
  const [listed, approvals] = await Promise.all([run('ls'), run('approvals', 'ls')]);
  expect(listed.stdout).toMatch(/Payer +typescript +waiting .*needs your approval of pay.*the reload waits/);
  expect(approvals.stdout).toMatch(new RegExp(`^${id}  Payer wants to call pay .*\n +\\{"sum":12\\}`));
  expect((await row()).run.id).toBe(first.run.id);

  const allowed = JSON.parse((await run('approvals', 'allow', id, '--json')).stdout);
  expect(allowed).toMatchObject({ id, agent: 'Payer', allowed: true });
  await printed('Payer', /Outcome: paid/);
  await expect.poll(row).toMatchObject({ restarts: 1, status: { type: 'connected' } });
  await expect(api.loom.approve({ id, allow: false })).rejects.toThrow(/already allowed/);

  const second = await waiting();
  expect((await run('stop', 'Payer')).stderr).toMatch(/approval of pay. That was dropped/);
  expect(await output('Payer')).toMatch(/approval of pay. That was dropped/);
  expect(await api.loom.approvals()).toEqual([]);
  await expect(api.loom.approve({ id: second, allow: true })).rejects.toThrow(/has ended/);
});

test('an agent whose ask waits for an approval in another holds its reload, and names the call', async () => {
  const { api, agents, write, start, output } = await agentsHost();
  const answering = (name, handler) => ({
    'agent.ts': `import { createAgent } from 'conclave';
const agent = createAgent({ name: '${name}' });
agent.answer(${handler});
await agent.run();`,
  });
  const folder = write('Front', answering('Front', `(_, { ask }) => ask('Back', null)`));
  write('Back', answering('Back', `(_, { approve }) => approve('pay', {})`));
  await Promise.all([start('Front'), start('Back')]);
  const row = () => agents.get({ name: 'Front' });
  async function waiting() {
    const exchange = await api.chat.send({ agent: 'Front', payload: '"go"' });
    await expect.poll(async () => (await row()).nestedApprovals?.length).toBe(1);
    return exchange;
  }

  const { request } = await waiting();
  appendFileSync(join(folder, 'agent.ts'), '// Edited.\n');
  await expect.poll(async () => (await row()).heldReload).toBe('agent.ts');
  await api.loom.approve({ id: (await api.loom.approvals())[0].id, allow: true });
  expect((await Array.fromAsync(await api.chat.follow({ request }))).at(-1).answer).toBe('true');
  await expect.poll(row).toMatchObject({ restarts: 1, status: { type: 'connected' } });

  await waiting();
  await agents.stop({ names: ['Front'] });
  expect(await output('Front')).toMatch(/approval of pay. That was dropped/);
});
