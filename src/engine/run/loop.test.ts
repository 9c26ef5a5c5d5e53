import { describe, expect, test } from 'vitest';
import { ConclaveError, cantrip, composeWards, GateError, gate, openLoom, scriptedLlm, z } from '../index.ts';
import {
  call,
  callEcho,
  counter,
  hanging,
  lastText,
  plainGate,
  scriptedCantrip,
  texts,
  withCode,
} from '../test-support/cantrips.ts';

describe('construction', () => {
  const llm = scriptedLlm([]);
  const circle = { gates: ['done'], wards: { maxTurns: 1 } };
  test.each([
    ['CANTRIP-1: no llm', { circle }, 'llm_required'],
    ['CANTRIP-1: no circle', { llm }, 'circle_required'],
    ['CIRCLE-1: no done gate', { llm, circle: { ...circle, gates: [] } }, 'done_required'],
    [
      'LOOP-2, CIRCLE-2: no ward that ends a run',
      { llm, circle: { ...circle, wards: { maxDepth: 1 } } },
      'ward_required',
    ],
    ['MEDIUM-1: two mediums', { llm, circle: { ...circle, medium: ['code', 'browser'] } }, 'bad_medium'],
    ['a misspelt ward', { llm, circle: { ...circle, wards: { maxTurn: 1 } } }, 'bad_ward'],
    ['a negative ward', { llm, circle: { ...circle, wards: { maxTurns: -1 } } }, 'bad_ward'],
    ['a misspelt option', { llm, circle, identiy: {} }, 'unknown_option'],
    ['a gate twice', { llm, circle: { ...circle, gates: ['done', 'echo', 'echo'] } }, 'duplicate_gate'],
    [
      'CIRCLE-10: a gate without its root',
      { llm, circle: { ...circle, gates: ['done', 'read'] } },
      'gate_needs_setup',
    ],
    ['approval of no gate', { llm, circle: { ...circle, approve: ['ehco'] } }, 'unknown_gate'],
    [
      'a browser with no allow-list',
      { llm, circle: { ...circle, medium: 'browser' } },
      'allow_list_required',
    ],
  ])('refuses %s', (_, config, code) => {
    const info = expect.objectContaining({ code, domain: 'config', hint: expect.any(String) });
    expect(() => cantrip(config)).toThrow(expect.objectContaining({ info }));
  });

  test.each([
    [{ name: 'done' }, /reserved/],
    [{ name: 'my gate' }, /providers refuse/],
    [{ description: ' ' }, /no description/],
    [{ input: z.string() }, /no object/],
    [{ input: z.object({ list: z.array(z.object({ id: z.string() })).describe('Rows') }) }, /field "id"/],
    [{ output: z.object({ status: z.string() }) }, /field "status"/],
    [{ input: z.object({ when: z.date().describe('When') }) }, /JSON Schema/],
  ])('refuses a gate defined with %o', (fields, message) => {
    expect(() => gate({ name: 'g', description: 'A gate.', input: z.object({}), ...fields })).toThrow(
      message,
    );
  });

  test('takes a field that was described before it was made nullable', () => {
    const input = z.object({ note: z.string().describe('A note').nullable() });
    expect(JSON.stringify(plainGate('g', undefined, { input }).parameters)).toContain('A note');
  });

  test('WARD-1, WARD-2: wards compose by minimum and OR, in either spelling', () => {
    const wards = [
      { maxTurns: 50, evalMs: 9 },
      { max_turns: 10, require_done_tool: true },
      { requireDone: false, evalMs: 70 },
    ];
    expect(composeWards(...wards)).toEqual({ maxTurns: 10, evalMs: 9, requireDone: true });
  });

  test('IDENTITY-1: the identity is fixed, even against its own source object', async () => {
    const identity = { system: 'Be kind.', stop: ['END'] };
    const made = scriptedCantrip([{ done: 1 }], { identity });
    identity.system = 'Be cruel.';
    expect(() => made.identity.stop.push('x')).toThrow(TypeError);
    await made.cast('Go').result;
    expect(made.queries[0].identity).toEqual({ system: 'Be kind.', stop: ['END'] });
  });

  test.each([undefined, '', '  '])('INTENT-1: %o is no intent', (intent) => {
    expect(() => scriptedCantrip([]).cast(intent)).toThrow(withCode('intent_required'));
  });
});

describe('turns', () => {
  test('LOOP-1, LOOP-5, INTENT-2, INTENT-3, IDENTITY-2, CIRCLE-4, LLM-1: each query holds all that came before', async () => {
    const { cast, queries } = scriptedCantrip([callEcho('one'), callEcho('two'), { done: 'ok' }], {
      identity: { system: 'S' },
    });
    expect(await cast('Task').result).toMatchObject({
      status: 'completed',
      value: 'ok',
      json: '"ok"',
      turns: 3,
    });
    expect(queries[2].messages.map(({ role }) => role)).toEqual([
      'system',
      'user',
      'assistant',
      'tool',
      'assistant',
      'tool',
    ]);
    expect(queries.map(texts)).toEqual([
      ['S', 'Task'],
      ['S', 'Task', undefined, 'one'],
      ['S', 'Task', undefined, 'one', undefined, 'two'],
    ]);
  });

  test('IDENTITY-3, CIRCLE-11, LLM-5: every query presents the gates and the tool choice', async () => {
    const { cast, queries } = scriptedCantrip(['Only words.', { done: 1 }], {
      identity: { toolChoice: 'required' },
    });
    expect((await cast('Go').result).turns).toBe(2);
    for (const query of queries)
      expect(query).toMatchObject({ toolChoice: 'required', tools: [{ name: 'done' }, { name: 'echo' }] });
  });

  test('LOOP-3, CIRCLE-3, CIRCLE-7, CIRCLE-8: calls run in order and stop at done, yet each gets a result', async () => {
    const late = counter('late');
    const slow = plainGate('slow', () => new Promise((resolve) => setImmediate(resolve, 'slow')));
    const calls = [
      { gate: 'slow' },
      { gate: 'echo', args: { text: 'a' } },
      { gate: 'done', args: { answer: { n: 1 } } },
      { gate: 'late' },
    ];
    const { summon, queries } = scriptedCantrip([{ calls }, 'Bye.'], { gates: ['echo', slow, late.gate] });
    const entity = summon();
    expect(await entity.send('Go').answer()).toEqual({ n: 1 });
    await entity.send('Again').result;
    expect(late.runs).toBe(0);
    expect(texts(queries[1]).slice(2)).toEqual([
      'slow',
      'a',
      '{"n":1}',
      expect.stringMatching(/^Not run/),
      'Again',
    ]);
  });

  test.each([{ wards: { requireDone: true } }, { identity: { requireDone: true } }])(
    'LOOP-6: with %o, words do not end a run',
    async (options) => {
      expect(
        await scriptedCantrip(['Hm.', { done: 42 }])
          .cast('Go')
          .answer(),
      ).toBe('Hm.');
      expect(
        await scriptedCantrip(['Hm.', { done: 42 }], options)
          .cast('Go')
          .answer(),
      ).toBe(42);
    },
  );

  test.each([
    ['LOOP-7: done without an answer', call('done'), /answer: missing required/],
    ['arguments that are not JSON', call('echo', '{"text": "cut'), /not valid JSON/],
    ['a gate that does not exist', call('ecko'), /Did you mean "echo"/],
    ['CIRCLE-5: a gate error', call('lookup'), /No such order/],
    ['calls in a reply that was cut off', { done: 'half', stop: 'length' }, /cut off/],
    ['text that was cut off', { text: 'Half', stop: 'length' }, /cut off/],
  ])('%s goes back to the model', async (_, reply, message) => {
    const lookup = plainGate('lookup', () => {
      throw new GateError('not_found', 'No such order.');
    });
    const { cast, queries } = scriptedCantrip([reply, { done: 'ok' }], { gates: ['echo', lookup] });
    expect(await cast('Go').answer()).toBe('ok');
    expect(lastText(queries[1])).toMatch(message);
  });

  test.each([
    ['LLM-3: an empty reply', {}, 'empty_reply'],
    [
      'LLM-4: one id twice',
      {
        calls: [
          { gate: 'done', id: 'a' },
          { gate: 'done', id: 'a' },
        ],
      },
      'duplicate_call_id',
    ],
    ['a refusal', { text: 'No.', stop: 'refusal' }, 'refused'],
    ['a gate that crashes', call('crash'), 'gate_crashed'],
    ['a result that breaks its schema', call('liar'), 'bad_gate_output'],
  ])('%s fails the run, and is recorded', async (_, reply, code) => {
    const gates = [
      plainGate('crash', () => JSON.parse('{')),
      plainGate('liar', () => 'x', { output: z.number() }),
    ];
    const run = scriptedCantrip([reply, { done: 1 }], { gates }).cast('Go');
    expect(await run.result).toMatchObject({
      status: 'failed',
      error: { code, retry: 'no', domain: expect.any(String) },
    });
    expect((await run.thread()).at(-1).ending).toMatchObject({ error: { code } });
    await expect(run.answer()).rejects.toThrow(withCode(code));
  });

  test('PROD-5: an ephemeral result is seen for one turn, and kept in the loom', async () => {
    const big = plainGate('big', () => 'a large text', { ephemeral: true });
    const { cast, queries } = scriptedCantrip([call('big'), callEcho('x'), { done: 1 }], {
      gates: [big, 'echo'],
    });
    const [first] = await cast('Go').thread();
    expect(queries.map((query) => texts(query).includes('a large text'))).toEqual([false, true, false]);
    expect(first.observation.gates[0].value).toBe('a large text');
  });

  test('the value is what the output schema makes of the answer, even where JSON cannot hold it', async () => {
    const output = z.iso.datetime().transform((text) => new Date(text));
    const result = await scriptedCantrip([{ done: '1970-01-01T00:00:01Z' }]).cast('When?', { output }).result;
    expect([result.value, result.json]).toEqual([new Date(1000), '"1970-01-01T00:00:01.000Z"']);
  });

  test("a reply from a program's own model is checked before it is stored", async () => {
    const llm = { ...scriptedLlm([]), query: async () => ({ text: 'Hello.', calls: [], stop: 'end' }) };
    const { error } = await scriptedCantrip([], { llm }).cast('Go').result;
    expect(error).toMatchObject({ code: 'bad_reply', message: expect.stringContaining('usage') });
  });

  test('an answer must fit the output schema, and the model can correct it', async () => {
    const output = z.object({ total: z.number() });
    const { cast, queries } = scriptedCantrip(['Five.', { done: { total: 'five' } }, { done: { total: 5 } }]);
    expect(await cast('Add', { output }).result).toMatchObject({
      value: { total: 5 },
      json: '{"total":5}',
      turns: 3,
    });
    expect(lastText(queries[2])).toMatch(/answer.total/);
    expect(queries[0].tools[0].parameters.properties.answer.required).toEqual(['total']);
    expect(() => cast('Add', { output: z.date() })).toThrow(withCode('bad_schema'));
  });
});

describe('wards', () => {
  const forever = () => ({ ...callEcho('again'), usage: { prompt: 900, completion: 100 } });
  test.each([
    ['maxTurns', { maxTurns: 2 }, 2],
    ['maxTokens', { maxTokens: 2500 }, 3],
    ['maxCost', { maxCost: 0.007 }, 4],
  ])('LOOP-4, CIRCLE-6, LOOM-7: %s truncates, with a summary', async (ward, wards, turns) => {
    const run = scriptedCantrip(forever, { wards, price: { input: 1, output: 11 } }).cast('Go');
    expect(await run.result).toMatchObject({
      status: 'truncated',
      ward,
      turns,
      summary: expect.stringContaining('again'),
    });
    expect((await run.thread()).at(-1)).toMatchObject({ truncated: true, terminated: false });
  });

  test('time runs out for a model that hangs, and for one that never pauses', async () => {
    for (const script of [() => new Promise(() => {}), forever]) {
      const { result } = scriptedCantrip(script, { wards: { maxTurns: undefined, timeoutMs: 30 } }).cast(
        'Go',
      );
      expect(await result).toMatchObject({ status: 'truncated', ward: 'timeoutMs' });
    }
  });

  test('a ward on cost refuses a model with no price, and finds a listed one', async () => {
    const circle = { gates: ['done'], wards: { maxTurns: 2, maxCost: 1 } };
    const llm = scriptedLlm(() => ({ done: 1, usage: { prompt: 1000 } }));
    expect(await cantrip({ llm, circle }).cast('Go').result).toMatchObject({
      turns: 0,
      error: { code: 'price_unknown' },
    });
    const listed = { ...llm, provider: 'openai', model: 'gpt-4o-mini' };
    expect((await cantrip({ llm: listed, circle }).cast('Go').result).cost).toBeCloseTo(0.00015, 8);
  });

  test('a listed model is priced with no ward, and a failed child does not unhinge the ward on cost', async () => {
    const usage = { prompt: 1000 };
    const listed = { provider: 'openai', model: 'gpt-4o-mini' };
    const llm = { ...scriptedLlm(() => ({ ...call('call_entity', { intent: 'Fail' }), usage })), ...listed };
    const children = { llm: { ...scriptedLlm([]), ...listed } };
    const castWith = (wards) =>
      cantrip({ llm, children, circle: { gates: ['done', 'call_entity'], wards } }).cast('Go').result;
    expect((await castWith({ maxTurns: 2 })).cost).toBeCloseTo(0.0003, 8);
    expect(await castWith({ maxTurns: 9, maxCost: 0.0004 })).toMatchObject({ ward: 'maxCost', turns: 3 });
  });
});

describe('entities', () => {
  test('CANTRIP-2, ENTITY-1, ENTITY-2, ENTITY-6: casts and summons are independent, side by side', async () => {
    const { cast, summon } = scriptedCantrip((query) => ({ done: texts(query) }));
    const results = await Promise.all(
      [cast('A'), cast('B'), summon().send('C'), summon().send('D')].map((run) => run.result),
    );
    expect(results.map(({ value }) => value)).toEqual([['A'], ['B'], ['C'], ['D']]);
    expect(new Set(results.map(({ entityId }) => entityId)).size).toBe(4);
  });

  test('ENTITY-3, ENTITY-4, ENTITY-5, PROD-3: state and usage grow across sends, and outlast the entity', async () => {
    const usage = { prompt: 100, completion: 10, cached: 50 };
    const { summon, queries, loom } = scriptedCantrip([
      { text: 'One.', usage },
      { text: 'Two.', usage },
    ]);
    const entity = summon();
    await entity.send('First').result;
    expect(await entity.send('Second').result).toMatchObject({ usage, cost: undefined });
    await entity.close();
    expect(texts(queries[1])).toEqual(['First', 'One.', 'Second']);
    expect(entity.usage).toEqual({ prompt: 200, completion: 20, cached: 100 });
    expect(await loom.turns(entity.id)).toMatchObject([{ sequence: 1 }, { sequence: 2 }]);
    expect(() => entity.send('Third')).toThrow(withCode('entity_closed'));
  });

  test('an entity that was resumed elsewhere does not write over what happened there', async () => {
    const { summon, resume, loom } = scriptedCantrip(() => 'Hi.');
    const stale = summon();
    await stale.send('One').result;
    await (await resume(stale.id)).send('Two').result;
    expect(await stale.send('Three').result).toMatchObject({ error: { code: 'entity_moved' } });
    expect(await loom.leaves()).toMatchObject([{ sequence: 2, terminated: true }]);
  });

  test('one run at a time, and one entity for an id', async () => {
    const { summon, loom } = scriptedCantrip(() => 'Hi.');
    const entity = summon('same');
    const run = entity.send('One');
    expect(() => entity.send('Two')).toThrow(withCode('entity_busy'));
    await run.result;
    expect(await summon('same').send('Three').result).toMatchObject({ error: { code: 'entity_exists' } });
    expect(await loom.turns()).toHaveLength(1);
  });
});

describe('retries', () => {
  const busy = { error: new ConclaveError('rate_limited', 'Slow down.', { retry: 'yes' }) };
  test('PROD-2: a retried query is one turn, and each wait is twice the last', async () => {
    const run = scriptedCantrip([busy, busy, busy, { done: 1 }], { retry: { baseMs: 2 } }).cast('Go');
    const [turn, ...others] = await run.thread();
    expect(others).toEqual([]);
    expect(turn.utterance.retries.map(({ waitMs }) => waitMs)).toEqual([2, 4, 8]);
  });

  test('they run out, and a wait can be cancelled', async () => {
    expect(await scriptedCantrip(() => busy).cast('Go').result).toMatchObject({
      error: { code: 'rate_limited', retry: 'yes' },
    });
    const run = scriptedCantrip(() => busy, { retry: { baseMs: 1e9 } }).cast('Go');
    for await (const event of run) if (event.type === 'retry') void run.cancel();
    expect((await run.result).status).toBe('cancelled');
  });
});

describe('events and cancellation', () => {
  test('deltas are live only, and a late reader gets the rest', async () => {
    const run = scriptedCantrip([{ text: 'Let me see.', ...callEcho('x') }, { done: 1 }]).cast('Go');
    const live = await Array.fromAsync(run);
    const turn = ['turn.start', 'reply', 'gate.call', 'gate.result', 'turn.end'];
    expect(live.flatMap((event) => (event.type === 'delta' ? event.text : [])).join('')).toBe('Let me see.');
    expect((await run.result).events.map(({ type }) => type)).toEqual([...turn, ...turn, 'end']);
    expect(await Array.fromAsync(run)).toEqual((await run.result).events);
  });

  test('cancel reaches a gate, is durable when it returns, and leaves the entity usable', async () => {
    const work = hanging();
    const calls = [{ gate: 'wait' }, { gate: 'done', args: { answer: 1 } }];
    const { summon, loom, queries } = scriptedCantrip([{ calls }, 'Back.'], {
      gates: [plainGate('wait', (_, { signal }) => work.wait(signal))],
    });
    const entity = summon();
    const run = entity.send('Go');
    await work.started;
    expect((await run.cancel()).status).toBe('cancelled');
    expect(work.aborted).toBe(true);
    expect(await loom.turns()).toMatchObject([{ ending: { status: 'cancelled' } }]);
    expect(await entity.send('Again').answer()).toBe('Back.');
    expect(texts(queries[1]).slice(2, 4)).toEqual([
      expect.stringMatching(/outcome .* unknown/),
      expect.stringMatching(/Not run/),
    ]);
  });

  test('a gate that ignores its signal cannot hold up a cancel', async () => {
    const work = hanging();
    const stop = new AbortController();
    const run = scriptedCantrip([call('deaf')], { gates: [plainGate('deaf', () => work.wait())] }).cast(
      'Go',
      {
        signal: stop.signal,
      },
    );
    await work.started;
    stop.abort();
    expect((await run.result).status).toBe('cancelled');
  });

  test('a run that has ended keeps its result', async () => {
    const run = scriptedCantrip([{ done: 1 }]).cast('Go');
    await run.result;
    expect(await run.cancel()).toMatchObject({ status: 'completed', value: 1 });
  });

  test('a loom that cannot be written fails the run before any gate has run', async () => {
    const count = counter();
    const loom = openLoom(import.meta.dirname);
    const { result } = scriptedCantrip([call('count')], { gates: [count.gate], loom }).cast('Go');
    expect(await result).toMatchObject({ status: 'failed', leafId: null, error: { domain: 'store' } });
    expect(count.runs).toBe(0);
  });
});

describe('gates that the program answers', () => {
  const calls = [
    { gate: 'ask', id: 'a' },
    { gate: 'echo', args: { text: 'x' } },
    { gate: 'ask', id: 'b' },
  ];
  const make = () => scriptedCantrip([{ calls }, { done: 1 }], { gates: ['echo', plainGate('ask')] });

  test('a batch is answered whole and once', async () => {
    const { cast, queries } = make();
    const run = cast('Go');
    const [a, b] = [
      { callId: 'a', value: 7 },
      { callId: 'b', error: 'Not today.' },
    ];
    for await (const event of run) {
      if (event.type !== 'gate.batch') continue;
      expect(event.calls.map(({ id }) => id)).toEqual(['a', 'b']);
      for (const partial of [[a], [a, a], [a, b, b]])
        expect(() => run.submit(event.batchId, partial)).toThrow(withCode('incomplete_batch'));
      run.submit(event.batchId, [b, a]);
      expect(() => run.submit(event.batchId, [a, b])).toThrow(withCode('no_such_batch'));
    }
    expect(texts(queries[1]).slice(2)).toEqual(['7', 'x', 'Error: Not today.']);
  });

  test('a batch lapses when its run is cancelled', async () => {
    const run = make().cast('Go');
    for await (const event of run) {
      if (event.type !== 'gate.batch') continue;
      expect((await run.cancel()).status).toBe('cancelled');
      expect(() => run.submit(event.batchId, [])).toThrow(withCode('no_such_batch'));
    }
  });
});

describe('approval', () => {
  test.each([
    [true, 1, '1'],
    [false, 0, 'declined'],
  ])('when the user says %s', async (consent, runs, told) => {
    const count = counter();
    const asked = [];
    const approve = (request) => asked.push(request.call.args) > 0 && consent;
    const options = { gates: [count.gate], circle: { approve: ['count'] }, approve };
    const { cast, queries } = scriptedCantrip([call('count', { n: 1 }), { done: 1 }], options);
    await cast('Go').result;
    expect([asked, count.runs]).toEqual([['{"n":1}'], runs]);
    expect(lastText(queries[1])).toContain(told);
  });

  test('with nobody to ask, the gate does not run', async () => {
    const { cast, queries } = scriptedCantrip([call('risky'), { done: 1 }], {
      gates: [plainGate('risky', () => 'ran', { approval: true })],
    });
    await cast('Go').result;
    expect(lastText(queries[1])).toMatch(/nobody to ask/);
  });
});
