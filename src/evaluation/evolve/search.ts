import { ConclaveError } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import type { Budget, Score, SearchEvent, StopReason } from '../../model/evolve/events.ts';
import { BASE, type Choices, normalized, textOf, UNUSED } from '../../model/evolve/space.ts';
import { blame, type Candidate, candidatesOf, improved, keptMembers } from './breed.ts';
import { type Estimate, fitEstimates } from './estimates.ts';
import { costOn, type History, highest, type Member, scoresOn } from './history.ts';
import { Random } from './random.ts';

/** The cases by their numbers. No child meets a held-out one until the search is over. */
export interface Split {
  search: number[];
  heldOut: number[];
}

export interface SearchSettings {
  seed: number;
  budget: Budget;
  split: Split;
}

/** What the search needs of the world. A model call is charged to the history by whoever makes it. */
export interface Evaluator {
  /** Says why a child must not be run, if it must not. */
  check(choices: Choices): Promise<string | undefined>;
  /**
   * Reports each case as it ends. It leaves out only those that the budget in dollars cut short. It asks `mayRepeat`
   * before it runs a case a second time.
   */
  run(
    member: Member,
    cases: number[],
    onScore: (index: number, score: Score) => void,
    mayRepeat: (index: number) => boolean,
  ): Promise<void>;
  /** Asks a model for a better text for a prompt or a description. */
  propose?(member: Member, variable: number, failures: string[]): Promise<string | undefined>;
}

/** A child is first tried on this many cases. */
export const FIRST_CASES = 4;
/** In the held-out measurement, each member runs this many cases in its turn. */
const ROUND_CASES = 4;
const MOST_CHILDREN = 200;
const MOST_REJECTIONS = 200;
/** The held-out measurement takes a third of the cases, unless that would take more than this share of the budget. */
const HELD_OUT_SHARE = 0.4;
/** The last part of the budget goes to telling the best children apart. */
const FINAL_SHARE = 0.15;
/** How many standard deviations above its predicted score a child's upper bound lies. */
const OPTIMISM = 2;
/** The room that is left for cases that cost more than those so far. */
const COST_MARGIN = 1.5;
const RUNS_OF_A_CASE = 5;
const FEWEST_SEARCH_CASES = 20;
/** Stands in for a budget in cases, where there is only one in dollars. */
const USUAL_BUDGET = 400;
const CHILDREN_FOR_A_PROPOSAL = 3;
const FAILURES_FOR_A_PROPOSAL = 4;

/** Throws if the cases or the budget are too few to try a child and then measure it. */
export function splitCases(count: number, parents: number, budget: Budget, seed: number): Split {
  if (count < 3) {
    throw new ConclaveError('too_few_cases', `The evaluation has ${plural(count, 'distinct case')}.`, {
      hint: 'A third of the cases are held out, so it needs at least 3, and about 20 to show a gain.',
    });
  }
  const { cases = Infinity } = budget;
  const least = (parents + 1) * (FIRST_CASES + 1);
  if (cases < least) {
    throw new ConclaveError('budget_too_small', `A budget of ${plural(cases, 'case')} is too small.`, {
      hint: `Trying ${plural(parents, 'parent')} and one child takes at least ${least}.`,
    });
  }
  const room = Math.min(cases * HELD_OUT_SHARE, cases - least + parents + 1);
  const heldOut = Math.min(Math.round(count / 3), Math.floor(room / (parents + 1)));
  const order = new Random(seed, 'split').shuffled([...Array(count).keys()]);
  // Children are compared case by case, so a case that only one of them could afford would say little.
  const searched = Math.max(FEWEST_SEARCH_CASES, Math.ceil((budget.cases ?? USUAL_BUDGET) / RUNS_OF_A_CASE));
  return { heldOut: order.slice(0, heldOut), search: order.slice(heldOut, heldOut + searched) };
}

/**
 * Breeds children, chooses the best, and measures it against the parents on the held-out cases. Each step depends
 * only on the seed and the history, so a search goes on from its journal as it would have without the break.
 */
export class Search {
  readonly #history: History;
  readonly #settings: SearchSettings;
  readonly #evaluator: Evaluator;
  readonly #record: (event: SearchEvent) => void;

  /** `record` must store the event and add it to the history. */
  constructor(
    history: History,
    settings: SearchSettings,
    evaluator: Evaluator,
    record: (event: SearchEvent) => void,
  ) {
    this.#history = history;
    this.#settings = settings;
    this.#evaluator = evaluator;
    this.#record = record;
  }

  /** Runs to the end, or until `isPaused` says so between two steps. */
  async run(isPaused: () => boolean = () => false): Promise<void> {
    while (!this.#history.isFinished && !isPaused())
      await (this.#history.choice ? this.#measure() : this.#step());
  }

  async #step(): Promise<void> {
    const { members, children, last, isCapped, rejections } = this.#history;
    const { search } = this.#settings.split;
    const estimate = fitEstimates(members, search);
    const room = this.#room();
    if (room.cases < 1 || isCapped) return this.#choose(estimate, 'budget');

    const unproven = members.find(({ scores }) => scores.size === 0);
    if (unproven) return this.#try(unproven, Math.min(FIRST_CASES, room.cases));
    requireAnswers(members, search);

    const upperBound = (choices: Choices) => {
      const { score, deviation } = estimate(choices);
      return score + OPTIMISM * deviation;
    };
    const score = ({ choices }: Member) => estimate(choices).score;
    const bar = Math.max(...members.filter(({ isDropped }) => !isDropped).map(score));
    const latest = last?.type === 'began' ? this.#history.member(last.member) : undefined;
    // A child is dropped when its predicted score is more than one standard deviation below the best.
    if (latest && !latest.isParent && score(latest) + estimate(latest.choices).deviation < bar)
      return this.#record({ type: 'dropped', member: latest.id });

    const isFull = children.length >= MOST_CHILDREN || rejections.length >= MOST_REJECTIONS;
    const open = members.filter(({ isDropped, scores }) => !isDropped && scores.size < search.length);
    const contender = highest(open, ({ choices }) => upperBound(choices));
    const isFinal = room.share < FINAL_SHARE || room.cases < FIRST_CASES;
    if (!isFull && (!isFinal || !contender || children.length === 0)) {
      const kept = keptMembers(members, search, score);
      if (await this.#propose(kept, room.cases)) return;
      const candidate = this.#candidate(kept, upperBound);
      if (
        candidate &&
        (children.length === 0 ||
          !contender ||
          upperBound(candidate.choices) >= upperBound(contender.choices))
      )
        return this.#breed(candidate);
    }
    if (!contender) return this.#choose(estimate, isFull ? 'limit' : 'exhausted');
    return this.#try(
      contender,
      Math.min(room.cases, Math.max(FIRST_CASES, Math.floor(contender.scores.size / 2))),
    );
  }

  /** The case runs that the search can still afford, and what share of its budget they are. */
  #room(): { cases: number; share: number } {
    const { spent, parents, largestReserve } = this.#history;
    const { budget, split } = this.#settings;
    const measuring = split.heldOut.length * (parents.length + 1);
    const cases = (budget.cases ?? Infinity) - measuring;
    const room = { cases: cases - spent.cases, share: 1 - spent.cases / cases };
    if (budget.dollars === undefined) return room;
    const price = this.#casePrice();
    const dollars =
      budget.dollars - largestReserve - Math.min(measuring * price, budget.dollars * HELD_OUT_SHARE);
    return {
      cases: Math.min(room.cases, Math.floor((dollars - spent.dollars) / price)),
      share: Math.min(room.share, 1 - spent.dollars / dollars),
    };
  }

  /** What to allow for one more case, going by the most expensive member. */
  #casePrice(): number {
    const costs = this.#history.members.map((member) => costOn(member, this.#settings.split.search) ?? 0);
    return COST_MARGIN * Math.max(0, ...costs);
  }

  /** Runs a member on the cases that have been run least, so that all of them come to bear on the choice. */
  #try(member: Member, count: number): Promise<void> {
    const { members } = this.#history;
    const cases = this.#settings.split.search
      .filter((each) => !member.scores.has(each))
      .map((each) => ({ each, runs: members.filter(({ scores }) => scores.has(each)).length }))
      .sort((a, b) => a.runs - b.runs)
      .map(({ each }) => each);
    return this.#runCases(member, cases.slice(0, count));
  }

  async #runCases(member: Member, cases: number[]): Promise<void> {
    this.#record({ type: 'began', member: member.id, cases });
    await this.#evaluator.run(
      member,
      cases,
      (index, score) => this.#record({ type: 'ran', member: member.id, case: index, ...score }),
      (index) => {
        const hasRoom = (this.#history.choice ? this.#casesLeft() : this.#room().cases) >= 1;
        if (hasRoom) this.#record({ type: 'repeated', member: member.id, case: index });
        return hasRoom;
      },
    );
    this.#voidOutage(member, cases);
  }

  /**
   * Takes back the scores that an outage caused, unless it has done so for all of them before. It then stops, if every
   * case was lost or the cases are held out, since those are measured only once.
   */
  #voidOutage(member: Member, cases: number[]): void {
    const { choice, outages } = this.#history;
    const errorOf = (each: number) => member.scores.get(each)?.error;
    // The outage of a tool, or of a call that goes around the gateway, is reported by nobody.
    const failsAnew =
      choice && cases.length > 1 && cases.every(errorOf) && !this.#settings.split.search.some(errorOf);
    const causeOf = (each: number) => member.scores.get(each)?.outage ?? (failsAnew && errorOf(each));
    const lost = cases.filter(causeOf);
    const earlier = outages.flatMap((outage) => (outage.member === member.id ? outage.cases : []));
    if (lost.every((each) => earlier.includes(each))) return;
    const message = `${member.name} could not be scored on ${plural(lost.length, 'case')}. ${causeOf(lost[0] as number)}`;
    this.#record({ type: 'voided', member: member.id, cases: lost });
    if (choice || lost.length === cases.length)
      throw new ConclaveError('outage', message.replace(/\.?$/, '.'), {
        hint: 'A provider may be down or at a limit. These scores are not kept, so resume once it answers again.',
      });
  }

  #casesLeft(): number {
    return (this.#settings.budget.cases ?? Infinity) - this.#history.spent.cases;
  }

  #candidate(kept: Member[], upperBound: (choices: Choices) => number): Candidate | undefined {
    const history = this.#history;
    const random = new Random(this.#settings.seed, history.members.length, history.rejections.length);
    const near = candidatesOf(history, [...new Set([...kept, ...history.parents])], random);
    const candidates = near.length > 0 ? near : candidatesOf(history, history.members, random);
    const best = highest(candidates, ({ choices }) => upperBound(choices));
    return best && improved(history, best, upperBound);
  }

  async #breed({ choices, from }: Candidate): Promise<void> {
    const reason = await this.#evaluator.check(choices);
    if (!reason) return this.#record({ type: 'bred', choices, from });
    const hasFault = async (other: Choices) => (await this.#evaluator.check(other)) === reason;
    this.#record({
      type: 'rejected',
      choices,
      reason,
      blamed: await blame(this.#history.space, choices, hasFault),
    });
  }

  /** Asks for a proposal when one is due, or breeds the child of the last. It resolves to false if it did neither. */
  async #propose(kept: Member[], room: number): Promise<boolean> {
    const { space, children, proposals, last } = this.#history;
    if (last?.type === 'proposed') {
      const option = (space.variables[last.variable]?.options.length ?? 0) - 1;
      const choices = this.#history.member(last.member).choices.with(last.variable, option);
      await this.#breed({ choices: normalized(space, choices), from: [last.member] });
      return true;
    }
    if (!this.#evaluator.propose || room <= FIRST_CASES) return false;
    const random = new Random(this.#settings.seed, 'proposal', proposals);
    const isDue =
      children.length >= proposals * CHILDREN_FOR_A_PROPOSAL ||
      (last?.type !== 'asked' &&
        proposals < MOST_CHILDREN &&
        candidatesOf(this.#history, kept, random).length === 0);
    const accounts = (member: Member) =>
      scoresOn(member, this.#settings.split.search).flatMap(({ account }) => account ?? []);
    const texts = ({ choices }: Member) =>
      space.variables.flatMap(({ kind, varies, genes }, at) =>
        (kind === 'prompt' || kind === 'description') &&
        varies &&
        genes?.[choices[BASE] ?? 0] &&
        choices[at] !== UNUSED
          ? at
          : [],
      );
    const member = kept.find((each) => accounts(each).length > 0 && texts(each).length > 0);
    if (!isDue || !member) return false;

    const variable = texts(member)[proposals % texts(member).length] as number;
    this.#record({ type: 'asked', member: member.id, variable });
    const failures = random.shuffled(accounts(member)).slice(0, FAILURES_FOR_A_PROPOSAL);
    const text = await this.#evaluator.propose(member, variable, failures);
    const known = [
      textOf(space, member.choices, variable),
      ...(space.variables[variable]?.options ?? []).map((each) => each.text),
    ];
    if (text && !known.includes(text)) this.#record({ type: 'proposed', member: member.id, variable, text });
    return true;
  }

  /** Of children that score alike, the cheapest wins. */
  #choose(estimate: (choices: Choices) => Estimate, reason: StopReason): void {
    const { children, parents, spent, largestReserve } = this.#history;
    const { budget, split } = this.#settings;
    const cost = (member: Member) => costOn(member, split.search) ?? Number.MAX_VALUE;
    const tried = children.filter(({ scores }) => scores.size > 0).sort((a, b) => cost(a) - cost(b));
    const winner = highest(tried, ({ choices }) => estimate(choices).score);
    const dollars = (budget.dollars ?? Infinity) - spent.dollars - largestReserve;
    const affordable = Math.floor(dollars / this.#casePrice() / (parents.length + 1));
    const cases = winner ? split.heldOut.slice(0, Math.max(0, affordable)) : [];
    this.#record({ type: 'chose', winner: winner?.id ?? null, cases, reason });
  }

  /**
   * Gives one member a few held-out cases. The members take turns, so that a slow provider meets them all alike, and
   * a stop loses little. Lost runs have used up their share, so only the cases that all can still have are measured.
   */
  async #measure(): Promise<void> {
    const { choice, parents, members, isCapped } = this.#history;
    const planned = choice?.cases ?? [];
    const measured = [...parents, ...members.filter(({ id }) => id === choice?.winner)];
    const lacking = (each: number) => measured.filter(({ scores }) => !scores.has(each));
    let room = this.#casesLeft();
    const open = planned.filter((each) => {
      room -= lacking(each).length;
      return room >= 0 && lacking(each).length > 0;
    });
    const [first] = open;
    if (first === undefined || isCapped) return this.#record({ type: 'finished' });

    const roundOf = (each: number) => Math.floor(planned.indexOf(each) / ROUND_CASES);
    const member = lacking(first)[0] as Member;
    const cases = open.filter((each) => roundOf(each) === roundOf(first) && !member.scores.has(each));
    await this.#runCases(member, cases);
  }
}

/** Agents that cannot run at all, as for want of a key, would use up the budget to show nothing. */
function requireAnswers(members: Member[], cases: number[]): void {
  const scores = members.flatMap((member) => scoresOn(member, cases));
  if (scores.some(({ error }) => error === undefined)) return;
  throw new ConclaveError('parents_failed', `No parent answered a case. ${scores[0]?.error}`, {
    hint: 'Get the evaluation to run on a parent, and then evolve again.',
  });
}
