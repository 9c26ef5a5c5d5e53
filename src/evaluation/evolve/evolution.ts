import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { mapStrings } from '../../base/map-strings.ts';
import { Listeners } from '../../base/node/feed.ts';
import { readDocument } from '../../dna/read/document.ts';
import type { MergePlan } from '../../model/dna/plan.ts';
import type { Case } from '../../model/evaluation/definition.ts';
import type { SearchEvent } from '../../model/evolve/events.ts';
import type { EvolutionReport, EvolutionSummary, ListedEvolution } from '../../model/evolve/evolution.ts';
import { planOf } from '../../model/evolve/space.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { readEvaluation } from '../scoring/files/read.ts';
import { changed, conditionsOf, digestOf, requireSame } from './conditions.ts';
import { DollarGuard } from './dollar-guard.ts';
import { AgentEvaluator, type AgentEvaluatorOptions } from './evaluator.ts';
import { Family } from './family.ts';
import { History } from './history.ts';
import { Journal, type Start } from './journal.ts';
import { geneEffects, memberViews, outcomeOf } from './report.ts';
import { Search } from './search.ts';

export interface RunOptions extends Pick<AgentEvaluatorOptions, 'inherited' | 'onProgress' | 'signal'> {
  /** Stops it once the cases that have begun have ended. `signal` stops it at once, and their runs are lost. */
  isPaused?(): boolean;
}

/** Newest first. One that cannot be read does not hide the others. */
export function listEvolutions(workspace: Workspace, open: (id: number) => Evolution): ListedEvolution[] {
  return Journal.ids(workspace).map((id) => {
    try {
      return open(id).summary();
    } catch (error) {
      return { id, status: 'unreadable', error: errorInfo(error) };
    }
  });
}

/** Charges that were taken back may leave a trace in the last binary digits. */
const rounded = (dollars: number) => Math.abs(Number(dollars.toFixed(9)));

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
      spent: { cases: spent.cases, dollars: rounded(spent.dollars), reserved: rounded(spent.reserved) },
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
      const family = this.family();
      const { evaluation, cases } = this.#readCases();
      const { conditions, file } = this.#start.evaluation;
      const requireUnchanged = () =>
        requireSame(conditions, conditionsOf(this.#config, evaluation, family), file);
      requireUnchanged();
      await using evaluator = new AgentEvaluator({
        ...options,
        evaluation,
        cases,
        config: this.#config,
        family,
        guard: new DollarGuard(history, request.budget.dollars, record),
        history,
        record,
        request,
      });
      const search = new Search(history, { ...request, split }, evaluator, (event) => {
        // Each member reads the scorers' files and the group anew, so an edit in mid-run would reach it.
        if (event.type === 'began') requireUnchanged();
        record(event);
      });
      await search.run(isPaused);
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
    throw changed('Its cases or scorers have changed', file);
  }

  #catchUp(): void {
    for (const event of this.#journal.readNew()) this.#history.add(event);
  }
}
