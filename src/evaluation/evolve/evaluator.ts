import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { Allowance } from '../../deployment/budget/allowance.ts';
import { Meter } from '../../deployment/budget/meter.ts';
import type { Case, Evaluation } from '../../model/evaluation/definition.ts';
import { type CaseResult, reasonOf } from '../../model/evaluation/runs.ts';
import type { Score, SearchEvent } from '../../model/evolve/events.ts';
import type { EvolutionRequest } from '../../model/evolve/evolution.ts';
import { baseOf, type Choices, planOf, textOf, type Variable } from '../../model/evolve/space.ts';
import { askModel } from '../scoring/model-call.ts';
import { CaseRunner, type RunnerOptions } from '../scoring/runner.ts';
import { variantOf } from '../scoring/variant.ts';
import { BUDGET_REACHED, type DollarGuard } from './dollar-guard.ts';
import type { Family } from './family.ts';
import type { History, Member } from './history.ts';
import { accountOf, proposalIn, questionFor } from './proposer.ts';
import type { Evaluator } from './search.ts';

export interface AgentEvaluatorOptions extends Pick<RunnerOptions, 'config' | 'inherited' | 'onProgress'> {
  family: Family;
  history: History;
  request: EvolutionRequest;
  evaluation: Evaluation;
  /** The cases by their numbers in the search. */
  cases: Case[];
  guard: DollarGuard;
  record(event: SearchEvent): void;
  signal?: AbortSignal;
}

const MOST_NOTES = 5;

/**
 * Scores parents and children with the evaluation's runner. In the search, the one that ran last stays up, since it may
 * run again. In the held-out measurement they take turns, so they all do.
 */
export class AgentEvaluator implements Evaluator, AsyncDisposable {
  readonly propose: Evaluator['propose'];
  readonly #options: AgentEvaluatorOptions;
  /** The hash of each member's agent, by its id. */
  readonly #hashes: string[] = [];
  readonly #open = new Map<Member, CaseRunner>();

  constructor(options: AgentEvaluatorOptions) {
    this.#options = options;
    this.propose = options.request.proposer && ((...given) => this.#propose(...given));
  }

  async check(choices: Choices): Promise<string | undefined> {
    const { family, history, signal } = this.#options;
    // The checks keep the thread busy, and the host has other calls to answer.
    await yieldToOthers();
    signal?.throwIfAborted();
    const { space, members } = history;
    const plan = planOf(space, choices);
    const inherited = family.faults(baseOf(space, choices).plan).map(({ id }) => id);
    const fault = family.faults(plan).find(({ id }) => !inherited.includes(id));
    if (fault) return `${fault.title}. ${fault.consequence}`;
    for (const { id, choices: theirs } of members) this.#hashes[id] ??= family.hash(planOf(space, theirs));
    const twin = members[this.#hashes.indexOf(family.hash(plan))];
    return twin && `It is the same agent as ${twin.name}.`;
  }

  async run(
    member: Member,
    numbers: number[],
    onScore: (index: number, score: Score) => void,
    mayRepeat: (index: number) => boolean,
  ): Promise<void> {
    const { cases, request, signal, config, history, record, evaluation } = this.#options;
    const runner = await this.#runnerFor(member);
    const numberOf = new Map(numbers.map((index) => [cases[index]?.id, index]));
    const tasks = numbers.map((index) => ({ case: cases[index] as Case, repeat: 1 }));
    const { status, error, results } = await runner.run(tasks, {
      signal,
      mayRepeat: (task) => mayRepeat(numberOf.get(task.case.id) as number),
      onResult(result, thread) {
        const index = numberOf.get(result.caseId) as number;
        const isTold = request.proposer && !history.choice && result.outcome !== 'passed';
        onScore(index, {
          score: result.score,
          cost: costOf(result),
          error: result.outcome === 'error' ? reasonOf(result) : undefined,
          outage: outageOf(result),
          account: isTold ? config.secrets.mask(accountOf(cases[index] as Case, result, thread)) : undefined,
        });
      },
    });
    signal?.throwIfAborted();
    for (const text of new Set([...runner.notes, ...results.flatMap(({ gaps = [] }) => gaps)]))
      if (!history.notes.includes(text) && history.notes.length < MOST_NOTES) record({ type: 'noted', text });
    if (!error || error.code === BUDGET_REACHED) return;
    // A child that does not start is a bad child. Nothing can be learned with a parent that does not, or past a daily cap.
    if (status === 'capped') throw ConclaveError.from(error);
    // Each runs under the name of the evaluation's agent.
    const { agent } = evaluation.settings;
    const message = error.message.startsWith(`${agent} `)
      ? member.name + error.message.slice(agent.length)
      : `${member.name} could not run. ${error.message}`;
    if (member.isParent) throw ConclaveError.from({ ...error, message });
    for (const index of numbers.filter((each) => !member.scores.has(each)))
      onScore(index, { score: 0, cost: 0, error: message });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const runners = [...this.#open.values()];
    this.#open.clear();
    await Promise.all(runners.map((runner) => runner[Symbol.asyncDispose]()));
  }

  async #runnerFor(member: Member): Promise<CaseRunner> {
    const { config, family, history, inherited, onProgress, guard } = this.#options;
    const open = this.#open.get(member);
    if (open) return open;
    const isMeasured = ({ id, isParent }: Member) =>
      history.choice && (isParent || id === history.choice.winner);
    if (![...this.#open.keys()].every(isMeasured)) await this[Symbol.asyncDispose]();
    const contestant = member.isParent
      ? family.parentContestant(member.id)
      : family.childContestant(member.name, planOf(history.space, member.choices));
    // The search has a budget of its own, in place of the cap on one run.
    const { file, settings } = this.#options.evaluation;
    const evaluation = { file, settings: { ...settings, cap: undefined } };
    const variant = variantOf(config, evaluation, contestant, { inPlaceOf: family.parents[0]?.name });
    const runner = await CaseRunner.open({ config, evaluation, variant, inherited, onProgress, guard });
    this.#open.set(member, runner);
    return runner;
  }

  async #propose(member: Member, variable: number, failures: string[]): Promise<string | undefined> {
    const { config, history, request, guard, signal } = this.#options;
    const { space } = history;
    const question = questionFor(
      space.variables[variable] as Variable,
      textOf(space, member.choices, variable),
      failures,
    );
    const meter = new Meter(config, new Allowance(guard));
    try {
      const { text } = await askModel({ config, meter, choice: request.proposer ?? {}, ...question, signal });
      return proposalIn(config.secrets.mask(text));
    } catch (error) {
      if (errorInfo(error).code === BUDGET_REACHED) return undefined;
      throw error;
    } finally {
      await meter.close();
    }
  }
}

/** The judge's cost is no part of what the agent costs to use. */
const costOf = ({ totals, gaps }: CaseResult): number | null =>
  totals.unpriced > 0 || gaps?.length ? null : totals.cost;

/** An agent that passed in spite of an outage has earned its score. */
const outageOf = ({ outcome, outage, grades }: CaseResult): string | undefined =>
  outcome === 'passed' ? undefined : (outage ?? grades.find(({ isOutage }) => isOutage)?.reason);
