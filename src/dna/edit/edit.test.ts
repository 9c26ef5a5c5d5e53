import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { applyPlanChange, retypings } from '../../model/dna/changes.ts';
import { newPlan, type PlanChange } from '../../model/dna/plan.ts';
import { startTestRelay } from '../../testing/index.ts';
import { check } from '../check/index.ts';
import { merge } from '../merge/merge.ts';
import { preview } from '../merge/preview.ts';
import { example, genome, merged, python, saved, sourceOf, typescript } from '../test-support/agents.ts';
import { mergedFolder } from '../write/merged-folder.ts';

const door = example('Door');
const turnstile = example('Turnstile');
const cardOf = (result, key) =>
  preview(result, [])
    .strands.flatMap(({ genes }) => genes)
    .find((gene) => gene.key === key);
const errorsOf = (result) => check(result).filter(({ severity }) => severity === 'error');

test('with no choices, every file is as its parent has it', () => {
  const { genome: result } = merged([door, turnstile]);
  expect(result.strands.map(({ files }) => files)).toEqual([
    door.strands[0].files,
    turnstile.strands[0].files,
  ]);
});

describe('editing source', () => {
  test("replaces the gene's range and nothing else", () => {
    const before = cardOf(merged([door]), 'Door/welcome').source;
    const result = merged([door], {
      type: 'source',
      gene: 'Door/welcome',
      value: before.replace('Come in.', 'Hello.'),
    });
    expect(sourceOf(result, 'Door')).toBe(sourceOf(merged([door]), 'Door').replace('Come in.', 'Hello.'));
    expect(cardOf(result, 'Door/welcome').parent.source).toBe(before);
  });

  test('keeps the key of a gene that is renamed, and the helper typed beside it', () => {
    const value =
      'def word():\n    return "hi"\n\n\n@agent.send(route="/all", on_actions={Action.TEST})\nasync def say():\n    return word()';
    const result = merged([turnstile], { type: 'source', gene: 'Turnstile/status', value });
    expect(cardOf(result, 'Turnstile/status')).toMatchObject({
      source: value,
      shape: { name: 'say' },
      status: 'kept',
    });
    expect(errorsOf(result)).toEqual([]);
  });

  test('reports a syntax error, keeps the text, and leaves the other genes their keys', () => {
    const value = '@agent.receive(route="a")\nasync def on_coin(msg:\n    return';
    const result = merged([turnstile], { type: 'source', gene: 'Turnstile/on_coin', value });
    expect(errorsOf(result)[0]).toMatchObject({ kind: 'syntax_error', genes: ['Turnstile/on_coin'] });
    expect(cardOf(result, 'Turnstile/on_coin').source).toBe(value);
    expect(cardOf(result, 'Turnstile/refuse').shape.onTriggers).toEqual(['short']);
  });

  test('shows and fits a nested gene at its own indentation', () => {
    const parent = python(
      'P',
      'if True:\n    @agent.receive("a")\n    async def one(msg):\n        return None',
    );
    const value = cardOf(merged([parent]), 'P/one').source.replace(
      'return None',
      'print(msg)\n    return None',
    );
    expect(sourceOf(merged([parent], { type: 'source', gene: 'P/one', value }), 'P')).toContain(
      '    async def one(msg):\n        print(msg)\n        return None',
    );
  });

  test('takes in a handler that is defined apart', () => {
    const parent = typescript('T', "function one() {\n  return 1;\n}\n\nagent.send('a', one);");
    const { source } = cardOf(merged([parent]), 'T/one');
    expect(source).toBe("function one() {\n  return 1;\n}\n\nagent.send('a', one);");
    const result = merged([parent], { type: 'source', gene: 'T/one', value: source.replace('1', '2') });
    expect(sourceOf(result, 'T')).toBe(sourceOf(merged([parent]), 'T').replace('return 1', 'return 2'));
  });
});

describe('dropping', () => {
  const without = (parent, ...ids) =>
    sourceOf(
      merged(
        [parent],
        ...ids.map((id) => ({ type: 'drop', gene: `${parent.name}/${id}`, value: true }) as const),
      ),
      parent.name,
    );

  test('removes the gene with its comment, and leaves no gap', () => {
    const text = without(example('Ticker'), 'on_command');
    expect(text).toContain('"seq": sequence}\n\n\n@agent.receive(route="ping")');
    expect(text).not.toContain('only a label');
  });

  test('keeps a function that is registered again, or called', () => {
    const parent = python(
      'P',
      '@agent.receive("a")\n@agent.receive("b")\nasync def both(msg):\n    pass\n\n@agent.receive("c")\nasync def used(msg):\n    pass\n\nalias = used',
    );
    const text = without(parent, 'both', 'used');
    expect(text).toContain('@agent.receive("a")\nasync def both');
    expect(text).toContain('pass\n\nasync def used');
    expect(without(parent, 'both', 'both#2')).not.toContain('def both');
  });

  test('never leaves a block empty', () => {
    const nested = python('P', 'if True:\n    @agent.receive("a")\n    async def one(msg):\n        pass');
    expect(without(nested, 'one')).toContain('if True:\n    pass\n');
    expect(without(typescript('T', "if (true) agent.receive('a', () => {});"), 'receiver')).toContain(
      'if (true) {}',
    );
  });

  test('stores the wiring under the ids that unnamed genes have afterwards', () => {
    const parent = typescript('T', "agent.hook('send', (p) => 1);\nagent.hook('send', (p) => 2);");
    const result = merged(
      [parent, door],
      { type: 'drop', gene: 'T/hook', value: true },
      { type: 'share', gene: 'T/hook#2', value: ['Door'] },
    );
    expect(result.genome.wiring.shared_hooks).toEqual({ 'T/hook': ['Door'] });
    expect(sourceOf(result, 'T')).toContain('=> 2');
  });
});

describe('options', () => {
  const line = (parent, gene, value) =>
    cardOf(merged([parent], { type: 'options', gene, value }), gene).source.split('\n')[0];

  test.each([
    [
      'Turnstile/on_push',
      { route: 'a --> b', priority: [1, 2] },
      '@agent.receive(route="a --> b", priority=(1, 2))',
    ],
    ['Turnstile/require_object', { priority: null }, '@agent.hook(Direction.RECEIVE)'],
    [
      'Turnstile/status',
      { onActions: null, onTriggers: ['short', 'ok'], every: 0.5, runWhile: 'lambda: True' },
      '@agent.send(route="/all", on_triggers={Trigger.ok, Trigger.short}, every=0.5, run_while=lambda: True)',
    ],
    [
      'Door/onCoin',
      { priority: [3] },
      "agent.receive('closed --[coin]--> open', { schema: Coin, priority: 3 }, function onCoin() {",
    ],
    ['Door/status', { route: 'open', onTriggers: null }, "agent.send('open', function status() {"],
    [
      'Door/status',
      { useData: true, dataMode: 'snapshot', whenData: '(data) => !!data' },
      "agent.send('/all', { onTriggers: ['asked'], useData: true, dataMode: 'snapshot', whenData: (data) => !!data }, function status() {",
    ],
  ])('%s with %j', (gene, value, expected) => {
    expect(line(gene.startsWith('Door') ? door : turnstile, gene, value)).toBe(expected);
  });

  test('names arguments that can no longer go by position, and imports Action', () => {
    const parent = python('P', '@agent.send("a", True, {Trigger.ok})\nasync def one():\n    pass');
    const result = merged([parent], {
      type: 'options',
      gene: 'P/one',
      value: { multi: false, onActions: ['move'] },
    });
    expect(sourceOf(result, 'P')).toContain(
      '@agent.send("a", on_triggers={Trigger.ok}, on_actions={Action.MOVE})',
    );
    expect(errorsOf(result)).toEqual([]);
  });

  test('overrides options that are shared through a constant', () => {
    const parent = typescript(
      'T',
      "const slow = { every: 5, multi: true };\nagent.send('a', slow, function one() {});",
    );
    const result = merged([parent], { type: 'options', gene: 'T/one', value: { every: 1, multi: false } });
    expect(cardOf(result, 'T/one').source).toContain('{ ...slow, multi: undefined, every: 1 }');
    expect(cardOf(result, 'T/one').shape).toMatchObject({ every: 1 });
  });
});

test('renaming a state leaves triggers, fields and what messages are tested for', () => {
  const parent = typescript(
    'T',
    `let state = 'ok';
switch (current) { case 'ok': log(); }
const next = { ok: 'done', done: 'ok' };
agent.receive('ok --[ok]--> done', ({ content }) => (content.op === 'ok' && state === 'ok' ? move('ok', { ok: content['ok'], n: 1 }) : null));`,
  );
  expect(
    sourceOf(merged([parent], { type: 'renameState', strand: 'T', state: 'ok', value: 'fine' }), 'T'),
  ).toContain(
    `let state = 'fine';
switch (current) { case 'fine': log(); }
const next = { fine: 'done', done: 'fine' };
agent.receive('fine --[fine]--> done', ({ content }) => (content.op === 'ok' && state === 'fine' ? move('ok', { ok: content['ok'], n: 1 }) : null));`,
  );
});

describe('a choice does what it shows', () => {
  const greeter = example('Greeter');
  const titlesOf = (result) => check(result).map(({ title }) => title);

  test('a priority moves a hook that was put in order by hand, now or in an earlier merge', () => {
    const value = ['Greeter/refuse_blocked', 'Greeter/require_object'];
    const reorder = { type: 'hookOrder', group: 'Greeter', direction: 'receive', value };
    const first = { type: 'options', gene: 'Greeter/require_object', value: { priority: [-5] } };
    const earlier = merged([greeter], reorder);
    expect(preview(earlier, []).groups[0]).toMatchObject({
      hooks: { receive: value },
      reordered: ['receive'],
    });
    for (const result of [merged([greeter], reorder, first), merged([earlier.genome], first)])
      expect(result.groups[0].hooks.receive).toEqual(value.toReversed());
    expect(merged([greeter], first, reorder).groups[0].hooks.receive).toEqual(value);
  });

  test('a function with two decorators keeps what was typed on either card', () => {
    const parent = python('P', '@agent.receive("a")\n@agent.receive("b")\nasync def both(msg):\n    pass');
    const changes = [];
    for (const [index, key] of ['P/both', 'P/both#2', 'P/both'].entries()) {
      const card = cardOf(merged([parent], ...changes), key);
      changes.push(...retypings(card, `${card.source}\n    print(${index})`));
    }
    expect(sourceOf(merged([parent], ...changes), 'P')).toContain(
      'pass\n    print(0)\n    print(1)\n    print(2)\n\nagent.run',
    );
    expect(cardOf(merged([parent], ...changes), 'P/both#2').edited).toBe(true);
  });

  test('a receiver that can no longer run is a to-do', () => {
    const withRoute = (value) => titlesOf(merged([door], { type: 'route', gene: 'Door/onPush', value }));
    expect(withRoute(' ')).toContain("Door's onPush has an empty route");
    expect(withRoute('closed--[coin]-->open')).toContain("Door's onPush replaces onCoin");
  });

  test('a shared hook that loses a clash is a to-do', () => {
    const hook = (name) => typescript(name, "agent.hook('receive', function guard(m) { return m; });");
    const result = merged(
      [hook('A'), hook('B'), door],
      { type: 'share', gene: 'A/guard', value: ['Door'] },
      { type: 'fuses', value: [['A', 'B']] },
    );
    expect(errorsOf(result).map(({ title }) => title)).toEqual(["A's hook guard no longer runs for Door"]);
  });

  test('typing keeps what the form and the to-dos put into a gene', () => {
    const key = ['sk', 'abcdefghijklmnopqrstuvwx'].join('-');
    const parent = python('P', `@agent.send("a")\nasync def one():\n    token = "${key}"`);
    const choices = [
      { type: 'moveSecret', strand: 'P', secret: 'agent.py:token', value: 'TOKEN' },
      { type: 'options', gene: 'P/one', value: { onActions: ['move'] } },
    ];
    const value = `${cardOf(merged([parent], ...choices), 'P/one').source}\n    return 1`;
    const result = merged([parent], ...choices, { type: 'source', gene: 'P/one', value });
    expect(errorsOf(result)).toEqual([]);
    expect(titlesOf(result)).toContain('P now reads TOKEN from its environment');
    expect([...mergedFolder(result.genome).values()].join()).not.toContain(key);
  });

  test("a strand never takes over the choices about a removed parent's", () => {
    const plan = [
      { type: 'drop', gene: 'Door/farewell', value: true },
      { type: 'drop', gene: 'Door_2/welcome', value: true },
      {
        type: 'removeSource',
        value: 'a',
        strands: [
          { name: 'Door', source: 'a' },
          { name: 'Door_2', source: 'b' },
        ],
      },
    ].reduce(applyPlanChange, newPlan('Result', ['a', 'b']));
    const droppedIn = (result) =>
      preview(result, []).strands.flatMap(({ genes }) =>
        genes.filter(({ status }) => status === 'dropped').map(({ key }) => key),
      );
    expect(
      droppedIn(merge(applyPlanChange(plan, { type: 'sources', value: ['b', 'c'] }), [door, door])),
    ).toEqual(['Door_2/welcome']);
  });
});

test('a repeated name gets a number', () => {
  const { strands } = merged([door, door, genome('door', { 'agent.ts': '' })]);
  expect(strands.map(({ name }) => name)).toEqual(['Door', 'Door_2', 'door_3']);
});

const choices: PlanChange[] = [
  { type: 'drop', gene: 'Door/farewell', value: true },
  { type: 'renameState', strand: 'Turnstile', state: 'unlocked', value: 'free' },
  { type: 'addReceiver', strand: 'Turnstile', value: 'locked --[kick]--> free' },
  { type: 'addReceiver', strand: 'Door', value: 'closed --[kick]--> open' },
  { type: 'options', gene: 'Door/status', value: { onActions: ['test'] } },
  { type: 'share', gene: 'Greeter/sign', value: ['Turnstile', 'Door'] },
  { type: 'share', gene: 'Greeter/refuse_blocked', value: ['Door'] },
  { type: 'share', gene: 'Stamp/hook', value: ['Turnstile'] },
  { type: 'hookOrder', group: 'Turnstile', direction: 'send', value: ['Greeter/sign', 'Stamp/hook'] },
];
const stamp = typescript(
  'Stamp',
  "agent.hook('send', (payload) => ({ ...payload, signed: 'from' in payload }));",
  'false',
);
const parents = [door, turnstile, example('Greeter'), stamp];

test('the same choices give the same bytes, in any order and with any detour', async () => {
  const detours: PlanChange[] = [
    { type: 'drop', gene: 'Door/onCoin', value: true },
    { type: 'options', gene: 'Turnstile/on_coin', value: { priority: [4] } },
    { type: 'share', gene: 'Greeter/require_object', value: ['Door'] },
    {
      type: 'hookOrder',
      group: 'Greeter',
      direction: 'receive',
      value: ['Greeter/refuse_blocked', 'Greeter/require_object'],
    },
    { type: 'fuses', value: [['Door', 'Turnstile']] },
    { type: 'winner', clash: 'state_clash:Door+Turnstile:handlers', value: 'Door' },
    { type: 'hearing', value: false },
    { type: 'renameState', strand: 'Door', state: 'open', value: 'ajar' },
  ];
  const back: PlanChange[] = [
    { type: 'drop', gene: 'Door/onCoin', value: false },
    { type: 'options', gene: 'Turnstile/on_coin', value: { priority: [] } },
    { type: 'share', gene: 'Greeter/require_object', value: [] },
    {
      type: 'hookOrder',
      group: 'Greeter',
      direction: 'receive',
      value: ['Greeter/require_object', 'Greeter/refuse_blocked'],
    },
    { type: 'fuses', value: [] },
    { type: 'hearing', value: true },
    { type: 'renameState', strand: 'Door', state: 'ajar', value: 'open' },
  ];
  const expected = mergedFolder(merged(parents, ...choices).genome);
  const shuffled = (items) => fc.shuffledSubarray(items, { minLength: items.length });
  const property = fc.property(shuffled([...choices, ...detours]), shuffled(back), (first, then) => {
    expect([...mergedFolder(merged(parents, ...first, ...then).genome)]).toEqual([...expected]);
  });
  await fc.assert(property, { seed: 20, numRuns: 25 });
});

test('a merge with every kind of choice runs as its preview says', async () => {
  const result = merged(parents, ...choices);
  expect(errorsOf(result)).toEqual([]);
  await using relay = await startTestRelay();
  await relay.start(saved(result.genome));

  // The Python hook that Door now shares keeps mallory out of it, and not out of Turnstile.
  relay.send({ op: 'kick', name: 'mallory' });
  expect(await relay.next()).toEqual({ kind: 'moved', now: 'free', from: 'greeter', signed: true });
  relay.send({ op: 'kick' });
  expect(await relay.next()).toEqual({ kind: 'door', now: 'open', text: 'Come in.', from: 'greeter' });
  relay.send({ op: 'push' });
  expect(await relay.next()).toMatchObject({ kind: 'moved', now: 'locked' });
  relay.send({ op: 'status' });
  expect(await relay.next({ kind: 'door' })).toEqual({ kind: 'door', now: 'closed', from: 'greeter' });
});

test('a fuse across languages has one state, and can keep both receivers of a route', async () => {
  const bell = typescript(
    'Bell',
    `agent.receive('locked --[coin]--> unlocked', ({ content }) => (content.op === 'coin' ? move('rung', 10) : null));
agent.send('/all --> unlocked', { onTriggers: ['rung'], useData: true }, (loudness) => ({ kind: 'ring', loudness }));`,
    "{ triggers: ['rung'] }",
  );
  const result = merged(
    [turnstile, bell],
    { type: 'fuses', value: [['Bell', 'Turnstile']] },
    { type: 'winner', clash: 'route_clash:Turnstile+Bell:locked--[coin]-->unlocked', value: '*' },
  );
  await using relay = await startTestRelay();
  await relay.start(saved(result.genome));
  relay.send({ op: 'coin', value: 1 });
  expect(await relay.next({ kind: 'ring' })).toEqual({ kind: 'ring', loudness: 10 });
  expect(await relay.next()).toEqual({ kind: 'refused', missing: 1 });
  relay.send({ op: 'status' });
  expect(await relay.next()).toEqual({ kind: 'status', now: 'unlocked' });
});

test('a dropped gene takes the whole of its comment along, and no line that only looks like one', () => {
  const dropped = (parent) => sourceOf(merged([parent], { type: 'drop', gene: 'A/hear', value: true }), 'A');
  const commented =
    "/*\n  Hears all.\n\n  Even a/*.\n */\n// And **/\nagent.receive('', function hear() {});";
  expect(dropped(typescript('A', `const a = 1;\n${commented}`))).toContain('const a = 1;\n\nawait agent.run');
  const prompt = 'PROMPT = """Answer.\n### Response:"""\n';
  expect(dropped(python('A', `${prompt}@agent.receive(route="a")\nasync def hear(msg): pass`))).toContain(
    prompt,
  );
});
