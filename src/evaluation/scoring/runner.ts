import { addAbortListener, setMaxListeners } from 'node:events';
import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { Listeners, until } from '../../base/node/feed.ts';
import { Allowance } from '../../deployment/budget/allowance.ts';
import { ScratchDeployment, type ScratchOptions } from '../../deployment/scratch/scratch-deployment.ts';
import { agentOfInstance } from '../../model/agents/agent.ts';
import type { CallGuard } from '../../model/budget/calls.ts';
import type { Evaluation, EvaluationSettings } from '../../model/evaluation/definition.ts';
import type { CaseRecord, CaseResult, RunOverrides, RunStatus } from '../../model/evaluation/runs.ts';
import { defaultPatience } from '../../model/evaluation/settlement.ts';
import type { Entry } from '../../model/loom/entries.ts';
import { addTotals, noTotals, SCRIPTED, type Totals } from '../../model/loom/threads.ts';
import { CaseDeployment, type CaseDeploymentOptions, type Task } from './case-deployment.ts';
import { DeploymentPool } from './deployment-pool.ts';
import { spentOn } from './observer.ts';
import { Grader } from './scorers/grader.ts';
import { dnaHash, type Variant } from './variant.ts';

export type { Task };

export interface RunnerOptions extends Pick<ScratchOptions, 'config' | 'inherited'> {
  evaluation: Pick<Evaluation, 'file' | 'settings'>;
  variant: Variant;
  overrides?: RunOverrides;
  /** The dollars that earlier parts of the same run have spent, which count against its cap. */
  spentBefore?: number;
  /** The results of those parts, which say what a case may cost. */
  resultsBefore?: CaseResult[];
  /** Has a say in each model call, the judge's too. One that it refuses ends the batch as `capped`. */
  guard?: CallGuard;
  /** Hears what is being done, in a few words. */
  onProgress?(doing: string): void;
  /** Gets the turns of every case, in an order in which a loom takes them, ahead of that case's result. */
  onEntries?(entries: Entry[]): void;
}

export interface BatchOptions {
  signal?: AbortSignal;
  /** The most dollars that the runner may have spent in all. It defaults to the evaluation's cap. */
  cap?: number;
  onResult?(result: CaseResult, record: CaseRecord): void;
  /** Asked before a case is run again after a crash or a hang. If it refuses, the first attempt stands. */
  mayRepeat?(task: Task): boolean;
}

/** A task that was cut off, by a cap or a cancel, has no result. */
export interface Batch {
  status: Exclude<RunStatus, 'running' | 'interrupted'>;
  error?: ErrorInfo;
  results: CaseResult[];
}

export const DEFAULT_CONCURRENCY = 4;
export const SCRIPTED_NOTE = 'A scripted model answered, so the score says nothing of a real one.';
/** This many answers may wait for their turns to be stored, which the gateway does in batches. */
const MOST_UNGRADED = 64;

export const withOverrides = (
  settings: EvaluationSettings,
  overrides: RunOverrides = {},
): EvaluationSettings => ({
  ...settings,
  ...Object.fromEntries(Object.entries(overrides).filter(([, value]) => value !== undefined)),
});

/** Gives cases to one variant and grades its answers. It stores nothing, and keeps the agents up between batches. */
export class CaseRunner implements AsyncDisposable {
  /** The hash of the variant's DNA, as it was copied when the runner opened. */
  readonly hash: string;
  readonly settings: EvaluationSettings;
  /** Sentences on the ways in which its cases did not run as they would in the app. */
  readonly notes = new Set<string>();

  readonly #staging: ScratchDeployment;
  readonly #grader: Grader;
  readonly #allowance: Allowance;
  readonly #pool: DeploymentPool;
  readonly #changes = new Listeners();
  readonly #capped = new Listeners<[ErrorInfo]>();
  /** Set when the user has switched off the recording of one of the agents. */
  readonly #keepsNoThreads: boolean;
  #spentByAgents: Totals = noTotals;
  /** The most that one result has cost, once there is one. */
  #highestCost: number | undefined;

  /** Copies the agents as they are now, and readies the scorers. The agents start with the first case. */
  static async open(options: RunnerOptions): Promise<CaseRunner> {
    const { config, inherited, evaluation } = options;
    const allowance = new Allowance(options.guard);
    allowance.spent = options.spentBefore ?? 0;
    const shared = { config, allowance, ...(inherited && { inherited }) };
    const staging = await ScratchDeployment.start(shared);
    let grader: Grader | undefined;
    try {
      const { meter } = staging.deployment;
      const { file, settings } = evaluation;
      grader = await Grader.open({
        config,
        file,
        meter,
        scorers: settings.scorers,
        inherited: await staging.deployment.inherited(),
      });
      const members = await Promise.all(
        options.variant.members.map(async ({ name, prepare }) => ({
          agent: agentOfInstance(name),
          ...(await prepare(staging)),
          name,
          trusted: true,
        })),
      );
      return new CaseRunner(options, shared, staging, grader, members);
    } catch (error) {
      await Promise.all([grader?.[Symbol.asyncDispose](), staging.close()]);
      throw error;
    }
  }

  private constructor(
    { config, evaluation, variant, overrides, resultsBefore = [], onProgress, onEntries }: RunnerOptions,
    shared: ScratchOptions & { allowance: Allowance },
    staging: ScratchDeployment,
    grader: Grader,
    members: CaseDeploymentOptions['members'],
  ) {
    this.settings = withOverrides(evaluation.settings, overrides);
    this.#staging = staging;
    this.#grader = grader;
    this.#allowance = shared.allowance;
    for (const result of resultsBefore) this.#noteCost(result);

    this.hash = dnaHash(
      members.map(({ folder }) => folder),
      config.limits.get().dnaBytes,
    );
    const unrecorded = members.find(({ agent = '' }) => !config.providers.records(agent));
    this.#keepsNoThreads = unrecorded !== undefined;
    if (unrecorded)
      this.notes.add(`Recording is off for ${unrecorded.name}, so turns are counted and not kept.`);

    const { timeout, patience, delivery, fresh = false } = this.settings;
    const options: CaseDeploymentOptions = {
      ...shared,
      members,
      asked: variant.asked,
      together: variant.together,
      delivery,
      patience: {
        timeoutMs: timeout === undefined ? defaultPatience.timeoutMs : timeout * 1000,
        patienceMs: patience === undefined ? defaultPatience.patienceMs : patience * 1000,
      },
      onProgress,
      onEntries: (entries) => {
        this.#spentByAgents = spentOn(entries, this.#spentByAgents);
        if (entries.some((entry) => entry.kind === 'utterance' && entry.provider === SCRIPTED))
          this.notes.add(SCRIPTED_NOTE);
        if (!this.#keepsNoThreads) onEntries?.(entries);
      },
      onNote: (note) => this.notes.add(note),
      onTraced: () => this.#pool.learn('shared'),
      onUntraced: () => this.#pool.learn('separate'),
      onCapped: (error) => this.#capped.emit(error),
    };
    staging.deployment.meter.refused.add((_, error) => this.#capped.emit(error));
    this.#pool = new DeploymentPool((signal) => CaseDeployment.start(options, signal), fresh, this.#changes);
  }

  get scorersHash(): string {
    return this.#grader.hash;
  }

  /** All that it has spent: on the agents, the judge, and the cases that were cut off. */
  get spent(): Totals {
    return addTotals(this.#spentByAgents, this.#grader.spent);
  }

  /** Runs the tasks in order, several at once. Let one batch end before the next begins. It never rejects. */
  async run(
    tasks: Task[],
    { signal, cap = this.settings.cap, onResult, mayRepeat = () => true }: BatchOptions = {},
  ): Promise<Batch> {
    const { concurrency = DEFAULT_CONCURRENCY, scorers } = this.settings;
    // Answers that a slow scorer has yet to grade are lost with a cancel, so few may wait for one.
    const hasSlowScorer = scorers.some(({ type }) => type === 'rubric' || type === 'function');
    const mostOpen = concurrency + (hasSlowScorer ? concurrency : MOST_UNGRADED);
    const batch: Batch = { status: 'done', results: [] };
    const stopping = new AbortController();
    setMaxListeners(0, stopping.signal);
    const stop = (status: Batch['status'], error?: ErrorInfo) => {
      if (!stopping.signal.aborted) Object.assign(batch, { status, error });
      stopping.abort();
    };
    this.#allowance.cap = cap;
    const unsubscribe = this.#capped.add((error) => stop('capped', error));
    using _cancel = signal && addAbortListener(signal, () => stop('cancelled'));

    const open = new Set<Promise<void>>();
    let answering = 0;
    const refusal = () => this.#allowance.refusal((open.size + 1) * (this.#highestCost ?? 0));
    const hasRoom = () => {
      if (open.size === 0) return true;
      const isAffordable = cap === undefined || (this.#highestCost !== undefined && !refusal());
      return isAffordable && this.#pool.mayOverlap && answering < concurrency && open.size < mostOpen;
    };
    for (const task of tasks) {
      await until(this.#changes.add, hasRoom, stopping.signal);
      const refused = refusal();
      if (refused) stop('capped', refused);
      if (stopping.signal.aborted) break;
      answering++;
      const onAnswered = () => {
        answering--;
        this.#changes.emit();
      };
      const work: Promise<void> = this.#runTask(task, stopping.signal, onAnswered, () => mayRepeat(task))
        .then(({ result, record }) => {
          onResult?.(result, record);
          batch.results.push(result);
        })
        .catch((error) => stop('failed', errorInfo(error)))
        .finally(() => {
          open.delete(work);
          this.#changes.emit();
        });
      open.add(work);
    }
    await Promise.all(open);
    unsubscribe();
    if (batch.results.length === tasks.length) return { status: 'done', results: batch.results };
    // An agent may go on with the cases that were cut off, and spend on them.
    await this.#pool.close();
    return batch;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([this.#pool.close(), this.#grader[Symbol.asyncDispose]()]).finally(() =>
      this.#staging.close(),
    );
  }

  async #runTask(task: Task, signal: AbortSignal, onAnswered: () => void, mayRepeat: () => boolean) {
    let collected = await this.#pool.attempt(task, signal, onAnswered, mayRepeat);
    if (!collected) {
      this.notes.add(
        'An agent crashed or hung, so the cases that it had in hand were each run again, alone.',
      );
      collected = await this.#pool.attemptAlone(task, signal).finally(onAnswered);
    }
    const { attempt, record, unmasked } = collected;
    const result = await this.#grader.grade(task.case, attempt, signal, { unmasked });
    this.#noteCost(result);
    return { result, record: this.#keepsNoThreads ? withoutThreads(record) : record };
  }

  #noteCost({ grades, totals }: CaseResult): void {
    const cost = grades.reduce((sum, { judge }) => sum + (judge?.totals.cost ?? 0), totals.cost);
    this.#highestCost = Math.max(this.#highestCost ?? 0, cost);
  }
}

function withoutThreads(record: CaseRecord): CaseRecord {
  const strands = record.strands.map((each) => ({
    ...each,
    steps: each.steps.filter(({ type }) => type !== 'turn'),
  }));
  return { ...record, strands, entries: [] };
}
