import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { mapStrings } from '../../base/map-strings.ts';
import { Listeners } from '../../base/node/feed.ts';
import { readDocument } from '../../dna/read/document.ts';
import type { MergePlan } from '../../model/dna/plan.ts';
import type { Case } from '../../model/evaluation/definition.ts';
import type { SearchEvent } from '../../model/evolve/events.ts';
import type { EvolutionReport, EvolutionSummary } from '../../model/evolve/evolution.ts';
import { planOf } from '../../model/evolve/space.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';
import { readEvaluation } from '../scoring/files/read.ts';
import { DollarGuard } from './dollar-guard.ts';
import { AgentEvaluator, type AgentEvaluatorOptions } from './evaluator.ts';
import { Family } from './family.ts';
import { History } from './history.ts';
import type { Journal, Start } from './journal.ts';
import { digestOf } from './prepare.ts';
import { geneEffects, memberViews, outcomeOf } from './report.ts';
import { Search } from './search.ts';

export interface RunOptions extends Pick<AgentEvaluatorOptions, 'inherited' | 'onProgress' | 'signal'> {
  /** Stops it once the cases that have begun have ended. `signal` stops it at once, and their runs are lost. */
  isPaused?(): boolean;
}

/** A stored evolution, to look at or to run. It follows its journal, also while another process writes that. */
export class Evolution {
  readonly events = new Listeners<[SearchEvent]>();
  readonly #config: WorkspaceConfig;
  readonly #journal: Journal;
  readonly #start: Start;
  readonly #history: History;
  #isRunning = false;

  constructor(config: WorkspaceConfig, journal: Journal) {
    this.#config = config;
    this.#journal = journal;
    this.#start = journal.readStart();
    const { space, parents } = this.#start;
    this.#history = new History(
      space,
      parents.map(({ name }, at) => ({ name, choices: space.bases[at]?.choices ?? [] })),
    );
  }

  get id(): number {
    return this.#journal.id;
  }

  get isFinished(): boolean {
    return this.#history.isFinished;
  }

  /** The parents as they were when it started. */
  family(): Family {
    const limits = this.#config.limits.get();
    const parents = this.#start.parents.map(({ dna, ...about }) => {
      const { kind, name } = about;
      return { ...about, genome: readDocument(dna, { file: name, from: { kind, name }, limits }) };
    });
    return new Family(this.#config, parents);
  }

  /** A member as the editor's choices. The plan has one source for each parent, in their order. */
  planOf(id: number): MergePlan {
    this.#catchUp();
    const member = this.#history.members[id];
    if (member) return planOf(this.#history.space, member.choices);
    throw new ConclaveError('unknown_child', `Evolution ${this.id} has no such child.`);
  }

  summary(): EvolutionSummary {
    // The lock is read first, so that a run which ends meanwhile is not taken for a paused one.
    const isRunning = this.#isRunning || (!this.#history.isFinished && this.#journal.isClaimed);
    this.#catchUp();
    const { isFinished, error, spent, members } = this.#history;
    const { evaluation, parents, startedAt, request } = this.#start;
    return {
      id: this.id,
      evaluation: evaluation.name,
      parents: parents.map(({ name }) => name),
      startedAt,
      status: isFinished ? 'done' : isRunning ? 'running' : error ? 'failed' : 'paused',
      error: isRunning ? undefined : error,
      budget: request.budget,
      // Charges that were taken back may leave a trace in the last binary digits.
      spent: { cases: spent.cases, dollars: Math.abs(Number(spent.dollars.toFixed(9))) },
      hasUnknownCost: members.some(({ scores }) => scores.values().some(({ cost }) => cost === null)),
      outcome: isFinished ? outcomeOf(this.#history) : undefined,
    };
  }

  report(): EvolutionReport {
    const summary = this.summary();
    const { search, heldOut } = this.#start.split;
    return {
      ...summary,
      seed: this.#start.request.seed,
      cases: { search: search.length, heldOut: heldOut.length },
      members: memberViews(this.#history, search, summary.status === 'running'),
      effects: geneEffects(this.#history, search),
      notes: this.#history.notes,
      rejections: [...new Set(this.#history.rejections.map(({ reason }) => reason))],
    };
  }

  /** Goes on from the journal. It throws at once if it is running already, and a later failure is journaled too. */
  run(options: RunOptions): Promise<void> {
    const release = this.#journal.claim();
    this.#isRunning = true;
    return this.#search(options).finally(() => {
      this.#isRunning = false;
      release();
    });
  }

  async #search({ isPaused, ...options }: RunOptions): Promise<void> {
    this.#catchUp();
    const history = this.#history;
    if (history.isFinished) return;
    const { request, split } = this.#start;
    const record = (event: SearchEvent) => {
      this.#journal.append(event);
      history.add(event);
      this.events.emit(event);
    };
    try {
      await using evaluator = new AgentEvaluator({
        ...options,
        ...this.#readCases(),
        config: this.#config,
        family: this.family(),
        guard: new DollarGuard(history, request.budget.dollars, record),
        history,
        record,
        request,
      });
      await new Search(history, { ...request, split }, evaluator, record).run(isPaused);
    } catch (error) {
      if (options.signal?.aborted) return;
      record({ type: 'failed', error: mapStrings(errorInfo(error), this.#config.secrets.mask) });
      throw error;
    }
  }

  /** Cases may have been added since it started, but those that it uses must be as they were. */
  #readCases() {
    const { file, cases: ids, digest } = this.#start.evaluation;
    const evaluation = readEvaluation(this.#config.workspace, file);
    const byId = new Map(evaluation.cases.map((each) => [each.id, each]));
    const cases = ids.map((id) => byId.get(id));
    if (digestOf(evaluation, cases) === digest) return { evaluation, cases: cases as Case[] };
    throw new ConclaveError(
      'evaluation_changed',
      'Its cases or scorers have changed, so new scores would not compare with the old.',
      {
        where: { file },
        hint: 'Undo that change to resume, or start a new evolution.',
      },
    );
  }

  #catchUp(): void {
    for (const event of this.#journal.readNew()) this.#history.add(event);
  }
}
