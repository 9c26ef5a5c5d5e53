import { expect, onTestFinished, test } from 'vitest';
import { openStore } from '../store.ts';

const [PEER, OWN] = ['127.0.0.1:1', '127.0.0.1:2'];
const shape = { name: 'A', strands: [] };

/** A store with the agent A connected since time 1000. */
function setUp(historyBytes = 1e9) {
  const store = openStore(':memory:');
  onTestFinished(store.close);
  const { traces } = store;
  const run = traces.beginRun({ agent: 'A', address: OWN, at: 1000, shape });
  return {
    traces,
    messages: store.messages,
    run,
    relay(at, address, content, more = {}) {
      const envelopes = Buffer.from(`${JSON.stringify({ remote_addr: address, content })}\n`);
      const arrivals = [{ at, bytes: envelopes.length, ...more }];
      const names = new Map([
        [OWN, 'A'],
        [PEER, 'P'],
      ]);
      store.messages.append({ envelopes, arrivals, names, secrets: [], historyBytes });
    },
    report(list, { untraced = 0, kept = undefined } = {}) {
      const full = list.map((trace) => ({ strand: 'S', from: PEER, steps: [], ...trace }));
      traces.append(run, { traces: full, untraced, counts: [], states: [] }, 9000, kept);
    },
  };
}

const sent = (at, content) => ({ type: 'sent', gene: 'say', at, content });
const states = (type, state, key = null) => ({ type, states: [{ key, nodes: [state] }] });
const moved = { type: 'receiver', gene: 'go', key: null, result: 'move' };

test('equal messages in one millisecond are told apart by their order, and so are equal answers', () => {
  const { traces, relay, report } = setUp();
  for (const address of [PEER, PEER, OWN, OWN]) relay(2000, address, address === PEER ? 'ping' : 'pong');
  report(['a', 'b'].map((id) => ({ id, at: 2000, content: 'ping', steps: [sent(2000, 'pong')] })));
  expect(['a', 'b'].map((id) => traces.messageOfTrace(id))).toEqual([1, 2]);
  expect([3, 4].map((id) => traces.causesOf(id).map(({ messageId }) => messageId))).toEqual([[1], [2]]);
});

test('an equal message from just before the agent connected is not taken for the one that it heard', () => {
  const { traces, relay, report } = setUp();
  for (const at of [990, 1010]) relay(at, PEER, 'ping');
  report([{ id: 'a', at: 1011, content: 'ping' }]);
  expect(traces.messageOfTrace('a')).toBe(2);
});

test('a message that came before the host heard of the connection is still found', () => {
  const { traces, relay, report } = setUp();
  for (const at of [500, 990]) relay(at, PEER, 'ping');
  report([{ id: 'a', at: 991, content: 'ping' }]);
  expect(traces.messageOfTrace('a')).toBe(2);
});

test('after messages that went untraced, a trace is tied to the latest like it', () => {
  const { traces, relay, report } = setUp();
  for (const at of [2000, 2100, 2200, 2300]) relay(at, PEER, 'ping');
  report([{ id: 'a', at: 2000, content: 'ping' }]);
  report([], { untraced: 2 });
  report([{ id: 'b', at: 2301, content: 'ping' }]);
  expect(traces.messageOfTrace('b')).toBe(4);
});

test('an answer that the relay held and edited is tied to its cause once it is released', () => {
  const { traces, relay, report } = setUp();
  relay(2000, PEER, 'ping');
  report([{ id: 'a', at: 2000, content: 'ping', steps: [sent(2001, 'pong')] }]);
  expect(traces.ofMessage(1)[0].steps[0].messageId).toBeUndefined();
  relay(60_000, OWN, 'PONG', { handling: ['held', 'edited'], original: 'pong' });
  expect(traces.ofMessage(1)[0].steps[0].messageId).toBe(2);
});

test('events that shared one call of a sender all lead to its one answer', () => {
  const { traces, relay, report } = setUp();
  for (const [address, content] of [
    [PEER, '1'],
    [PEER, '2'],
    [OWN, 'both'],
  ])
    relay(2000, address, content);
  const steps = (result) => [{ type: 'sender', gene: 'say', result }, sent(2000, 'both')];
  report([
    { id: 'a', at: 2000, content: '1', steps: steps('called') },
    { id: 'b', at: 2000, content: '2', steps: steps('merged') },
  ]);
  expect(traces.causesOf(3).map(({ messageId }) => messageId)).toEqual([1, 2]);
});

test('the past shows each key as it was, and a trace that grew counts once', () => {
  const { traces, relay, report, run } = setUp();
  relay(2000, PEER, 'x');
  relay(3000, PEER, 'y');
  const steps = (key) => [states('state', 'new', key), moved, states('committed', 'done', key)];
  report([{ id: 'a', at: 2001, content: 'x', steps: steps('x').slice(0, 2) }]);
  report([
    { id: 'a', at: 2001, content: 'x', steps: steps('x') },
    { id: 'b', at: 3001, content: 'y', steps: steps('y') },
  ]);
  const at = (time, key?) =>
    traces.activity('A', time, key).occupied.map(({ state, count }) => `${state} ${count}`);
  expect([at(1999), at(2000), at(2999), at(3000), at(2999, 'y')]).toEqual([
    ['new 1'],
    ['done 1'],
    ['done 1', 'new 1'],
    ['done 2'],
    ['new 1'],
  ]);
  expect([2000, 3000].map((time) => traces.activity('A', time).counts[0].move)).toEqual([1, 2]);
  traces.endRun(run, 4000, []);
  expect(traces.activity('A', 4001)).toMatchObject({ running: false, occupied: [] });
  expect(traces.activity('A', 999)).toBeUndefined();
});

test('a proposal that was not committed shows as proposed', () => {
  const { traces, relay, report } = setUp();
  relay(2000, PEER, 'x');
  report([
    {
      id: 'a',
      at: 2000,
      content: 'x',
      steps: [states('state', 'a'), moved, states('proposed', 'b'), states('committed', 'a')],
    },
  ]);
  expect(traces.activity('A', 2000)).toMatchObject({
    occupied: [{ state: 'a' }],
    proposed: [{ state: 'b' }],
  });
});

test('the oldest traces go first', () => {
  const { traces, relay, report } = setUp();
  const list = Array.from({ length: 200 }, (_, at) => ({ id: `t${at}`, at: 2000 + at, content: `${at}` }));
  for (const { at, content } of list) relay(at, PEER, content);
  report(list, { kept: 50 });
  expect([149, 150].map((at) => traces.messageOfTrace(`t${at}`))).toEqual([undefined, 151]);
});

test('the network counts a message for whom it names, by any alias, and for whoever acted on it', () => {
  const { traces, relay, report } = setUp();
  relay(2000, PEER, '{"from":"key-p"}');
  relay(2001, OWN, '{"to":"key-p"}');
  relay(2002, PEER, 'unheeded');
  report([
    { id: 'a', at: 2000, content: '{"from":"key-p"}', steps: [moved] },
    { id: 'b', at: 2002, content: 'unheeded' },
  ]);
  expect(traces.network(3000).links).toEqual([
    { source: 'P', target: 'A', count: 1, lastId: 1 },
    { source: 'A', target: 'P', count: 1, lastId: 2 },
  ]);
  expect(traces.network(2000).links).toHaveLength(1);
});

test('a run that a killed host left open ends with the last message', () => {
  const { traces, relay } = setUp();
  relay(2000, PEER, 'x');
  traces.endAbandonedRuns();
  expect([2000, 2001].map((at) => traces.runsBetween(at, at).length)).toEqual([1, 0]);
});

test('an agent that lags far behind has each trace tied to its own message and answer', () => {
  const { traces, relay, report } = setUp();
  for (let n = 1; n <= 1000; n++) relay(2000, PEER, `job ${n}`);
  const jobs = [1, 255, 256, 257, 999];
  const traceOf = (n) => ({ id: `t${n}`, at: 5000, content: `job ${n}`, steps: [sent(5000, `done ${n}`)] });
  report(jobs.map(traceOf), { untraced: 5 });
  for (const n of jobs) relay(5001, OWN, `done ${n}`);
  expect(jobs.map((_, at) => traces.causesOf(1001 + at)[0].messageId)).toEqual(jobs);
});

test('traces count against the limit, and go with their messages', () => {
  const limit = 1_000_000;
  const { traces, messages, relay, report } = setUp(limit);
  for (let n = 1; n <= 640; n++) {
    relay(2000 + n, PEER, `${n}`);
    const steps = [states('committed', `s${n}`), sent(2000 + n, 'x'.repeat(5000))];
    report([{ id: `t${n}`, at: 2000 + n, content: `${n}`, steps }]);
    expect(messages.history().bytes).toBeLessThanOrEqual(limit);
  }
  const { firstId, firstAt, bytes } = messages.history();
  expect(firstId).toBe(513);
  expect(bytes).toBeGreaterThan(128 * 5000);
  expect([512, 513].map((id) => traces.ofMessage(id).length)).toEqual([0, 1]);
  expect(traces.activity('A', firstAt - 1).seen.map(({ state }) => state)).toEqual(['s512']);
});

test('traces whose messages are gone give way before any message does', () => {
  const { messages, relay, report } = setUp(100_000);
  for (let n = 0; n < 200; n++) relay(2000, PEER, `${n}`);
  report([{ id: 'late', at: 9000, content: 'pruned long ago', steps: [sent(9000, 'x'.repeat(200_000))] }]);
  expect(messages.history().count).toBe(200);
  expect(messages.history().bytes).toBeLessThan(100_000);
});
