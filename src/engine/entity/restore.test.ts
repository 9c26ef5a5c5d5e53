import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { openLoom, scriptedLlm, z } from '../index.ts';
import {
  call,
  callEcho,
  counter,
  lastText,
  scriptedCantrip,
  texts,
  withCode,
} from '../test-support/cantrips.ts';

const linesOf = (loom) => Array.fromAsync(loom.exportJsonl(), (line: string) => JSON.parse(line));

function sqlite(file = join(folderWith(), 'deep', 'loom.db')) {
  const loom = openLoom(file);
  onTestFinished(loom.close);
  return loom;
}

const exported = async (loom, options) => (await Array.fromAsync(loom.exportJsonl(options))).join('');

describe.each([
  ['memory', () => openLoom()],
  ['SQLite', sqlite],
])('a loom in %s', (_, open) => {
  test('LOOM-1, LOOM-2, LOOM-9, LOOM-10, IDENTITY-4: each turn is there before the next begins', async () => {
    const loom = open();
    const usage = { prompt: 9, completion: 2, cached: 1 };
    const script = async () => {
      const whole = (await loom.turns()).filter((turn) => turn.observation).length;
      return whole < 2 ? { ...callEcho(`${whole}`), usage } : { done: whole };
    };
    const [first, second, third] = await scriptedCantrip(script, { loom, identity: { system: 'S' } })
      .cast('Go')
      .thread();
    expect([first.parentId, second.parentId, third.parentId]).toEqual([null, first.id, second.id]);
    expect((await linesOf(loom))[0].entries[0]).toMatchObject({
      kind: 'identity',
      identity: { system: 'S' },
    });
    expect([first.intent, second.intent]).toEqual(['Go', undefined]);
    expect(first.utterance).toMatchObject({ provider: 'scripted', reply: { usage } });
    expect(first.durationMs).toBeGreaterThan(0);
    expect(third).toMatchObject({ terminated: true, truncated: false, ending: { value: 2 } });
    expect(await loom.thread(second.id)).toEqual([first, second]);
  });

  test('LOOM-3: only a reward can change', async () => {
    const loom = open();
    const [turn] = await scriptedCantrip(['Hi.'], { loom }).cast('Go').thread();
    turn.utterance.reply.text = 'Changed';
    await loom.reward(turn.id, 1);
    await loom.reward(turn.id, -0.5);
    expect(await loom.turns()).toMatchObject([{ reward: -0.5, utterance: { reply: { text: 'Hi.' } } }]);
    await expect(loom.reward('nothing', 1)).rejects.toThrow(withCode('no_such_turn'));
    await expect(loom.reward(turn.id, Number.NaN)).rejects.toThrow(withCode('bad_reward'));
  });

  test('PROD-8: an export is a line a turn, with keys masked unless asked otherwise', async () => {
    const loom = open();
    await scriptedCantrip([callEcho('sk-made-up-key-123'), 'Bye.'], { loom }).cast('Go').result;
    const [first, second] = (await exported(loom))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(first).toMatchObject({ parent_id: null, observation: '[secret]' });
    expect(second).toMatchObject({ parent_id: first.id, terminated: true });
    expect(await exported(loom)).not.toContain('made-up');
    expect(await exported(loom, { redact: false })).toContain('sk-made-up-key-123');
  });

  test('LOOM-4: a fork shares the path to its turn, and leaves the original as it was', async () => {
    const loom = open();
    const { cast, fork } = scriptedCantrip([callEcho('A'), callEcho('B'), { done: 1 }], {
      loom,
      identity: { system: 'Old' },
    });
    const original = await cast('Go').thread();
    const llm = scriptedLlm([{ done: 2 }]);
    const entity = await fork(original[0].id, { llm, system: 'New' });
    const thread = await entity.send('Other').thread();
    expect(texts(llm.queries[0])).toEqual(['New', 'Go', undefined, 'A', 'Other']);
    expect(thread).toMatchObject([
      { id: original[0].id },
      { parentId: original[0].id, sequence: 2, entityId: entity.id },
    ]);
    expect(entity.usage).toEqual(thread[1].utterance.reply.usage);
    expect(await loom.thread(original[2].id)).toEqual(original);
    expect(await loom.leaves()).toHaveLength(2);
  });

  test('LOOM-13: in code, a fork has the variables, and no gate runs again', async () => {
    const count = counter();
    const script = [
      { code: 'var a = [count(), Math.random(), Date.now()]' },
      { code: 'const old = [...a]; a = count(); done(old)' },
    ];
    const { cast, fork, loom } = scriptedCantrip(script, {
      loom: open(),
      medium: 'code',
      gates: [count.gate],
    });
    const run = cast('Go');
    const [first] = await run.thread();
    const entity = await fork(first.id, { llm: scriptedLlm([{ code: 'done(a)' }]) });
    const forked = entity.proceed();
    expect(await forked.answer()).toEqual(await run.answer());
    expect((await linesOf(loom)).at(-1).entries[0].origin).toEqual({
      type: 'fork',
      turnId: first.id,
      strategy: 'replay',
    });
    expect(count.runs).toBe(2);
    await entity.close();
  });
});

describe('forks', () => {
  test('with another gate result', async () => {
    const { cast, fork } = scriptedCantrip((query) =>
      query.messages.length === 1 ? callEcho('real') : { done: lastText(query) },
    );
    const [first] = await cast('Go').thread();
    const results = { [first.observation.gates[0].id]: 'imagined' };
    expect(await (await fork(first.id, { results })).proceed().answer()).toBe('imagined');
    await expect(fork(first.id, { results: { other: 1 } })).rejects.toThrow(withCode('no_such_call'));
    await expect(fork('nothing')).rejects.toThrow(withCode('no_such_turn'));
  });

  test('with another result in code, which then gets no gate run for it, now or in a later resume', async () => {
    const count = counter();
    const code =
      'var n = count(); var same = echo("same"); try { var other = echo("n" + n) } catch (e) { other = e.code } n';
    const script = (query) => (query.messages.length === 2 ? { code } : { code: 'done([n, same, other])' });
    const { cast, fork, resume } = scriptedCantrip(script, { medium: 'code', gates: [count.gate, 'echo'] });
    const [first] = await cast('Go').thread();
    const entity = await fork(first.id, { results: { [first.observation.gates[0].id]: 70 } });
    const run = entity.proceed();
    expect(await run.answer()).toEqual([70, 'same', 'not_run']);
    expect((await run.thread())[0].observation.outputs[0].text).toBe('70');
    const resumed = await resume(entity.id);
    expect(await resumed.send('Again').answer()).toEqual([70, 'same', 'not_run']);
    expect(count.runs).toBe(1);
    await Promise.all([entity.close(), resumed.close()]);
  });

  test('inside a child: earlier gates stay run once, and it keeps its own circle', async () => {
    const [a, b, c] = ['a', 'b', 'c'].map(counter);
    const llm = scriptedLlm(({ messages, tools }) => {
      const next = ['a', 'b', 'c'][messages.filter(({ role }) => role === 'tool').length];
      return next ? call(next) : { done: tools.map(({ name }) => name) };
    });
    const script = [call('call_entity', { intent: 'Sub', gates: ['a', 'b', 'c'] }), { done: 1 }];
    const children = { llm, grantable: [a.gate, b.gate, c.gate] };
    const { cast, fork, loom } = scriptedCantrip(script, { gates: ['call_entity'], children });
    await cast('Go').result;
    const afterB = (await loom.turns())[2];
    const run = (await fork(afterB.id)).proceed();
    expect(await run.answer()).toEqual(['done', 'a', 'b', 'c']);
    expect([a.runs, b.runs, c.runs]).toEqual([1, 1, 2]);
    expect((await run.thread())[3].parentId).toBe(afterB.id);
  });

  test('keep the output schema of their intent', async () => {
    const { cast, fork } = scriptedCantrip([callEcho('x'), { done: 1 }, { done: 'one' }, { done: 2 }]);
    const [first] = await cast('Go', { output: z.number() }).thread();
    expect(await (await fork(first.id)).proceed().answer()).toBe(2);
  });

  test('work after a gate has been removed, and say why not after the medium has changed', async () => {
    const loom = openLoom();
    const [first] = await scriptedCantrip([{ code: 'var n = count()' }, 'End.'], {
      loom,
      medium: 'code',
      gates: [counter().gate],
    })
      .cast('Go')
      .thread();
    const entity = await scriptedCantrip([{ code: 'done(n)' }], { loom, medium: 'code' }).fork(first.id);
    expect(await entity.proceed().answer()).toBe(1);
    await entity.close();
    await expect(scriptedCantrip([], { loom }).fork(first.id)).rejects.toThrow(withCode('medium_changed'));
  });
});

describe('in a new process', () => {
  const engine = JSON.stringify(new URL('../index.ts', import.meta.url).href);
  const node = (source) =>
    promisify(execFile)(process.execPath, [
      '--input-type=module',
      '-e',
      `import * as engine from ${engine};\n${source}`,
    ]);

  test('a saved entity resumes with its history and variables', async () => {
    const root = folderWith();
    await node(`
      const llm = engine.scriptedLlm([{ code: 'var word = echo("kept"); done(1)' }]);
      const entity = engine.cantrip({ llm, circle: { medium: 'code', gates: ['done', 'echo'], wards: { maxTurns: 1 } } }).summon('demo');
      await entity.send('First').answer();
      await entity.save(${JSON.stringify(root)});`);
    const { resume, queries } = scriptedCantrip([{ code: 'done(word)' }], { medium: 'code', loom: sqlite() });
    const entity = await resume('demo', { root });
    expect(await entity.send('Second').answer()).toBe('kept');
    expect(texts(queries[0])).toContain('First');
    expect(await entity.save(root)).toBe(join(root, 'demo', 'state.json'));
    await entity.close();
  });

  test('a turn whose process was killed in a gate is closed, and the gate is not run again', async () => {
    const file = join(folderWith(), 'loom.db');
    const killed = node(`
      const count = engine.gate({ name: 'count', description: 'Dies.', input: engine.z.object({}), run: () => process.kill(process.pid, 'SIGKILL') });
      const llm = engine.scriptedLlm([{ calls: [{ gate: 'count' }] }]);
      const loom = engine.openLoom(${JSON.stringify(file)});
      await engine.cantrip({ llm, loom, circle: { gates: ['done', count], wards: { maxTurns: 1 } } }).summon('doomed').send('Go').result;`);
    await expect(killed).rejects.toThrow();
    const count = counter();
    const { resume, loom } = scriptedCantrip((query) => ({ done: lastText(query) }), {
      loom: sqlite(file),
      gates: [count.gate],
    });
    expect(await (await resume('doomed')).proceed().answer()).toMatch(/outcome of this call is unknown/);
    expect(count.runs).toBe(0);
    expect(await loom.turns()).toMatchObject([
      { ending: { error: { code: 'interrupted' } } },
      { terminated: true },
    ]);
  });
});

test('code that named a gate without calling it, or took its name, is replayed as it ran', async () => {
  const script = [
    { code: 'const kept = { count }; const echo = 5; done(0)' },
    { code: 'done([echo, kept.count()])' },
  ];
  const { cast, resume } = scriptedCantrip(script, { medium: 'code', gates: ['echo', counter().gate] });
  const entity = await resume((await cast('Go').result).entityId);
  expect(await entity.send('And now?').answer()).toEqual([5, 1]);
  await entity.close();
});

test('an export keeps an entity that took no turn', async () => {
  const { cast, loom } = scriptedCantrip(['One.']);
  await cast('Go').result;
  const { entityId } = await cast('Stop', { signal: AbortSignal.abort() }).result;
  expect((await linesOf(loom))[0].entries).toContainEqual(
    expect.objectContaining({ entityId, text: 'Stop' }),
  );
});

describe('state.json', () => {
  const fixtures = join(import.meta.dirname, '../fixtures');

  test('version 1 resumes', async () => {
    const { resume, loom } = scriptedCantrip([{ code: 'done(total)' }], { medium: 'code' });
    const entity = await resume('version-1', { root: fixtures });
    expect(await entity.send('What was the total?').answer()).toBe(42);
    expect((await loom.turns())[0].reward).toBe(1);
    await entity.close();
  });

  test.each([
    ['cut short', (text) => text.slice(0, 200), 'bad_json'],
    ['from a later release', (text) => text.replace('"version": 1', '"version": 2'), 'newer_format'],
    [
      'with a gap',
      (text) => JSON.stringify({ ...JSON.parse(text), entries: JSON.parse(text).entries.toSpliced(1, 1) }),
      'bad_state',
    ],
  ])('a file that is %s is refused, and nothing of it is loaded', async (_, damage, code) => {
    const root = folderWith({
      'version-1/state.json': damage(readFileSync(join(fixtures, 'version-1/state.json'), 'utf8')),
    });
    const { resume, loom } = scriptedCantrip([], { medium: 'code' });
    await expect(resume('version-1', { root })).rejects.toMatchObject({ info: { code, domain: 'store' } });
    expect(await loom.turns()).toEqual([]);
  });

  test('an older file does not undo later turns, and another history is refused', async () => {
    const root = folderWith();
    const one = scriptedCantrip(() => 'Hi.');
    const entity = one.summon('demo');
    const file = await entity.save(root);
    const empty = readFileSync(file);
    await entity.send('One').result;
    writeFileSync(file, empty);
    expect((await (await one.resume('demo', { root })).send('Two').thread()).length).toBe(2);
    const other = scriptedCantrip(() => 'Hi.');
    await other.summon('demo').send('Else').result;
    await expect(other.resume('demo', { root })).rejects.toThrow(withCode('state_diverged'));
  });

  test('an id cannot name another folder', async () => {
    expect(() => scriptedCantrip([]).summon('../up')).toThrow(withCode('bad_entity_id'));
    await expect(scriptedCantrip([]).resume('..', { root: fixtures })).rejects.toThrow(
      withCode('bad_entity_id'),
    );
    await expect(scriptedCantrip([]).resume('nobody', { root: fixtures })).rejects.toThrow(
      withCode('no_such_entity'),
    );
  });
});
