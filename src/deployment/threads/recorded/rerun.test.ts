import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { modulePath } from '../../../base/node/paths.ts';
import { mockProvider } from '../../../llm/test-support/mock-provider.ts';
import { standIn, standInEnv } from '../../../llm/test-support/stand-in.ts';
import { loomHost } from '../../../main/host/loom/test-support/loom-host.ts';

const chat = `
async function chat(system, content) {
  const body = JSON.stringify({ model: 'small', messages: [{ role: 'system', content: system }, { role: 'user', content }] });
  const response = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body });
  return (await response.json()).choices[0].message.content;
}`;

const answerer = (name, handler) => `import { createAgent } from 'conclave';${chat}
const agent = createAgent({ name: '${name}' });
agent.answer(${handler});
await agent.run();`;

test('a rerun is sent the ask that caused its thread, beside the agent that it asked, and can be cancelled', async () => {
  const [host, model] = await Promise.all([loomHost(), mockProvider(standIn)]);
  const { loom, write, start, turns, ending, entries, workspace } = host;
  const config = { 'agent.json': { env: standInEnv(model.baseUrl) } };
  write('Desk', {
    ...config,
    'agent.ts': answerer(
      'Desk',
      `async (text, { ask }) => { await ask('Sorter', text); await chat('Reply.', text); return ask('Sorter', 'After'); }`,
    ),
  });
  write('Sorter', { ...config, 'agent.ts': answerer('Sorter', `(text) => chat('Sort.', text)`) });
  await Promise.all([start('Desk'), start('Sorter')]);
  for (const text of ['Hello', 'Refund'])
    await new Promise((resolve) =>
      execFile(
        process.execPath,
        [modulePath('cli/main'), '--workspace', workspace.root, 'ask', 'Desk', text],
        resolve,
      ),
    );
  await expect.poll(() => turns()).toHaveLength(6);
  const from = (await turns()).find(({ utterance }) => /Reply.*Refund/.test(utterance.reply.text)).id;
  expect((await loom.forkOffer({ id: from })).rerun).toMatchObject({ messages: 1, asked: ['Sorter'] });

  const [id] = await loom.fork({ from, system: 'Be kind.', rerun: true });
  await expect.poll(() => host.threads({ status: 'running' })).toEqual([]);
  expect((await ending(id)).value).toBe('[stand-in for small] Prompt: Be kind. | Question 1: Refund');
  const sent = model.requests.slice(6).map(({ body }) => body.messages.map(({ content }) => content));
  expect(sent).toEqual([
    ['Be kind.', 'Refund'],
    ['Sort.', 'After'],
  ]);
  expect((await entries()).findLast(({ kind }) => kind === 'identity').origin).toMatchObject({
    type: 'child',
  });

  const [slow] = await loom.fork({ from, message: 'Wait 600 seconds' });
  await expect.poll(() => model.requests).toHaveLength(9);
  await loom.cancel({ id: slow });
  expect(await ending(slow)).toEqual({ status: 'cancelled' });

  write('Sorter', { 'agent.ts': "import 'conclave';\nthrow new Error('No sorting today');" });
  const [broken] = await loom.fork({ from, rerun: true });
  expect((await ending(broken)).error.message).toMatch(
    /Sorter, which it asks, did not start.*No sorting today/,
  );
});

test("a rerun's totals have the live turns of an asked agent's engine, and not the replayed ones", async () => {
  const [host, model] = await Promise.all([loomHost(), mockProvider(standIn)]);
  const { write, start, turns, workspace } = host;
  const config = { 'agent.json': { env: { ...standInEnv(model.baseUrl), OPENAI_MODEL: 'small' } } };
  const handler = `async (text, { ask }) => { await ask('Clerk', text); await chat('Reply.', text); return ask('Clerk', 'After'); }`;
  write('Desk', { ...config, 'agent.ts': answerer('Desk', handler) });
  const clerk =
    "answerWith(cantrip({ llm: configuredLlm(), circle: { gates: ['done'], wards: { maxTurns: 2 } } }))";
  const imports = "import { answerWith, cantrip, configuredLlm } from 'conclave/engine';\n";
  write('Clerk', { ...config, 'agent.ts': imports + answerer('Clerk', clerk) });
  await Promise.all([start('Desk'), start('Clerk')]);
  const conclave = (...args) =>
    promisify(execFile)(process.execPath, [modulePath('cli/main'), '--workspace', workspace.root, ...args]);
  await conclave('ask', 'Desk', 'Hello');
  await expect.poll(() => turns()).toHaveLength(3);
  const from = (await turns()).find(({ utterance }) => /Reply/.test(utterance.reply.text)).id;

  const fork = JSON.parse((await conclave('loom', 'fork', from, '--rerun', '--json')).stdout);
  expect(model.requests).toHaveLength(5);
  expect(fork).toMatchObject({ turns: 2, usage: { prompt: 2000 }, rerun: { engineTurns: 1 } });
});
