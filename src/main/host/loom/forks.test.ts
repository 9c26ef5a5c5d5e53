import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { modulePath } from '../../../base/node/paths.ts';
import { connectToHost } from '../../../cli/connect.ts';
import { writeAgentFiles } from '../agents/test-support/agents.ts';
import { testWorkspace } from '../test-support/test-host.ts';
import { loomHost, mockModel } from './test-support/loom-host.ts';

/** Its child calls the gates a, b and c, each of which leaves its name in calls.txt. */
const counter = (name = 'counter') => ({
  'agent.ts': `
import { appendFileSync } from 'node:fs';
import { createAgent } from 'conclave';
import { cantrip, gate, scriptedLlm } from 'conclave/engine';
import { z } from 'zod';

const counting = (name) => gate({ name, description: name, input: z.object({}), run() {
  appendFileSync(new URL('calls.txt', import.meta.url), name);
  return name + ' ran';
} });
const llm = scriptedLlm(({ messages }) => {
  const results = messages.filter(({ role }) => role === 'tool').map(({ text }) => text);
  if (messages.some(({ text }) => text === 'Delegate'))
    return results.length ? { done: results[0] } : { calls: [{ gate: 'call_entity', args: { intent: 'Count' } }] };
  return results.length < 3 ? { calls: [{ gate: 'abc'[results.length] }] } : { done: results.join() };
});
const spell = cantrip({ name: '${name}', llm, circle: {
  gates: ['done', 'call_entity', ...['a', 'b', 'c'].map(counting)], wards: { maxTurns: 8 },
} });
const agent = createAgent({ name: 'Counter' });
agent.receive('any', async () => void (await spell.cast('Delegate').result));
await agent.run();
`,
});

test("a fork within a child runs no earlier gate again, after a restart and a change to the agent's code", async () => {
  const before = await loomHost();
  const folder = before.write('Counter', counter());
  const calls = () => readFileSync(join(folder, 'calls.txt'), 'utf8');
  await before.start('Counter');
  await before.api.messages.send({ text: '{}' });
  await expect.poll(before.threads).toMatchObject([{ agent: 'Counter', status: 'completed' }]);
  const original = await before.entries();
  const afterB = (await before.turns()).find(({ utterance }) => utterance.reply.calls[0].gate === 'b');
  expect(calls()).toBe('abc');
  await before.close();

  const { loom, entries, turns, ending, write, status, api } = await loomHost(before.workspace);
  expect(await entries()).toEqual(original);
  const results = { [afterB.observation.gates[0].id]: 'b was changed' };
  const forks = await loom.fork({ from: afterB.id, results, times: 2 });
  for (const fork of forks) {
    expect(await ending(fork)).toEqual({ status: 'completed', value: 'a ran,b was changed,c ran' });
    expect((await turns(fork))[0].parentId).toBe(afterB.id);
  }
  expect(calls()).toBe('abccc');
  await status('Counter').toEqual({ type: 'stopped' });
  expect((await api.agents.get({ name: 'Counter' })).run).toBeUndefined();

  const changed = () => loom.codeChanged({ id: afterB.id });
  expect([await changed(), (await entries(forks[0]))[0].codeChanged]).toEqual([false, undefined]);
  write('Counter', { 'helper.ts': 'export const added = true;' });
  const [later] = await loom.fork({ from: afterB.id });
  await ending(later);
  expect([await changed(), (await entries(later))[0].codeChanged]).toEqual([true, true]);

  write('Counter', counter('renamed'));
  await expect(loom.fork({ from: afterB.id })).rejects.toThrow(
    /no longer makes a cantrip named "counter".*"renamed"/,
  );
  await api.agents.remove({ name: 'Counter' });
  await expect(loom.fork({ from: afterB.id })).rejects.toThrow(/gates are in Counter, which did not start/);
  await expect(loom.fork({ from: 'nothing' })).rejects.toThrow(/no turn "nothing"/);
  expect((await entries()).slice(0, original.length)).toEqual(original);
});

test("a fork takes the code medium's variables along, with another intent, model and system prompt", async () => {
  const { loom, ending, turns, useModel } = await loomHost();
  const model = await mockModel(({ messages }) => {
    const code = messages.at(-1).content === 'Keep' ? 'const kept = 21; done("kept")' : 'done(kept * 2)';
    return { calls: [['js', { code }]] };
  });
  await useModel(model);
  const id = await loom.cast({ spec: { medium: 'code', gates: [], wards: { maxTurns: 3 } }, intent: 'Keep' });
  await ending(id);
  const [turn] = await turns(id);
  const [fork] = await loom.fork({
    from: turn.id,
    intent: 'Double',
    system: 'Be brief.',
    model: { model: 'unheard-of' },
  });
  expect(await ending(fork)).toEqual({ status: 'completed', value: 42 });
  const { body } = model.requests[1];
  expect([body.model, body.messages[0].content]).toEqual([
    'unheard-of',
    expect.stringContaining('Be brief.'),
  ]);
  expect((await turns(fork))[0].utterance.cost).toBeUndefined();
});

test('every acknowledged turn outlives a host that is killed in mid-write, and the run can be resumed', async () => {
  const workspace = testWorkspace();
  const ENOUGH = 20;
  let killed = false;
  const model = await mockModel(() =>
    killed ? { text: 'Resumed' } : { calls: [['echo', { text: 'again' }]] },
  );
  writeAgentFiles(workspace.data, {
    'settings.json': {
      version: 1,
      models: {
        default: 'mock',
        providers: { mock: { preset: 'custom', model: 'm', baseUrl: model.baseUrl } },
      },
    },
  });
  const serve = [modulePath('cli/main'), 'serve', '--workspace', workspace.root, '--relay-port', '0'];
  const doomed = spawn(process.execPath, serve, { stdio: ['ignore', 'pipe', 'ignore'] });
  onTestFinished(() => void doomed.kill('SIGKILL'));
  await once(doomed.stdout, 'data');
  const { api } = await connectToHost(workspace);
  const id = await api.loom.cast({ spec: { gates: ['echo'], wards: { maxTurns: 100_000 } }, intent: 'Loop' });
  await expect.poll(() => model.requests.length).toBeGreaterThan(ENOUGH);
  doomed.kill('SIGKILL');
  await once(doomed, 'exit');
  // The engine asks again only once the turn before has been acknowledged.
  const acknowledged = model.requests.length - 1;
  killed = true;

  const { loom, turns, threads, ending } = await loomHost(workspace);
  expect((await turns(id)).filter((turn) => turn.observation).length).toBeGreaterThanOrEqual(acknowledged);
  expect(await threads({ text: 'loop' })).toMatchObject([{ id, status: 'unfinished' }]);
  await loom.resume({ entityId: id });
  await expect.poll(() => ending(id)).toEqual({ status: 'completed', value: 'Resumed' });
});
