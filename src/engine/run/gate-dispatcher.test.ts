import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { gate, workspace, z } from '../index.ts';
import { call, counter, hanging, lastText, plainGate, scriptedCantrip } from '../test-support/cantrips.ts';

/** What the model is told after it calls `only` with these arguments. */
async function resultOf(only, args) {
  const { cast, queries } = scriptedCantrip([call(only.name, args), 'End.'], { gates: [only] });
  await cast('Go').answer();
  return lastText(queries[1]);
}

const taking = (field, run = (input) => input) =>
  gate({ name: 'take', description: 'Takes it.', input: z.strictObject({ it: field.describe('It') }), run });

describe('a long number', () => {
  const id = '1234567890123456789';

  test.each([
    ['a BigInt', z.bigint(), `{"it":${id}}`],
    ['a string', z.string(), `{"it":"${id}"}`],
    ['anything', z.unknown(), `{"it":${id}}`],
    ['a number', z.number(), expect.stringContaining('more digits than')],
  ])('reaches a field for %s whole, or not at all', async (_, field, expected) => {
    expect(await resultOf(taking(field), `{"it":${id}}`)).toEqual(expected);
  });

  test('is a number still where JavaScript can hold it, and a fraction is rounded for a number', async () => {
    const args = '{"it":[9007199254740992,10.0,3.14159265358979323846]}';
    expect(await resultOf(taking(z.array(z.number())), args)).toBe(
      '{"it":[9007199254740992,10,3.141592653589793]}',
    );
  });

  test('is exact in an answer', async () => {
    const { result } = scriptedCantrip([call('done', `{"answer":{"id":${id}}}`)]).cast('Go');
    expect(await result).toMatchObject({ value: { id }, json: `{"id":${id}}` });
  });

  test('goes through code from a literal to a gate, and from that gate to the next', async () => {
    const seen = [];
    const take = taking(z.bigint(), ({ it }) => seen.push(it) && it);
    const code = `const id = ${id}; take(take(id)); done(${id} % 1)`;
    expect(
      await scriptedCantrip([{ code }], { medium: 'code', gates: [take] })
        .cast('Go')
        .answer(),
    ).toBe(0);
    expect(seen).toEqual([BigInt(id), BigInt(id)]);
  });
});

describe('null', () => {
  test('for an optional argument means that it is left out, at any depth', async () => {
    const { read_text, apply_patch } = workspace({
      root: folderWith({ 'a.txt': 'One\n' }),
      writeScope: ['.'],
    });
    expect(await resultOf(read_text, { path: 'a.txt', start_line: null })).toContain('One');
    const edits = [{ path: 'b.txt', old_text: null, new_text: 'Two', delete: null }];
    expect(await resultOf(apply_patch, { edits })).toBe('{"changed":["b.txt"]}');
  });

  test('stays where the field takes it, and is refused where a value is required', async () => {
    expect(await resultOf(taking(z.string().nullable().default('x')), { it: null })).toBe('{"it":null}');
    expect(await resultOf(taking(z.string()), { it: null })).toContain('not valid');
  });
});

test("an async refinement checks a gate's input, its output and the answer", async () => {
  const even = z.number().refine(async (n) => n % 2 === 0, 'must be even');
  const take = gate({ ...taking(even, ({ it }) => it), output: even });
  const script = [call('take', { it: 1 }), call('take', { it: 2 }), { done: 3 }, { done: 4 }];
  const { cast, queries } = scriptedCantrip(script, { gates: [take] });
  expect(await cast('Go', { output: even }).answer()).toBe(4);
  const refused = expect.stringContaining('must be even');
  expect(queries.slice(1).map(lastText)).toEqual([refused, '2', refused]);
});

describe('an approval', () => {
  test.each([true, false])(
    'is asked again when the file changed meanwhile (then allowed: %s)',
    async (allowed) => {
      const root = folderWith({ 'a.txt': 'One\n' });
      const file = join(root, 'a.txt');
      const asked = [];
      const approve = (request) => {
        if (asked.push(request) > 1) return allowed;
        appendFileSync(file, 'Two\n');
        return true;
      };
      const gates = [workspace({ root, writeScope: ['.'] }).apply_patch];
      const script = [call('apply_patch', { edits: [{ path: 'a.txt', delete: true }] }), 'End.'];
      await scriptedCantrip(script, { gates, approve, circle: { approve: ['apply_patch'] } })
        .cast('Go')
        .answer();
      expect(asked.map(({ diff, changed }) => [diff.includes('-Two'), changed])).toEqual([
        [false, undefined],
        [true, true],
      ]);
      expect(existsSync(file) && readFileSync(file, 'utf8')).toBe(allowed ? false : 'One\nTwo\n');
    },
  );

  test('for a change that never holds still is given up, and nothing runs', async () => {
    const count = counter();
    let previews = 0;
    const moving = gate({ ...count.gate, approval: true, preview: () => `+${previews++}` });
    const [turn] = await scriptedCantrip([call('count'), 'End.'], { gates: [moving], approve: () => true })
      .cast('Go')
      .thread();
    expect([turn.observation.gates[0].error.code, count.runs]).toEqual(['change_moved', 0]);
  });

  test.each([
    ['a gate', () => 'Ran.'],
    ['the program', undefined],
  ])('that is cancelled is known not to have reached %s', async (_, run) => {
    const question = hanging();
    const gates = [plainGate('act', run, { approval: true })];
    const cast = scriptedCantrip([call('act')], {
      gates,
      approve: (_, signal) => question.wait(signal),
    }).cast('Go');
    await question.started;
    await cast.cancel();
    expect((await cast.thread())[0].observation.gates[0].error.message).toBe(
      'Not run: the run was stopped first.',
    );
  });
});
