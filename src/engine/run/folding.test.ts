import { describe, expect, test } from 'vitest';
import { mockProvider, protocols } from '../../llm/test-support/mock-provider.ts';
import { sentFor } from '../../model/loom/context.ts';
import { providerLlm } from '../index.ts';
import { storeOf } from '../loom/loom.ts';
import { callEcho, lastText, plainGate, scriptedCantrip, texts } from '../test-support/cantrips.ts';

const steps = (length, size = 1) => [
  ...Array.from({ length }, (_, n) => callEcho(`step ${n + 1} `.repeat(size))),
  { done: 'ok' },
];

test('IDENTITY-5, LOOM-5, LOOM-6: a fold is marked, keeps the identity, intent and gates, and loses nothing from the loom', async () => {
  const { cast, queries, loom } = scriptedCantrip(steps(5), {
    identity: { system: 'S' },
    folding: { afterTurns: 3 },
  });
  const thread = await cast('Task').thread();
  expect(texts(queries[4])).toEqual([
    ...['S', 'Task', expect.stringMatching(/^\[Folded: turns 1-2\].*\n.*Task\nTurn 1: echo.*\nTurn 2: /)],
    ...[undefined, 'step 3 ', undefined, 'step 4 '],
  ]);
  expect(queries[4].tools).toEqual(queries[0].tools);
  expect(thread.map(({ observation }) => observation.gates[0].value)).toEqual(
    [1, 2, 3, 4, 5].map((n) => `step ${n} `).concat('ok'),
  );
  // The loom alone is enough to tell what each query held.
  for (const [index, { id }] of thread.entries())
    expect(sentFor(await storeOf(loom).path(id))).toEqual(queries[index]);
});

test('PROD-4: folding keeps a long run within the window, with the latest result in view', async () => {
  const { cast, queries } = scriptedCantrip(steps(200, 20), { window: 2000, wards: { maxTurns: 300 } });
  const thread = await cast('Task').thread();
  expect(Math.max(...thread.map(({ utterance }) => utterance.reply.usage.prompt))).toBeLessThanOrEqual(1600);
  for (const [index, query] of queries.slice(1).entries())
    expect(lastText(query)).toContain(`step ${index + 1} `);
  expect(texts(queries[200]).slice(0, 2)).toEqual([
    'Task',
    expect.stringContaining('Earlier turns are left out'),
  ]);
});

test('a result larger than the window is folded at once', async () => {
  const { cast, queries } = scriptedCantrip(steps(1, 5000), { window: 2000 });
  await cast('Task').result;
  expect(texts(queries[1])).toEqual([
    'Task',
    expect.stringMatching(/^\[Folded: turns 1-1\][\s\S]{100,900}$/),
  ]);
});

test('a summary can be written by the program', async () => {
  const summarize = async (turns, earlier = '') => earlier + turns.map(({ sequence }) => sequence).join('');
  const { cast, queries } = scriptedCantrip(steps(6), { folding: { afterTurns: 2, summarize } });
  await cast('Task').result;
  expect(texts(queries[6])[1]).toMatch(/^\[Folded: turns 1-4\].*\n1234$/);
});

describe.each(protocols)('%s never gets a call apart from its result', (preset, reply) => {
  test.each([undefined, 1, 2])(
    'folding after %o turns, whatever call is cancelled and whatever turn is forked',
    async (afterTurns) => {
      const three = (name) => [
        ['a', 'step', {}],
        ['b', name, { answer: 1 }],
        ['c', 'step', {}],
      ];
      let turn = 0;
      const mock = await mockProvider(() =>
        reply({ text: 'Next.', calls: three(++turn % 3 ? 'big' : 'done') }),
      );
      const llm = providerLlm({ preset, model: 'm', baseUrl: mock.baseUrl, window: 1e6 });
      let [calls, cancelAt, stop] = [0, 0, new AbortController()];
      const step = () => (++calls === cancelAt ? stop.abort() : 'fine');
      const gates = [plainGate('step', step), plainGate('big', step, { ephemeral: true })];
      const { summon, fork, loom } = scriptedCantrip([], { llm, gates, folding: { afterTurns } });
      const entity = summon();
      for (cancelAt = 1; cancelAt <= 8; cancelAt++) {
        [calls, turn, stop] = [0, 0, new AbortController()];
        await entity.send('Go', { signal: stop.signal }).result;
      }
      const turns = await loom.turns();
      expect(turns.filter(({ ending }) => ending?.status === 'cancelled')).toHaveLength(7);
      for (const { id } of turns) {
        turn = 2;
        expect(await (await fork(id)).proceed().answer()).toBe(1);
      }
      expect(mock.rejected).toEqual([]);
    },
  );
});
