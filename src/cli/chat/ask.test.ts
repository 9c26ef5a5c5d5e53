import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { agentsHost } from '../../main/host/agents/test-support/agents.ts';

const echo = `
import { once } from 'node:events';
import { createAgent } from 'conclave';
const agent = createAgent({ name: 'Echo' });
agent.answer(async (payload, { signal, conversation }) => {
  if (payload === 'which') return conversation;
  if (typeof payload !== 'string' || !payload.startsWith('wait')) return payload;
  console.log('began', payload);
  await once(signal, 'abort');
  console.log('cancelled', payload);
});
await agent.run();
`;

test('ask prints the answer, continues a conversation, and cancels the work however it ends', async () => {
  const { api, workspace, write, start, printed } = await agentsHost();
  const ask = (...args) =>
    promisify(execFile)(process.execPath, [
      modulePath('cli/main'),
      '--workspace',
      workspace.root,
      'ask',
      'Echo',
      ...args,
    ]);
  await expect(ask('Anyone there?')).rejects.toThrow('No agent called Echo');
  expect(await api.chat.conversations({})).toEqual([]);

  write('Echo', { 'agent.ts': echo });
  await start('Echo');

  const json = JSON.parse((await ask('{"n": 1}', '--json')).stdout);
  expect(json).toMatchObject({ status: 'answered', answer: { n: 1 } });
  expect((await ask('which', '--continue')).stdout).toBe(`${json.conversation}\n`);

  const outcomes = ['SIGINT', 'SIGKILL'].map(async (signal) => {
    const asking = ask(`wait ${signal}`);
    const ended = asking.catch(({ code }) => code);
    await printed('Echo', new RegExp(`began wait ${signal}`));
    asking.child.kill(signal);
    await printed('Echo', new RegExp(`cancelled wait ${signal}`));
    return ended;
  });
  expect(await Promise.all(outcomes)).toEqual([130, null]);
});
