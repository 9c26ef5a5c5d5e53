import { expect, test } from 'vitest';
import { envelopeOf, withRequest } from '../asking/wire.ts';
import { compileFilter } from '../messages/filter.ts';
import { assembleRequest } from './assemble.ts';
import { omissionsOf, sequenceOf, summarizeRequest } from './request.ts';

const message = (id, sender, payload) => ({
  id,
  at: 100 * id,
  sender,
  address: sender,
  content: envelopeOf(payload),
});
const ask = message(1, 'You', { kind: 'conclave.ask', id: 'r', to: 'desk', payload: 'Hi', timeout_ms: 5000 });
const note = { ...message(2, 'Desk#2', {}), content: withRequest(envelopeOf({ kind: 'note' }), 'r') };

function turn(id, at, cost?) {
  const usage = { prompt: 10, completion: 5, cached: 0 };
  const brief = {
    kind: 'utterance',
    id,
    entityId: 'e',
    at,
    durationMs: 20,
    provider: 'custom',
    model: 'm',
    line: '',
    usage,
    cost,
  };
  return { threadId: 'e', agent: 'Desk#2', traceId: 'r/1', brief };
}

const assemble = (facts) =>
  assembleRequest({ id: 'r', entries: [], handled: new Map(), notes: {}, now: 1000, since: 0, ...facts });

test('an ask with no answer is running only until its deadline, and only under the host that relayed it', () => {
  const status = (facts) => assemble({ messages: [ask], ...facts }).status;
  expect([{}, { now: 6000 }, { since: 500 }].map(status)).toEqual(['running', 'unanswered', 'unanswered']);
  expect(assemble({ messages: [] })).toBeUndefined();
});

test('a turn of unknown price is never counted as free', () => {
  const summary = (...entries) => summarizeRequest(assemble({ messages: [ask], entries }));
  expect(summary(turn('a', 110))).toMatch(/Price unknown$/);
  expect(summary(turn('a', 110), turn('b', 140, 0.5))).toMatch(/\$0\.50, and 1 turn of unknown price$/);
});

test('steps that are too many to draw are still counted', () => {
  const entries = Array.from({ length: 2100 }, (_, at) => turn(`turn ${at}`, 110 + at, 1));
  const report = assemble({ messages: [ask], entries });
  expect(report).toMatchObject({ totals: { cost: 2100 }, gaps: [] });
  expect(omissionsOf(report)).toEqual(['Only its first 2000 steps are drawn.']);
});

test('the instance that replied gets the ask, and a timeout is a failure', () => {
  const answer = message(3, 'Desk#2', { kind: 'conclave.answer', id: 'r', from: 'Desk#2', payload: 1 });
  const report = assemble({ messages: [ask, note, answer], entries: [turn('a', 110)] });
  expect(report.agents.map(({ agent }) => agent)).toEqual(['Desk#2']);
  expect(sequenceOf(report).map(({ label }) => label)).toEqual(['ask', 'm model', 'send', 'answer']);

  const cancel = message(3, 'You', { kind: 'conclave.cancel', id: 'r', reason: 'timeout' });
  expect(assemble({ messages: [ask, cancel] })).toMatchObject({ status: 'failed', durationMs: 200 });
});

test('turns whose messages were pruned are still costed, and the report says what it lacks', () => {
  const report = assemble({ messages: [], entries: [turn('a', 110, 0.5)] });
  expect(report).toMatchObject({
    totals: { cost: 0.5 },
    gaps: [expect.stringContaining('no longer in the history')],
  });
});

test("request: finds a bare ask and a plain message that it caused, and still a payload's own field", () => {
  const messages = [ask, note, message(3, 'Shop', { request: 'r' }), message(4, 'Shop', { id: 'r' })];
  expect(messages.filter(compileFilter('request:r')).map(({ id }) => id)).toEqual([1, 2, 3]);
});
