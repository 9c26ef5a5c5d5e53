import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { History, highest } from '../../src/evaluation/evolve/history.ts';
import { Random } from '../../src/evaluation/evolve/random.ts';
import { outcomeOf } from '../../src/evaluation/evolve/report.ts';
import { Search, splitCases } from '../../src/evaluation/evolve/search.ts';
import { plainSpace } from '../../src/evaluation/evolve/test-support/plain-space.ts';
import { mean } from '../../src/model/evaluation/statistics.ts';
import { benchPath } from '../support/processes.ts';
import { CASES, casesOf, PEER_BUDGET, type Task } from './tasks.ts';

/** What one search came to: its winner's score on the judging cases, and the case runs that it took. */
export interface Finding {
  score: number;
  runs: number;
}

/** Every search learns from the cases that ours does not hold out. */
const searchCases = (seed: number): number[] => splitCases(CASES, 2, { cases: PEER_BUDGET / 2 }, seed).search;

export function betterParent(task: Task, seed: number): readonly number[] {
  return highest(task.parents, casesOf(task, seed).judge) as readonly number[];
}

/** The budget pays for our held-out measurement too, which the others do not make. */
export async function ourSearch(
  task: Omit<Task, 'parents'> & { parents: (readonly number[])[] },
  seed: number,
  budget: number,
): Promise<Finding & { claimsGain: boolean }> {
  const { run, judge } = casesOf(task, seed);
  const parents = task.parents.map((genes, at) => ({ name: `Parent ${at}`, choices: [0, ...genes] }));
  const history = new History(plainSpace(task.options), parents);
  let runs = 0;
  await new Search(
    history,
    { seed, budget: { cases: budget }, split: splitCases(CASES, parents.length, { cases: budget }, seed) },
    {
      check: async () => undefined,
      async run({ choices }, cases, onScore) {
        runs += cases.length;
        for (const each of cases) onScore(each, { score: run(choices.slice(1), each), cost: 0 });
      },
    },
    (event) => history.add(event),
  ).run();
  if (runs > budget) throw new Error(`The search ran ${runs} cases on a budget of ${budget}.`);
  return {
    score: judge(history.member(history.choice?.winner ?? 0).choices.slice(1)),
    runs,
    claimsGain: outcomeOf(history).verdict === 'better',
  };
}

/** Tries the parents and then random children, each on `each` cases, and takes the best. */
export function randomSearch(task: Task, seed: number, budget: number, each: number): Finding {
  const { run, judge } = casesOf(task, seed);
  const random = new Random(task.name, seed, 'random search');
  const cases = searchCases(seed).slice(0, each);
  const tried = Array.from(
    { length: Math.floor(budget / each) },
    (_, at) => task.parents[at] ?? task.options.map((count) => random.below(count)),
  );
  const best = highest(tried, (genes) => mean(cases.map((index) => run(genes, index))));
  return { score: judge(best ?? []), runs: tried.length * each };
}

export interface GepaSettings {
  /** How many of the cases it selects on. It trains on the rest, or on the same when that is all. */
  validation: number;
  cache: boolean;
}

/** Runs `gepa` from the better parent, and answers its requests for scores. */
export function startGepa(python: string) {
  const child = spawn(python, ['-B', benchPath('peers', 'gepa_search.py')], {
    stdio: ['pipe', 'pipe', 'inherit'],
    env: { PATH: process.env.PATH },
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const send = (value: unknown) => child.stdin.write(`${JSON.stringify(value)}\n`);
  return {
    stop: () => child.kill(),
    async search(
      task: Task,
      seed: number,
      budget: number,
      { validation, cache }: GepaSettings,
    ): Promise<Finding> {
      const { run, judge } = casesOf(task, seed);
      const cases = searchCases(seed);
      const train = validation < cases.length ? cases.slice(validation) : cases;
      send({
        options: task.options,
        start: betterParent(task, seed),
        train,
        validation: cases.slice(0, validation),
        budget,
        seed,
        cache,
      });
      for (let runs = 0; ; ) {
        const { value, done } = await lines.next();
        if (done) throw new Error(`${python} ended. Does it have the gepa package?`);
        const request = JSON.parse(value) as { genes: number[]; cases?: number[] };
        if (!request.cases) return { score: judge(request.genes), runs };
        runs += request.cases.length;
        send(request.cases.map((index) => run(request.genes, index)));
      }
    },
  };
}
