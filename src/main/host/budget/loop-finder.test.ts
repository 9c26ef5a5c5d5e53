import { expect, test } from 'vitest';
import { LoopFinder, REPORT_LAG_MS } from './loop-finder.ts';

/** Plays messages through agents, and reports their traces only in `find`, one agent after the other. */
function stage({ everyMs = 1000, model = true, inferred = false, named = true } = {}) {
  const finder = new LoopFinder();
  const reports: any[] = [];
  let at = 0;
  return {
    answer(agent, sender, content, reply) {
      const id = `t${reports.length}`;
      const trace = { id, strand: 'main', at, from: sender, content, steps: [] as any[] };
      if (model) finder.addCall(agent, at, named ? id : undefined);
      at += everyMs;
      trace.steps.push({ type: 'sent', gene: 'reply', at, content: reply, inferred });
      reports.push([agent, trace, sender]);
    },
    rally(count, textOf = (n) => `message ${n}`) {
      for (let n = 0; n < count; n++)
        this.answer(n % 2 ? 'B' : 'A', n === 0 ? 'you' : n % 2 ? 'A' : 'B', textOf(n), textOf(n + 1));
      return this;
    },
    find() {
      for (const [agent, trace, sender] of reports.toSorted((a, b) => b[0].localeCompare(a[0]))) {
        finder.addTrace(agent, { ...trace, steps: [] }, sender, at);
        finder.addTrace(agent, trace, sender, at);
        finder.addTrace(agent, trace, sender, at);
      }
      return finder.find(50, at + REPORT_LAG_MS);
    },
  };
}

test('fifty answers in a row are a loop, whatever they say and however slow they are', () => {
  const loop = { agents: ['A', 'B'], answers: 50, callsModels: true, inferred: false };
  expect(stage().rally(49).find()).toEqual([]);
  expect(stage().rally(50).find()).toMatchObject([loop]);
  expect(stage({ everyMs: 90_000, named: false }).rally(50).find()).toMatchObject([loop]);
  for (const everyMs of [0, 1])
    expect(
      stage({ everyMs })
        .rally(50, () => 'ok')
        .find(),
    ).toMatchObject([loop]);
});

test('negotiations that end, and answers to a heartbeat, are no loop however many they are', () => {
  const haggling = stage();
  for (let n = 0; n < 20; n++) haggling.rally(20);
  expect(haggling.find()).toEqual([]);
  const beating = stage();
  for (let n = 0; n < 300; n++) {
    beating.answer('B', 'A', 'ping', 'pong');
    beating.answer('A', 'B', 'pong', 'thanks');
  }
  expect(beating.find()).toEqual([]);
});

test('with no model, only a long and fast exchange is a loop', () => {
  expect(stage({ model: false }).rally(600).find()).toEqual([]);
  expect(stage({ model: false, everyMs: 2 }).rally(499).find()).toEqual([]);
  expect(stage({ model: false, everyMs: 2 }).rally(500).find()).toMatchObject([{ callsModels: false }]);
});

test("a plain sender's message is followed only when the one before it set a model to work", () => {
  expect(stage({ inferred: true, named: false }).rally(60).find()).toEqual([]);
  expect(stage({ inferred: true }).rally(60).find()).toMatchObject([{ inferred: true }]);
});

test('three agents that all answer everything are found before any chain is long', () => {
  const room = stage({ everyMs: 10 });
  const said = [['you', 'hello']];
  for (const [sender, content] of said) {
    if (said.length > 800) break;
    for (const agent of ['A', 'B', 'C'].filter((name) => name !== sender)) {
      said.push([agent, `message ${said.length}`]);
      room.answer(agent, sender, content, said.at(-1)?.[1]);
    }
  }
  expect(room.find().map(({ agents }) => agents)).toContainEqual(['A', 'B', 'C']);
});
