import { plural } from '../../src/base/format.ts';
import { mean } from '../../src/model/evaluation/statistics.ts';
import { betterParent, type Finding, ourSearch, randomSearch, startGepa } from '../evolve/searches.ts';
import { casesOf, PEER_BUDGET, SEEDS, type Task, tasks } from '../evolve/tasks.ts';
import {
  above,
  atLeast,
  atMost,
  compared,
  type Figure,
  type FigureTarget,
  measured,
  show,
} from '../support/figures.ts';
import type { Benchmark } from '../support/part.ts';

const EQUAL_SEEDS = 1000;
/** Enough to tell a real loss to random search from chance. */
const MORE_SEEDS = 200;
/** How many cases a peer judges each candidate on. Each peer is given whichever setting suits the task best. */
const SAMPLE_SIZES = [10, 20, 40];
const gepaSettings = SAMPLE_SIZES.flatMap((validation) =>
  [false, true].map((cache) => ({ validation, cache })),
);

const percent = (findings: Finding[]) => 100 * mean(findings.map(({ score }) => score));
const claims = (findings: { claimsGain: boolean }[]) =>
  100 * mean(findings.map(({ claimsGain }) => Number(claimsGain)));
const runs = (findings: Finding[]) => mean(findings.map((each) => each.runs));

async function overSeeds<Found>(
  search: (seed: number) => Found | Promise<Found>,
  seeds = SEEDS,
): Promise<Found[]> {
  const findings: Found[] = [];
  for (let seed = 1; seed <= seeds; seed++) findings.push(await search(seed));
  return findings;
}

async function bestOf<Setting>(
  settings: Setting[],
  search: (seed: number, setting: Setting) => Finding | Promise<Finding>,
  seeds = SEEDS,
) {
  const tried: Finding[][] = [];
  for (const setting of settings) tried.push(await overSeeds((seed) => search(seed, setting), seeds));
  return tried.sort((a, b) => percent(b) - percent(a))[0];
}

/** The searches are paired by seed, which gives the standard error of their difference. */
function against(what: string, ours: Finding[], theirs: Finding[] | undefined, target: FigureTarget): Figure {
  const figure = compared(what, [percent(ours), theirs && percent(theirs)], '%', target);
  if (!theirs) return figure;
  const gaps = ours.map(({ score }, at) => 100 * (score - (theirs[at]?.score ?? 0)));
  const error = Math.sqrt(mean(gaps.map((gap) => (gap - mean(gaps)) ** 2)) / (gaps.length - 1));
  return { ...figure, against: `${figure.against} (gap ${mean(gaps).toFixed(1)} ± ${error.toFixed(1)})` };
}

export const evolve: Benchmark = async function* ({ peers, defer }) {
  const gepa = peers.gepa === undefined ? undefined : startGepa(peers.gepa);
  defer(() => gepa?.stop());
  const budget = PEER_BUDGET / 2;
  for (const task of tasks) {
    const name = task.keptAside ? `${task.name} (kept aside)` : task.name;
    const parent = await overSeeds((seed) => ({
      score: casesOf(task, seed).judge(betterParent(task, seed)),
      runs: 0,
    }));
    const oursOver = (seeds: number) => overSeeds((seed) => ourSearch(task, seed, budget), seeds);
    const randomOver = (seeds: number) =>
      bestOf(SAMPLE_SIZES, (seed, each) => randomSearch(task, seed, budget, each), seeds);
    const [ours, random] = [await oursOver(SEEDS), await randomOver(SEEDS)];
    const gepaWith = (most: number) =>
      gepa && bestOf(gepaSettings, (seed, settings) => gepa.search(task, seed, most, settings));
    const [theirs, theirsAtHalf] = [await gepaWith(PEER_BUDGET), await gepaWith(budget)];
    yield measured(`${name}: the better parent`, percent(parent), '%');
    yield measured(`${name}: runs that claim a gain`, claims(ours), '%');
    yield against(`${name}: against gepa`, ours, theirs, atLeast(1));
    if (theirsAtHalf) yield measured(`${name}: gepa, with ${show(budget)} runs`, percent(theirsAtHalf), '%');
    yield compared(`${name}: case runs, against gepa`, [runs(ours), theirs && runs(theirs)], '', atMost(0.5));
    yield against(`${name}: against random search, with ${show(budget)} runs`, ours, random, above(1));
    if (random && percent(ours) <= percent(random)) {
      const more = [await oursOver(MORE_SEEDS), await randomOver(MORE_SEEDS)] as const;
      yield against(`${name}: the same, over ${MORE_SEEDS} seeds`, ...more, above(1));
    }
  }
  const equal = {
    ...(tasks[0] as Task),
    name: 'equal',
    options: [2, 2, 2],
    parents: [
      [1, 0, 0],
      [0, 1, 0],
    ],
    logOdds: () => 0,
  } satisfies Task;
  for (const parents of [equal.parents.slice(0, 1), equal.parents]) {
    const among = await overSeeds((seed) => ourSearch({ ...equal, parents }, seed, 200), EQUAL_SEEDS);
    yield measured(
      `Equal agents, ${plural(parents.length, 'parent')}: runs that claim a gain, of ${show(EQUAL_SEEDS)}`,
      claims(among),
      '%',
      atMost(5),
    );
  }
};
