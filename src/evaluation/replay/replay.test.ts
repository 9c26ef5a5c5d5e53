import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { joinRelay, script, writeFiles } from '../../main/host/agents/test-support/agents.ts';
import { recordScenario } from '../../main/host/debugger/record-scenario.ts';
import { debugHost } from '../../main/host/debugger/test-support/debug-host.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { encodeEnvelope } from '../../protocol/index.ts';
import { comparable, diffAnswers } from './answers.ts';
import { replayScenario } from './replay.ts';
import { readScenario, writeScenario } from './scenario-file.ts';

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
  script(`${joinRelay}
    import { createInterface } from 'node:readline';
    import { randomUUID } from 'node:crypto';
    const say = (payload) => socket.write(JSON.stringify(payload) + '\\n');
    const id = randomUUID();
    createInterface(socket).on('line', (line) => (${answer})(JSON.parse(JSON.parse(line).content)._payload));`);

function play(answer: string, messages, timeoutMs = 20_000) {
  const workspace = testWorkspace();
  writeFiles(join(workspace.agents, 'agent_A'), answering(answer));
  return replayScenario(recordScenario(recorded(messages), ['A']), { workspace, timeoutMs });
}

test('a version 1 scenario passes on a Python agent, and shows what an edit to it changed', async () => {
  const workspace = testWorkspace('Turnstile');
  const replay = () => replayScenario(readScenario(fixture), { workspace, timeoutMs: 20_000 });
  expect(await replay()).toMatchObject({ passed: true, failures: [] });

  const file = join(workspace.agents, 'agent_Turnstile', 'agent.py');
  writeFileSync(file, readFileSync(file, 'utf8').replace('FARE - paid', 'FARE'));
  const result = await replay();
  expect(result.passed).toBe(false);
  expect(changed(result)).toEqual([
    { type: 'missing', payload: '{"kind":"refused","missing":1}' },
    { type: 'extra', payload: '{"kind":"refused","missing":2}' },
  ]);
});

test('a signed negotiation replays with new keys and nonces, and leaves state/ alone', async () => {
  const { send, heard, debug, workspace, agents } = await debugHost('Seller', 'Buyer');
  await send({ op: 'buy' });
  await heard('kind:receipt');
  await agents.stopAll();
  const { file } = await debug.scenario.save({ name: 'deal' });
  await expect(debug.scenario.save({ name: 'deal' })).rejects.toMatchObject({ code: 'already_exists' });
  const scenario = readScenario(file);
  expect(scenario.agents).toEqual(['Seller', 'Buyer']);
  expect(scenario.ignore).not.toContain('price');

  const state = join(workspace.agents, 'agent_Seller', 'state', 'ledger.json');
  const before = readFileSync(state, 'utf8');
  const result = await replayScenario(scenario, { workspace, timeoutMs: 20_000 });
  expect([changed(result), result.passed]).toEqual([[], true]);
  expect(readFileSync(state, 'utf8')).toBe(before);
  expect(await debug.scenario.preview({ first: 6 })).toMatchObject({
    inputs: 0,
    midway: ['Seller', 'Buyer'],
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
  expect(await play(answer, messages)).toMatchObject({ passed: true });
});

test('an answer too many fails, and so does one that never comes', async () => {
  const messages = [
    ['You', 1],
    ['A', { n: 1 }],
  ];
  expect(changed(await play('(n) => { say({ n }); say({ n }); }', messages))).toEqual([
    { type: 'extra', payload: '{"n":1}' },
  ]);
  expect(changed(await play('() => {}', messages, 100))).toEqual([{ type: 'missing', payload: '{"n":1}' }]);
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
  const replay = (agents) => replayScenario({ ...scenario, agents }, { workspace, timeoutMs: 1 });
  await expect(replay(['Turnstyle'])).rejects.toThrow('Did you mean "Turnstile"?');
  writeFileSync(join(workspace.agents, 'agent_Turnstile', '.untrusted'), 'a download');
  await expect(replay(['Turnstile'])).rejects.toMatchObject({ code: 'untrusted' });
  expect(existsSync(workspace.data)).toBe(false);
});

test('recording keeps what the relay did, skips heartbeats, and ignores only what the agent made up', () => {
  const given = 'aaaaaaaa-1111-2222-3333-444444444444';
  const scenario = recordScenario(
    recorded([
      ['You', { order: given }],
      ['You', 'lost', { dropped: 'A rule dropped it.' }],
      ['A', { kind: 'ping' }],
      ['A', { order: given, price: 3, at: 1.8e9, auth: { nonce: 7 } }],
      ['A', { order: given, price: 3, at: 1.8e9, auth: { nonce: 7 } }, { handling: ['duplicated'] }],
      ['A', 'after', { original: encodeEnvelope('before'), handling: ['edited'] }],
      ['A', 2n ** 70n, { dropped: 'A rule dropped it.' }],
    ]),
    ['A'],
  );
  expect(scenario).toMatchObject({
    ignore: ['at', 'auth.nonce'],
    skip: ['from:A kind:ping'],
    messages: [
      { from: 'You', payload: { order: given } },
      { from: 'A', at_ms: 3, relay: { copies: 1 } },
      { payload: 'before', relay: { deliver: encodeEnvelope('after') } },
      { line: encodeEnvelope(2n ** 70n), relay: { drop: true } },
    ],
  });
  const file = join(testWorkspace().root, 'saved.json');
  writeScenario(file, scenario);
  expect(readScenario(file)).toEqual(scenario);
});

test('key order never matters, an ignored key must be there, and answer order matters unless waived', () => {
  const text = (payload) => comparable(encodeEnvelope(payload), ['id']);
  expect(text({ a: 1, b: [{ id: 1 }] })).toBe(text({ b: [{ id: 2 }], a: 1 }));
  expect(text({ a: 1, id: 1 })).not.toBe(text({ a: 1 }));
  expect(text({ paid: 1 })).not.toBe(text({ paid: 2 }));
  const same = (ordered) => diffAnswers(['1', '2'], ['2', '1'], ordered).every(({ type }) => type === 'same');
  expect([same(true), same(false)]).toEqual([false, true]);
});

test.each([
  ['a newer version', { version: 2 }, 'Update Conclave'],
  ['another kind of file', { format: undefined }, 'This is not a scenario'],
  ['a misspelt field', { ignores: [] }, 'Did you mean "ignore"?'],
  ['a message with no body', { messages: [{ from: 'You' }] }, 'messages.0: Give either "payload" or "line"'],
  ['no messages', { messages: [] }, 'messages'],
  ['a filter that skips everything', { skip: [' '] }, 'would skip every answer'],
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
