import { expect, test } from 'vitest';
import { History } from './history.ts';
import { Random } from './random.ts';
import { geneEffects, outcomeOf } from './report.ts';
import { Search, splitCases } from './search.ts';
import { plainSpace } from './test-support/plain-space.ts';

const CASES = 45;
/** Each of the first three genes mends a third of the cases. One parent has the first, and the other the second. */
const mends = (choices, index) => choices[1 + (index % 3)];

function setUp({
  seed = 1,
  budget = { cases: 200 },
  score = mends,
  options = [2, 2, 2, 3],
  events = [],
  cost = 0,
  ...evaluator
} = {}) {
  const space = plainSpace(options);
  Object.assign(space.variables.at(-1), { kind: 'prompt', genes: ['A/a.prompt'] });
  const parents = ['A', 'B'].map((name, at) => ({
    name,
    choices: space.variables.map((_, gene) => Number(gene === at + 1)),
  }));
  const history = new History(space, parents, events);
  const split = splitCases(CASES, 2, budget, seed);
  const runs = [];
  const record = (event) => {
    events.push(event);
    history.add(event);
  };
  const run = async ({ choices }, cases, onScore) => {
    for (const index of cases) {
      runs.push({ choices, index });
      record({ type: 'charged', dollars: cost });
      const value = score(choices, index);
      onScore(index, { score: value, cost, account: value < 1 ? `case ${index}` : undefined });
    }
  };
  const search = new Search(
    history,
    { seed, budget, split },
    { check: async () => undefined, run, ...evaluator },
    record,
  );
  return { search, history, split, events, runs };
}

async function finish(given) {
  const made = setUp(given);
  await made.search.run();
  return { ...made, outcome: outcomeOf(made.history) };
}

test('it breeds a child with the good genes of both parents, and meets the held-out cases only to measure it', async () => {
  const { history, split, runs, outcome } = await finish();
  expect(history.member(outcome.winner).choices.slice(1, 4)).toEqual([1, 1, 1]);
  expect(outcome).toMatchObject({ verdict: 'better', cases: 15, child: { score: 1 } });
  expect(runs.findIndex(({ index }) => split.heldOut.includes(index))).toBe(runs.length - 3 * 15);
  expect(new Set(runs.map((each) => JSON.stringify(each))).size).toBe(runs.length);
  expect(history.children.some(({ isDropped, scores }) => isDropped && scores.size <= 4)).toBe(true);
  expect(geneEffects(history, split.search).find(({ gene }) => gene === 'Gene 3').score).toBeGreaterThan(0.2);
});

test('among equal agents it claims a gain in at most 5% of seeded runs, though its winner leads in the search', async () => {
  const RUNS = 300;
  let [claims, leads] = [0, 0];
  for (let seed = 0; seed < RUNS; seed++) {
    const noise = new Random(seed, 'noise');
    const score = (_, index) => Number(noise.next() < 0.3 + 0.1 * (index % 5));
    const { history, split, outcome } = await finish({
      seed,
      score,
      budget: { cases: 115 },
      options: [2, 2, 2],
    });
    const share = ({ scores }) => {
      const own = split.search.flatMap((each) => scores.get(each)?.score ?? []);
      return own.reduce((a, b) => a + b) / own.length;
    };
    claims += Number(outcome.verdict === 'better');
    leads += Number(history.parents.every((parent) => share(history.member(outcome.winner)) > share(parent)));
  }
  expect(claims / RUNS).toBeLessThanOrEqual(0.05);
  expect(leads / RUNS).toBeGreaterThan(0.4);
});

test('a search that is paused at every step does just what an unbroken one does, and another seed does otherwise', async () => {
  const budget = { cases: 90 };
  const whole = await finish({ budget });
  const events = [];
  while (events.at(-1)?.type !== 'finished') {
    let steps = 0;
    await setUp({ budget, events }).search.run(() => steps++ > 0);
  }
  expect(events).toEqual(whole.events);
  expect((await finish({ budget, seed: 2 })).events).not.toEqual(events);
});

test('wherever a crash cuts its journal, it finishes within the budget, counting the runs that were lost, and still has a verdict', async () => {
  const budget = { cases: 40 };
  const { events, outcome: whole } = await finish({ budget });
  expect(whole.cases).toBe(5);
  for (let cut = 1; cut < events.length; cut++) {
    const before = events.slice(0, cut);
    const begun = before.flatMap((event) => (event.type === 'began' ? event.cases : [])).length;
    const { runs, outcome } = await finish({ budget, events: before });
    expect(begun + runs.length).toBeLessThanOrEqual(40);
    expect(outcome.cases).toBeGreaterThanOrEqual(whole.cases - 4);
  }
});

test.each([15, 16, 23, 61])('a budget of %i cases is kept, with a child measured', async (cases) => {
  const { runs, outcome } = await finish({ budget: { cases } });
  expect(runs.length).toBeLessThanOrEqual(cases);
  expect(outcome.cases).toBeGreaterThan(0);
});

test('a budget in dollars leaves room for the held-out cases', async () => {
  const { runs, outcome } = await finish({ budget: { dollars: 2 }, cost: 0.01 });
  expect(runs.length).toBeLessThanOrEqual(200);
  expect(outcome).toMatchObject({ verdict: 'better', cases: 15 });
});

test('too small a budget, or too few cases, is refused with what it takes', () => {
  expect(() => splitCases(45, 2, { cases: 14 }, 0)).toThrow(
    expect.objectContaining({ code: 'budget_too_small' }),
  );
  expect(() => splitCases(2, 2, { cases: 100 }, 0)).toThrow('2 distinct cases');
});

test('a child that the checks reject never runs, and one rejection rules out all with that fault', async () => {
  const isFaulty = (choices) => choices[3] === 1 && choices[4] === 0;
  const { runs, history, outcome } = await finish({
    check: async (choices) => (isFaulty(choices) ? 'No.' : undefined),
  });
  expect(runs.filter(({ choices }) => isFaulty(choices))).toEqual([]);
  expect(history.rejections).toMatchObject([{ blamed: [0, 3, 4] }]);
  expect(outcome.child.score).toBe(1);
});

test('a proposal is made from failing search cases alone, counts as a case run, and can win', async () => {
  const read = [];
  const { history, split, runs, outcome } = await finish({
    options: [2, 2, 1],
    score: (choices) => Number(choices[3] === 1),
    async propose(_member, _variable, failures) {
      read.push(failures);
      return 'A better prompt.';
    },
  });
  expect(outcome.verdict).toBe('better');
  expect(history.space.variables[3].options.map(({ text }) => text)).toEqual([undefined, 'A better prompt.']);
  expect(split.search.map((each) => `case ${each}`)).toEqual(expect.arrayContaining(read.flat()));
  expect(history.spent.cases).toBe(runs.length + read.length);
});

test('the members take turns on the held-out cases, and it can be paused between any two', async () => {
  const { search, history, events } = setUp();
  await search.run(
    () => Boolean(history.choice) && history.last.type === 'began' && events.at(-1).type === 'ran',
  );
  expect(history.isFinished).toBe(false);
  await search.run();
  const turns = events.slice(events.indexOf(history.choice)).filter(({ type }) => type === 'began');
  const round = [0, 1, history.choice.winner];
  expect(turns.map(({ member }) => member)).toEqual([round, round, round, round].flat());
});

test("an outage in the held-out measurement stops it, and a parent's errors are never a gain", async () => {
  const budget = { dollars: 1 };
  const { heldOut } = splitCases(CASES, 2, budget, 1);
  const failing = (isDown) => async (member, cases, onScore) => {
    for (const index of cases) {
      const isError = isDown && member.isParent && heldOut.includes(index);
      onScore(index, { score: Number(!isError), cost: 0, error: isError ? 'Rate limit.' : undefined });
    }
  };
  const given = { budget, options: [2, 2, 1] };
  const { search, events } = setUp({ ...given, run: failing(true) });
  await expect(search.run()).rejects.toThrow('A could not be scored on 4 cases. Rate limit.');
  const mended = await finish({ ...given, events: [...events], run: failing(false) });
  expect(mended.outcome).toMatchObject({ cases: 15, parents: [{ errors: 0 }, { errors: 0 }] });

  const lasting = setUp({ ...given, events, run: failing(true) });
  for (let tries = 0; tries < 8; tries++) await Promise.allSettled([lasting.search.run()]);
  expect(outcomeOf(lasting.history)).toMatchObject({
    verdict: 'no_better',
    text: expect.stringContaining("rests on a parent's errors"),
  });
});

test("a provider's outage in the search is no child's score: it stops if a batch is lost, and else goes on", async () => {
  const downFor = (isDown) => async (member, cases, onScore) => {
    for (const index of cases) {
      const outage = !member.isParent && isDown() ? 'Overloaded.' : undefined;
      onScore(index, { score: outage ? 0 : 1, cost: 0, outage });
    }
  };
  const scoresIn = ({ history }) =>
    new Set(history.members.flatMap(({ scores }) => [...scores.values()].map(({ score }) => score)));
  const { search, events } = setUp({ run: downFor(() => true) });
  await expect(search.run()).rejects.toThrow('Child 1 could not be scored on 4 cases. Overloaded.');
  let calls = 0;
  expect(scoresIn(await finish({ events, run: downFor(() => ++calls === 7) }))).toEqual(new Set([1]));
  expect(events.filter(({ type }) => type === 'voided').map(({ cases }) => cases.length)).toEqual([4, 1]);
});

test('a second attempt at a case is charged, or refused where the budget has no room', async () => {
  let [attempts, refusals] = [0, 0];
  const { history, outcome } = await finish({
    budget: { cases: 61 },
    async run(_member, cases, onScore, mayRepeat) {
      for (const index of cases) {
        attempts++;
        if (mayRepeat(index)) attempts++;
        else refusals++;
        onScore(index, { score: 1, cost: 0 });
      }
    },
  });
  expect([attempts, history.spent.cases]).toEqual([expect.toSatisfy((count) => count <= 61), attempts]);
  expect(refusals).toBeGreaterThan(0);
  expect(outcome.cases).toBeGreaterThan(0);
});

test('parents that answer nothing stop it before a child is tried', async () => {
  const run = async (_, cases, onScore) => {
    for (const index of cases) onScore(index, { score: 0, cost: 0, error: 'No key.' });
  };
  const { search, history } = setUp({ run });
  await expect(search.run()).rejects.toThrow('No parent answered a case. No key.');
  expect(history.spent.cases).toBe(8);
});
