/**
 * The tasks on which the search is measured. Each stands for an agent with a scripted model: a rule gives the odds
 * that a set of choices passes a case, and each run draws from those odds. They were fixed before the search was
 * written, so do not change one. Add another.
 */
import { Random } from '../../src/evaluation/evolve/random.ts';

/** For each gene, the number of the option that is taken. */
type Choices = readonly number[];

export interface Task {
  name: string;
  /** The search was not run on it until its tuning was over. */
  keptAside: boolean;
  /** How many options each gene has. */
  options: number[];
  parents: [Choices, Choices];
  /** Cases come in this many kinds, which are equally common. */
  kinds: number;
  /** The log-odds of passing a case of this kind and of middling hardness. */
  logOdds(choices: Choices, kind: number): number;
}

export const SEEDS = 20;
/** The cases that an evaluation has. Every search gets the same share of them to learn from. */
export const CASES = 60;
/** The case runs that `gepa` gets. Ours gets half. */
export const PEER_BUDGET = 800;
/** The cases, new to every search, on which each winner is judged. */
const JUDGING_CASES = 300;

const at = (values: readonly number[], index: number | undefined): number => values[index ?? 0] ?? 0;
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const filled = (length: number, value: number): number[] => Array<number>(length).fill(value);
/** A fixed draw from the standard normal distribution. */
const drawn = (...keys: (string | number)[]): number => new Random(...keys).normal();

export const tasks: Task[] = [
  {
    // Each of six paragraphs teaches one kind of case, and four teach nothing. A long prompt distracts, and a small model most.
    name: 'paragraphs',
    keptAside: false,
    options: [...filled(10, 2), 3],
    parents: [
      [1, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0],
      [0, 0, 0, 1, 1, 1, 0, 0, 1, 1, 1],
    ],
    kinds: 6,
    logOdds: (genes, kind) =>
      -0.6 +
      3 * at(genes, kind) +
      at([0.2, 0, 0.3], genes[10]) -
      at([0.25, 0.15, 0.12], genes[10]) * sum(genes.slice(0, 10)),
  },
  {
    // A tool helps only under a prompt that tells of it, and each tool is a chance to call the wrong one.
    name: 'tools',
    keptAside: false,
    options: [5, 3, ...filled(6, 2)],
    parents: [
      [0, 0, 1, 1, 0, 0, 1, 0],
      [1, 1, 0, 0, 1, 1, 0, 1],
    ],
    kinds: 4,
    logOdds(genes, kind) {
      const told = [[0, 1], [2, 3], [0, 2, 3], [1], [0, 1, 2, 3]][at(genes, 0)]?.includes(kind);
      const style = at([0.3, 0.2, 0.2, 0.5, -0.2], genes[0]) + at([0, 0.3, -0.4], genes[1]);
      return -0.8 + style + at(genes, 2 + kind) * (told ? 3 : 0.8) - 0.25 * sum(genes.slice(2));
    },
  },
  {
    // Every option helps some kinds of case and harms others.
    name: 'specialists',
    keptAside: false,
    options: filled(5, 4),
    parents: [filled(5, 0), filled(5, 1)],
    kinds: 5,
    logOdds: (genes, kind) =>
      sum(
        genes.map(
          (option, gene) => 0.35 * drawn('all', gene, option) + 0.7 * drawn('kind', gene, option, kind),
        ),
      ) - 0.3,
  },
  {
    // Three agents work in a row, and the weakest decides. What the first prompt writes must suit the second.
    name: 'pipeline',
    keptAside: false,
    options: [4, 4, 4, 2, 2, 2],
    parents: [
      [0, 0, 0, 0, 0, 0],
      [1, 1, 1, 1, 1, 1],
    ],
    kinds: 3,
    logOdds(genes, kind) {
      const skills = [
        [1.5, -0.2, 1.2, 0.4],
        [-0.3, 1.4, 1.6, 0.2],
        [0.8, 0.3, -0.5, 1.7],
      ];
      const stages = skills.map(
        (skill, stage) =>
          at(skill, genes[stage]) + (at(genes, 3 + stage) ? (stage === kind ? 0.9 : -0.2) : 0),
      );
      return Math.min(...stages) - (at(genes, 0) % 2 === at(genes, 1) % 2 ? 0 : 0.6);
    },
  },
  {
    // What a gene does depends on its neighbour, so there are many local peaks.
    name: 'rugged',
    keptAside: true,
    options: filled(7, 3),
    parents: [filled(7, 0), filled(7, 1)],
    kinds: 4,
    logOdds: (genes, kind) =>
      sum(
        genes.map(
          (option, gene) =>
            0.4 * drawn('pair', gene, option, at(genes, (gene + 1) % 7)) +
            0.4 * drawn('own', gene, option, kind),
        ),
      ) - 0.3,
  },
  {
    // Of sixteen genes, three matter. The best prompt gives up one kind of case for the others.
    name: 'sparse',
    keptAside: true,
    options: [6, 4, ...filled(14, 2)],
    parents: [
      [0, 0, ...filled(7, 1), ...filled(7, 0)],
      [1, 1, ...filled(7, 0), ...filled(7, 1)],
    ],
    kinds: 4,
    logOdds: (genes, kind) =>
      at([0, 0.1, -0.6, 0.2, kind === 0 ? -0.8 : 1.3, -0.3], genes[0]) +
      at([0, -0.3, 0.7, -0.8], genes[1]) +
      at(genes, 11) * (kind < 2 ? 1.4 : -0.4) -
      0.4,
  },
  {
    // A strict hook and a strict prompt each catch the bad requests, and together refuse good ones. Models differ in the prompts that they follow.
    name: 'guards',
    keptAside: true,
    options: [4, 4, 2, 2, 2, 3],
    parents: [
      [0, 0, 1, 0, 0, 0],
      [1, 1, 0, 1, 1, 1],
    ],
    kinds: 5,
    logOdds(genes, kind) {
      const guards = (at(genes, 0) % 2) + at(genes, 2) + at(genes, 3);
      const fit = 0.6 * drawn('fit', at(genes, 0), at(genes, 1)) + at([0, -0.3, 0.4, 0.1], genes[1]);
      if (kind === 0) return fit + (guards > 0 ? 1.5 : -2);
      const winner = at(genes, 5) === 2 ? 0.6 : at(genes, 5) === kind % 2 ? 1 : -0.8;
      return fit + winner + (kind === 4 ? 2 * at(genes, 4) - 1 : 0) - 0.35 * guards ** 2;
    },
  },
];

/** One seed's cases of a task, and the evaluator that every search is given. */
export function casesOf(task: Pick<Task, 'name' | 'kinds' | 'logOdds'>, seed: number) {
  const random = new Random(task.name, seed, 'cases');
  const cases = Array.from({ length: CASES + JUDGING_CASES }, () => ({
    kind: random.below(task.kinds),
    hardness: random.normal(),
  }));
  const chance = (choices: Choices, index: number): number => {
    const { kind, hardness } = cases[index] as (typeof cases)[number];
    return 1 / (1 + Math.exp(hardness - task.logOdds(choices, kind)));
  };
  const noise = new Random(task.name, seed, 'noise');
  return {
    /** Runs a case, numbered below `CASES`. The same choices may pass it once and fail it the next time. */
    run: (choices: Choices, index: number): number => Number(noise.next() < chance(choices, index)),
    /** The expected score on the judging cases, which has no noise. */
    judge: (choices: Choices): number =>
      sum(Array.from({ length: JUDGING_CASES }, (_, index) => chance(choices, CASES + index))) /
      JUDGING_CASES,
  };
}
