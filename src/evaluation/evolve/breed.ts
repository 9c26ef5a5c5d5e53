import { BASE, type Choices, normalized, type Space } from '../../model/evolve/space.ts';
import { costOn, type History, highest, type Member } from './history.ts';
import type { Random } from './random.ts';

/** A child that has not been checked or run. */
export interface Candidate {
  choices: Choices;
  from: number[];
}

const CROSSOVERS = 24;

/** The members to breed from: those that are best on some case, and those that nothing cheaper scores as well as. */
export function keptMembers(members: Member[], cases: number[], score: (member: Member) => number): Member[] {
  const ranked = members
    .filter(({ isDropped, scores }) => !isDropped && scores.size > 0)
    .map((member) => ({ member, score: score(member), cost: costOn(member, cases) ?? Infinity }))
    .sort((a, b) => b.score - a.score || a.cost - b.cost);
  // Of those that tie on a case, the one that is best overall takes it.
  const bestOnCase = cases.map((each) => {
    const best = highest(ranked, ({ member }) => member.scores.get(each)?.score ?? 0);
    return best?.member.scores.get(each)?.score ? best : undefined;
  });
  return ranked
    .filter(
      (each, at) => bestOnCase.includes(each) || ranked.slice(0, at).every(({ cost }) => cost > each.cost),
    )
    .map(({ member }) => member);
}

/** Every child that differs from `choices` in one variable. */
function mutations(space: Space, choices: Choices): Choices[] {
  return space.variables.flatMap(({ options, varies }, at) =>
    varies ? options.map((_, option) => normalized(space, choices.with(at, option))) : [],
  );
}

/** Untried children of `breeders`: crossovers of two of them, and all that differ from one in a single variable. */
export function candidatesOf(history: History, breeders: Member[], random: Random): Candidate[] {
  const { space } = history;
  const pick = () => breeders[random.below(breeders.length)] as Member;
  const crossovers = Array.from({ length: CROSSOVERS }, (): Candidate => {
    const [a, b] = [pick(), pick()];
    const mixed = a.choices.map((own, at) =>
      at === BASE || random.next() < 0.5 ? own : (b.choices[at] ?? own),
    );
    return { choices: normalized(space, mixed), from: [a.id, b.id] };
  });
  const mutants = breeders.flatMap(({ id, choices }) =>
    mutations(space, choices).map((mutant) => ({ choices: mutant, from: [id] })),
  );
  const distinct = new Map([...crossovers, ...mutants].map((each) => [each.choices.join(), each]));
  return random.shuffled([...distinct.values()].filter(({ choices }) => !history.hasTried(choices)));
}

/** Finds the variables that a fault depends on, by changing each in turn. No child that has them all is checked again. */
export async function blame(
  space: Space,
  choices: Choices,
  hasFault: (choices: Choices) => Promise<boolean>,
): Promise<number[]> {
  const blamed = [BASE];
  for (const [at, { options }] of space.variables.entries()) {
    const others = options.map((_, option) => normalized(space, choices.with(at, option)));
    for (const other of at === BASE ? [] : others.filter((each) => each[at] !== choices[at])) {
      if (await hasFault(other)) continue;
      blamed.push(at);
      break;
    }
  }
  // When no single change mends it, it has several causes.
  return blamed.length > 1 ? blamed : [...choices.keys()];
}

/** Changes a candidate one variable at a time, for as long as that raises the upper bound of its score. */
export function improved(
  history: History,
  start: Candidate,
  upperBound: (choices: Choices) => number,
): Candidate {
  const untried = mutations(history.space, start.choices).filter((choices) => !history.hasTried(choices));
  const best = highest([start.choices, ...untried], upperBound) as Choices;
  return best === start.choices ? start : improved(history, { ...start, choices: best }, upperBound);
}
