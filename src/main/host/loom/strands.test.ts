import { expect, test } from 'vitest';
import { genome, merged } from '../../../dna/test-support/agents.ts';
import { mergedFolder } from '../../../dna/write/merged-folder.ts';
import { printTrail } from '../../../model/debugger/trail.ts';
import { firstOf, loomHost, mockModel } from './test-support/loom-host.ts';

/** Every such strand calls its cantrip "helper". It casts when a message names it, and its gate needs approval. */
function caster(name, env) {
  const source = genome(name, {
    'agent.ts': `import { createAgent } from 'conclave';
import { cantrip, configuredLlm, gate } from 'conclave/engine';
import { z } from 'zod';
const sign = gate({ name: 'sign', description: 'Signs', input: z.object({}), approval: true, run: () => 'by ${name}' });
const spell = cantrip({ name: 'helper', llm: configuredLlm(), circle: { gates: ['done', sign], wards: { maxTurns: 4 } } });
const agent = createAgent({ name: '${name}' });
agent.receive('', async function cast({ content }) {
  if (content.to === '${name}') await spell.cast('Sign').result;
});
process.on('SIGUSR2', () => process.exit(3));
console.log('${name} is', process.pid);
await agent.run();`,
  });
  source.strands[0].env = env;
  return source;
}

test("strands' cantrips use their own models, and are traced, held, approved, cancelled and forked", async () => {
  const { api, loom, write, start, entries, turns, ending, printed } = await loomHost();
  const model = await mockModel(({ messages }) => {
    const last = messages.at(-1);
    return { calls: [last.role === 'tool' ? ['done', { answer: last.content }] : ['sign', {}]] };
  });
  const parents = ['A', 'B'].map((name) =>
    caster(name, { OPENAI_BASE_URL: model.baseUrl, OPENAI_MODEL: `for-${name}` }),
  );
  write('Pair', Object.fromEntries(mergedFolder(merged(parents).genome)));
  expect((await start('Pair')).status).toMatchObject({ type: 'connected' });
  const send = (to) => api.messages.send({ text: JSON.stringify({ to }) });
  const waiting = async () =>
    (await firstOf(loom.watchActivity(), ({ approvals }) => approvals[0])).approvals[0];
  async function allow() {
    const { id, entityId } = await waiting();
    await loom.approve({ id, allow: true });
    return [entityId, await ending(entityId)];
  }

  for (const name of ['A', 'B']) {
    const message = await send(name);
    const [entityId, end] = await allow();
    expect(end).toEqual({ status: 'completed', value: `by ${name}` });
    expect(model.requests.at(-1).body.model).toBe(`for-${name}`);
    await expect
      .poll(async () => printTrail(await api.debugger.trail({ id: message.id })))
      .toMatch(/LLM turn/);
    const intent = (await entries(entityId)).find(({ kind }) => kind === 'intent');
    await loom.fork({ from: intent.id });
    expect((await allow())[1]).toEqual({ status: 'completed', value: `by ${name}` });
    expect(await turns(entityId)).toHaveLength(2);
  }

  await api.debugger.setBreakpoint({ id: 'b', agent: 'Pair', type: 'gene', strand: 'B', gene: 'cast' });
  await api.debugger.command({ agent: 'Pair', command: 'continue' });
  await send('B');
  await expect.poll(async () => (await api.debugger.status()).paused).toHaveLength(1);
  await api.debugger.command({ agent: 'Pair', command: 'continue' });
  const { entityId } = await waiting();
  await loom.cancel({ id: entityId });
  expect(await ending(entityId)).toMatchObject({ status: 'cancelled' });

  // The question of a strand that has died must not go on waiting.
  await send('A');
  await waiting();
  process.kill(Number(await printed('Pair', /A is (\d+)/)), 'SIGUSR2');
  await firstOf(loom.watchActivity(), ({ approvals, runs }) => approvals.length + runs.length === 0);
});

test("a strand's variables rank as they did in its parent, and its own key reaches only its own server", async () => {
  const { agents, write, start, printed, useModel } = await loomHost();
  const [usual, own] = [await mockModel(() => ({ text: 'usual' })), await mockModel(() => ({ text: 'own' }))];
  await useModel(usual, 'usual-key-123');
  const reporter = (name, env) => {
    const source = genome(name, {
      'agent.ts': `import { createAgent } from 'conclave';
const { env } = process;
const reply = await fetch(env.OPENAI_BASE_URL + '/chat/completions', {
  method: 'POST',
  headers: { authorization: 'Bearer ' + env.OPENAI_API_KEY, 'content-type': 'application/json' },
  body: JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi' }] }),
}).then((response) => response.json());
console.log('${name} sees', env.V1, env.V2, env.V3, env.GRANTED.length, env.OPENAI_MODEL, reply.choices[0].message.content);
await createAgent({ name: '${name}' }).run();`,
    });
    source.strands[0].env = env;
    return source;
  };
  const env = {
    V2: 'strand',
    V3: 'strand',
    GRANTED: 'x',
    OPENAI_BASE_URL: own.baseUrl,
    OPENAI_API_KEY: 'own-key',
  };
  write('Pair', {
    ...Object.fromEntries(mergedFolder(merged([reporter('A', env), reporter('B', {})]).genome)),
    '.env': 'V1=outer\nV2=outer',
    'strands/A/.env': 'V1=dotenv\nV2=dotenv',
    'agent.json': { env: { V3: 'merge' } },
  });
  await agents.secrets.set({ name: 'GRANTED', value: 'twelve-chars' });
  await agents.secrets.grant({ name: 'GRANTED', agents: ['Pair'] });
  await start('Pair');
  expect(await printed('Pair', /A sees (.*)/)).toBe('dotenv strand merge 12 undefined own');
  expect(await printed('Pair', /B sees (.*)/)).toBe('outer outer merge 12 gpt-4o usual');
  const keys = ({ requests }) => requests.map(({ headers }) => headers.authorization);
  expect([keys(own), keys(usual)]).toEqual([['Bearer own-key'], ['Bearer usual-key-123']]);
});
