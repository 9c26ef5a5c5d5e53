import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { joinRelay, nodeScriptAgent, writeAgentFiles } from '../../main/host/agents/test-support/agents.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { encodeEnvelope } from '../../protocol/index.ts';
import { openConfig } from '../../workspace/config.ts';
import { generateAgent } from '../test-support/generated-agents.ts';
import { readScenario, writeScenario } from './file.ts';
import { replayScenario } from './replay.ts';
import { draftScenario } from './stretch.ts';

const fixture = join(import.meta.dirname, 'fixtures', 'scenario-v1.json');
const changed = ({ agents }) =>
  agents.flatMap(({ changes }) => changes.filter(({ type }) => type !== 'same'));
const recorded = (list) =>
  list.map(([sender, payload, more], at) => ({
    id: at + 1,
    at: 1.8e12 + at,
    sender,
    address: `127.0.0.1:${sender.length}`,
    content: encodeEnvelope(payload),
    ...more,
  }));

/** An agent that calls `answer` with each payload. */
const answering = (answer: string) =>
  nodeScriptAgent(`${joinRelay}
    import { createInterface } from 'node:readline';
    import { randomUUID } from 'node:crypto';
    const say = (payload) => socket.write(JSON.stringify(payload) + '\\n');
    const id = randomUUID();
    createInterface(socket).on('line', (line) => (${answer})(JSON.parse(JSON.parse(line).content)._payload));`);

const options = (workspace) => ({
  config: openConfig(workspace),
  patience: { patienceMs: 500, timeoutMs: 30_000 },
});
const draft = (messages) => draftScenario({ messages: recorded(messages), agents: ['A'], runs: [] });

/** Plays to a command, which reports nothing. The recording gives it 30 s for each answer that it owes. */
function play(answer: string, messages, fields = {}, msPerMessage = 30_000) {
  const workspace = testWorkspace();
  writeAgentFiles(join(workspace.agents, 'agent_A'), answering(answer));
  const scenario = draft(messages);
  for (const message of scenario.messages) message.at_ms *= msPerMessage;
  return replayScenario({ ...scenario, ...fields }, options(workspace));
}

test('a version 1 scenario passes on a Python agent, and shows what an edit to it changed', async () => {
  const workspace = testWorkspace('Turnstile');
  const replay = () => replayScenario(readScenario(fixture), options(workspace));
  expect(await replay()).toMatchObject({ passed: true, verdict: 'same', compared: 3, failures: [] });

  const file = join(workspace.agents, 'agent_Turnstile', 'agent.py');
  writeFileSync(file, readFileSync(file, 'utf8').replace('FARE - paid', 'FARE'));
  const result = await replay();
  expect(result.passed).toBe(false);
  expect(changed(result)).toEqual([
    { type: 'missing', payload: '{"kind":"refused","missing":1}' },
    { type: 'extra', payload: '{"kind":"refused","missing":2}' },
  ]);
});

test('a version 2 scenario replays with no model, from its recording', async () => {
  const scenario = readScenario(join(import.meta.dirname, 'fixtures', 'scenario-v2.json'));
  const workspace = testWorkspace();
  const design = {
    language: 'python',
    slow: false,
    sender: 'event',
    model: true,
    noisy: true,
    factor: 2,
  } as const;
  writeAgentFiles(join(workspace.agents, 'agent_Subject'), generateAgent(design));
  expect(await replayScenario(scenario, options(workspace))).toMatchObject({ verdict: 'same', compared: 2 });
});

test('a scenario whose answers are all skipped compares nothing', async () => {
  const result = await play(
    '() => {}',
    [
      ['You', 1],
      ['A', { kind: 'pong' }],
    ],
    { skip: ['kind:pong'] },
  );
  expect(result).toMatchObject({
    passed: false,
    verdict: 'nothing_compared',
    ignored: ['messages that match kind:pong'],
  });
});

test('an id that the agent made up is put into the inputs that quote it', async () => {
  const old = '123e4567-e89b-12d3-a456-426614174000';
  const messages = [
    ['You', 'open'],
    ['A', { ticket: old }],
    ['You', { close: old }],
    ['A', { closed: true }],
  ];
  const answer = `(p) => say(p === 'open' ? { ticket: id } : { closed: p.close === id })`;
  expect(await play(answer, messages, { ignore: ['ticket'] })).toMatchObject({ passed: true });
});

test('an answer too many fails, and so does one that never comes', async () => {
  const messages = [
    ['You', 1],
    ['A', { n: 1 }],
  ];
  expect(changed(await play('(n) => { say({ n }); say({ n }); }', messages))).toEqual([
    { type: 'extra', payload: '{"n":1}' },
  ]);
  expect(changed(await play('() => {}', messages, {}, 1))).toEqual([{ type: 'missing', payload: '{"n":1}' }]);
});

test('a command that answers later than recorded passes while it is within the time allowed', async () => {
  const workspace = testWorkspace();
  writeAgentFiles(join(workspace.agents, 'agent_A'), answering('(n) => setTimeout(say, 300, { n })'));
  const patience = { patienceMs: 1, timeoutMs: 30_000 };
  const scenario = draft([
    ['You', 1],
    ['A', { n: 1 }],
  ]);
  const result = await replayScenario(scenario, { ...options(workspace), patience, overdueMs: 30_000 });
  expect(result.verdict).toBe('same');
});

test('a skipped message is not taken for the answer that it resembles', async () => {
  const answer = `(p) => p === 1 ? (say({ kind: 'beat' }), setTimeout(() => say({ kind: (globalThis.state = 'open') }), 200)) : say({ was: globalThis.state })`;
  const messages = [
    ['You', 1],
    ['A', { kind: 'open' }],
    ['You', 2],
    ['A', { was: 'open' }],
  ];
  expect(await play(answer, messages, { skip: ['kind:beat'] })).toMatchObject({ verdict: 'same' });
});

test('an agent that crashes fails the replay with its error', async () => {
  const result = await play(`() => { throw new Error('out of stock'); }`, [
    ['You', 1],
    ['A', 2],
  ]);
  expect(result).toMatchObject({
    passed: false,
    failures: [{ name: 'A', error: { message: 'Error: out of stock' } }],
  });
});

test('a scenario cannot start an agent that is missing or not trusted', async () => {
  const workspace = testWorkspace('Turnstile');
  const scenario = readScenario(fixture);
  const replay = (agents) => replayScenario({ ...scenario, agents }, options(workspace));
  await expect(replay(['Turnstyle'])).rejects.toThrow('Did you mean "Turnstile"?');
  writeFileSync(join(workspace.agents, 'agent_Turnstile', '.untrusted'), 'a download');
  await expect(replay(['Turnstile'])).rejects.toMatchObject({ code: 'untrusted' });
  expect(existsSync(workspace.data)).toBe(false);
});

test('a draft keeps what the relay did, and is read as it was written', () => {
  const given = 'aaaaaaaa-1111-2222-3333-444444444444';
  const scenario = draft([
    ['You', { order: given }],
    ['You', 'lost', { dropped: 'A rule dropped it.' }],
    ['A', { order: given, price: 3, at: 1.8e9, auth: { nonce: 7 } }],
    ['A', { order: given, price: 3, at: 1.8e9, auth: { nonce: 7 } }, { handling: ['duplicated'] }],
    ['A', 'after', { original: encodeEnvelope('before'), handling: ['edited'] }],
    ['A', 2n ** 70n, { dropped: 'A rule dropped it.' }],
  ]);
  expect(scenario).toMatchObject({
    ignore: [],
    skip: [],
    messages: [
      { from: 'You', payload: { order: given } },
      { from: 'A', at_ms: 2, relay: { copies: 1 } },
      { payload: 'before', relay: { deliver: encodeEnvelope('after') } },
      { line: encodeEnvelope(2n ** 70n), relay: { drop: true } },
    ],
  });
  const file = join(testWorkspace().root, 'saved.json');
  writeScenario(file, scenario);
  expect(readScenario(file)).toEqual(scenario);
});

test.each([
  ['a newer version', { version: 3 }, 'Update Conclave'],
  ['another kind of file', { format: undefined }, 'This is not a scenario'],
  ['a misspelt field', { ignores: [] }, 'Did you mean "ignore"?'],
  ['a message with no body', { messages: [{ from: 'You' }] }, 'messages.0: Give either "payload" or "line"'],
  ['no messages', { messages: [] }, 'messages'],
  ['a filter that skips everything', { skip: [' '] }, 'would skip every answer'],
  ['a field that ignores everything', { ignore: [''] }, 'would ignore all of every answer'],
  ['a bad filter', { skip: ['is:odd'] }, 'In "skip"'],
])('%s is refused, with its fix', (_, change, words) => {
  const file = join(testWorkspace().root, 'bad.json');
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(fixture, 'utf8')), ...change }));
  expect(() => readScenario(file)).toThrow(words);
});

test('a scenario saved as UTF-16 with CRLF reads like a clean one', () => {
  const file = join(testWorkspace().root, 'windows.json');
  writeFileSync(file, `\ufeff${readFileSync(fixture, 'utf8').replaceAll('\n', '\r\n')}`, 'utf16le');
  expect(readScenario(file)).toEqual(readScenario(fixture));
});

test('a recorded ask replays, with the answer of an agent that is not there', async () => {
  const workspace = testWorkspace();
  writeAgentFiles(join(workspace.agents, 'agent_A'), {
    'agent.ts': `import { createAgent } from 'conclave';
      const agent = createAgent({ name: 'A' });
      agent.answer(async (n, { ask, stream }) => stream('Wait') ?? (await ask('B', n)) + 1);
      await agent.run();`,
  });
  const [outer, inner] = ['q', 'q.1'].map((id) => ({ id, request: 'q' }));
  const asked = { kind: 'conclave.ask', payload: 1, timeout_ms: 60_000, instance: 'of-an-earlier-run' };
  const scenario = draft([
    ['You', { ...asked, ...outer, to: 'A' }],
    ['A', { kind: 'conclave.text', ...outer, from: 'A', text: 'Wa' }],
    ['A', { ...asked, ...inner, from: 'A', to: 'B', parent: 'q' }],
    ['Bee', { kind: 'conclave.answer', ...inner, payload: 2 }],
    ['A', { kind: 'conclave.answer', ...outer, from: 'A', payload: 3 }],
  ]);
  const result = await replayScenario(scenario, options(workspace));
  expect(changed(result)).toEqual([]);
  expect(result).toMatchObject({
    verdict: 'same',
    compared: 2,
    ignored: [expect.stringMatching(/streamed/)],
  });
});
