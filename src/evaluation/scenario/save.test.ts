import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mockModel } from '../../main/host/loom/test-support/loom-host.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { describeVerdict } from '../../model/evaluation/verdict.ts';
import { evaluationHost } from '../test-support/evaluation-host.ts';

/** An agent that sends what `answer` gives for each payload. Several may be under way at once. */
const answering = (answer: string, prelude = '') => ({
  'agent.ts': `import { createAgent, stay } from 'conclave';
const agent = createAgent({ name: 'A', flow: { triggers: ['ok'] } });
let count = 0;
${prelude}
agent.uploadStates(() => 'on');
agent.receive('on --> on', ({ content }) => stay('ok', content));
agent.send('on --> on', { onTriggers: ['ok'], useData: true }, ${answer});
await agent.run();
`,
});

async function talk(agent, ...payloads) {
  const host = await evaluationHost();
  host.write('A', agent);
  await host.start('A');
  const ids: number[] = [];
  for (const payload of payloads) {
    ids.push((await host.send(payload)).id);
    await host.heard('from:A count', ids.length);
  }
  return { ...host, ids };
}

test('an answer is never taken for a heartbeat, even one that looks just like it', async () => {
  const heartbeat = "agent.send('', { every: 0.1 }, () => ({ kind: 'pong', count }));";
  const host = await evaluationHost();
  host.write('A', answering("() => ({ kind: 'pong', count: ++count })", heartbeat));
  await host.start('A');
  await host.send({ op: 'ping' });
  await expect
    .poll(async () => (await host.api.messages.page({ filter: 'count:1' })).messages.length)
    .toBeGreaterThan(2);
  await host.agents.stopAll();
  const { scenario, check } = await host.save();
  expect(check).toMatchObject({
    verdict: 'same',
    compared: 1,
    ignored: [expect.stringContaining('how often A sends')],
  });
  expect(check.notes.join()).toContain('Waited');

  host.write('A', answering('() => void ++count', heartbeat));
  expect(await host.replay(scenario)).toMatchObject({ verdict: 'differs', differences: 1 });
});

test('only what was seen to vary is ignored, however other values look', async () => {
  const answer = (price: number, code: string) =>
    answering(`(asked) => ({ count: ++count, ...{
      price: { text: 'The price is ${price}' },
      room: { text: '2031-05-01 09:00 in room 4', code: '${code}' },
      clock: { text: 'It is ' + Math.floor(Date.now() / 1000) },
    }[asked] })`);
  const host = await talk(answer(10, 'InsufficientFundsException'), 'price', 'room', 'clock');
  await host.agents.stopAll();
  const { scenario, check } = await host.save();
  expect(describeVerdict(check)).toBe(
    'The same in 3 answers. Ignored: "text" in 1 answer, where it varies between runs.',
  );

  host.write('A', answer(11, 'AccountFrozenException'));
  expect(await host.replay(scenario)).toMatchObject({ verdict: 'differs', differences: 2 });
});

test('a scenario reaches to the answers of its last input, through a restart, and says why it cannot begin midway', async () => {
  const host = await talk(
    answering('async () => (await new Promise((done) => setTimeout(done, 200)), { count: ++count })'),
    1,
    2,
  );
  await host.agents.restart({ names: ['A'], wait: true });
  const { id } = await host.send(3);
  await host.heard('from:A count', 3);

  const { scenario, check } = await host.save({ first: 1, last: id });
  expect(check).toMatchObject({ verdict: 'same', compared: 3, ignored: [], notes: [] });
  expect(scenario.messages.map(({ process, payload }) => process ?? payload)).toEqual([
    1,
    { count: 1 },
    2,
    { count: 2 },
    'stop',
    'start',
    3,
    { count: 1 },
  ]);

  await expect(host.save({ name: 'midway', first: host.ids[1], last: host.ids[1] })).rejects.toThrow(
    /A sent {"count":2}, and a fresh one always sends {"count":1}.*or ignore count/,
  );
  expect(existsSync(join(host.workspace.root, 'scenarios', 'midway.json'))).toBe(false);
});

test('an input whose secret the history masked is named as the cause', async () => {
  const host = await evaluationHost();
  const agent = answering('(password) => ({ admitted: password === process.env.PASS })');
  host.write('A', agent);
  await host.agents.secrets.set({ name: 'PASS', value: 'open-sesame-42' });
  await host.agents.secrets.grant({ name: 'PASS', agents: ['A'] });
  await host.start('A');
  const { id } = await host.send('open-sesame-42');
  await host.heard('admitted:true');
  await expect(host.save()).rejects.toThrow(`Message ${id} is played with [secret] in place of its secret.`);
});

test('thirty requests at once pass in any order, and a wrong answer among them does not', async () => {
  const agent = (factor: string) =>
    answering(
      `async (n) => (await new Promise((done) => setTimeout(done, Math.random() * 200)), { n, twice: n * ${factor} })`,
    );
  const host = await talk(agent('2'));
  await Promise.all(Array.from({ length: 30 }, (_, n) => host.send(n)));
  await host.heard('from:A', 30);
  await host.agents.stopAll();
  const { scenario, check } = await host.save();
  expect(check).toMatchObject({ compared: 30, ignored: ['the order of the answers'] });
  host.write('A', agent('(n === 17 ? 3 : 2)'));
  expect(await host.replay(scenario)).toMatchObject({ verdict: 'differs', differences: 1 });
});

test('an agent with a secret and the default model replays on its recorded replies, or live', async () => {
  const agent = (prompt: string) =>
    answering(
      `async (text) => ({ count: ++count, secret: process.env.PASS.length, reply: await oracle.cast(text).answer() })`,
      `import { cantrip, configuredLlm } from 'conclave/engine';
      const oracle = cantrip({ llm: configuredLlm(), identity: { system: '${prompt}' }, circle: { gates: ['done'], wards: { maxTurns: 2 } } });`,
    );
  const host = await evaluationHost();
  const model = await mockModel(() => ({ text: `Reply ${model.requests.length}` }));
  await host.useModel(model);
  host.write('A', agent('Be brief.'));
  await host.agents.secrets.set({ name: 'PASS', value: 'open-sesame-42' });
  await host.agents.secrets.grant({ name: 'PASS', agents: ['A'] });
  await host.start('A');
  await host.send('Hello');
  await host.heard('from:A secret:14');
  await host.agents.stopAll();

  const { scenario } = await host.save();
  expect(scenario.messages[1].payload).toEqual({ count: 1, secret: 14, reply: 'Reply 1' });
  expect(await host.replay(scenario)).toMatchObject({
    verdict: 'same',
    notes: ['1 model call got the recorded reply.'],
  });
  expect(model.requests).toHaveLength(1);
  expect(await host.replay(scenario, { live: true })).toMatchObject({
    verdict: 'differs',
    notes: ['The model was called live.'],
  });

  const ownAddress = "const openai = { baseURL: 'http://127.0.0.1:1/v1' };";
  host.write('A', { ...agent('Be brief.'), 'client.ts': ownAddress });
  expect((await host.replay(scenario)).notes.join()).toMatch(/A: .*its own address.*No recording answers/);

  host.write('A', agent('Be wordy.'));
  const { verdict, requests } = await host.replay(scenario);
  expect([verdict, model.requests.length]).toEqual(['differs', 2]);
  expect(requests[0].diff).toMatch(/^-.*Be brief.*^\+.*Be wordy/ms);
});

test('a signed negotiation replays with new keys and nonces, and leaves state/ alone', async () => {
  const host = await evaluationHost(testWorkspace('Seller', 'Buyer'));
  for (const name of ['Seller', 'Buyer']) await host.start(name);
  await host.send({ op: 'buy' });
  await host.heard('kind:receipt');
  await host.agents.stopAll();
  const state = join(host.workspace.agents, 'agent_Seller', 'state', 'ledger.json');
  const before = readFileSync(state, 'utf8');

  const { scenario, check } = await host.save();
  await expect(host.save({ replace: false })).rejects.toMatchObject({ code: 'already_exists' });
  expect(scenario.agents).toEqual(['Seller', 'Buyer']);
  expect(check.ignored.join()).not.toContain('price');
  expect(await host.replay(scenario)).toMatchObject({ verdict: 'same' });
  expect(readFileSync(state, 'utf8')).toBe(before);
});
