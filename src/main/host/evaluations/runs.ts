import pLimit from 'p-limit';
import { copyToLoom } from '../../../evaluation/scoring/copy-to-loom.ts';
import { estimateRun } from '../../../evaluation/scoring/estimate.ts';
import { rescoreRun } from '../../../evaluation/scoring/rescore.ts';
import { openRunStore, resumeRun, type StartedRun, startRun } from '../../../evaluation/scoring/run.ts';
import { type Variant, variantOf } from '../../../evaluation/scoring/variant.ts';
import { isNamed } from '../../../model/asking/wire.ts';
import type { MergePlan } from '../../../model/dna/plan.ts';
import type { Evaluation } from '../../../model/evaluation/definition.ts';
import type { EvaluationRun, HandMark, RunOverrides } from '../../../model/evaluation/runs.ts';
import type { LiveRun, ResultKey } from '../../../model/evaluation/views.ts';
import type { RunStore } from '../../../store/evaluations/run-store.ts';
import { maskStrings } from '../../../store/loom/protect.ts';
import type { EvaluationsContext } from './context.ts';
import type { EvaluationFiles } from './files.ts';
import { detailsOf } from './results.ts';
import { RunFeed } from './run-feed.ts';

interface RunRequest {
  name: string;
  subject?: { agent: string } | { plan: MergePlan };
  overrides: RunOverrides;
  first?: number;
}

type JobOptions = Omit<Parameters<typeof resumeRun>[0], 'id'>;

const draftName = ({ name }: MergePlan) => `${name} (draft)`;

/** The runs of evaluations. One that this host starts goes on until it ends, is cancelled, or the host closes. */
export class Runs {
  readonly feed: RunFeed;
  readonly #context: EvaluationsContext;
  readonly #files: EvaluationFiles;
  readonly #store: RunStore;
  readonly #closing = new AbortController();
  /** Two copies at once would both find an entry missing, and the loom refuses the second. */
  readonly #oneAtATime = pLimit(1);
  readonly #work = new Set<Promise<unknown>>();
  /** What each of this host's own runs last said that it was doing. */
  readonly #jobs = new Map<number, { doing?: string }>();

  constructor(context: EvaluationsContext, files: EvaluationFiles) {
    this.#context = context;
    this.#files = files;
    this.#store = openRunStore(context.workspace);
    this.feed = new RunFeed(this.#store);
  }

  watch(name: string, signal?: AbortSignal): AsyncGenerator<LiveRun[]> {
    return this.feed.follow((feed) => this.#live(feed.list(name)), signal);
  }

  watchRunning(signal?: AbortSignal): AsyncGenerator<LiveRun[]> {
    return this.feed.follow(
      (feed) => this.#live(feed.list().filter(({ status }) => status === 'running')),
      signal,
    );
  }

  watchResult(key: ResultKey, signal?: AbortSignal) {
    const read = (feed: RunFeed) => detailsOf(feed.results(key.run), key, this.#record(key));
    return this.feed.follow((feed) => maskStrings(read(feed), this.#context.secrets), signal);
  }

  async estimate({ name, subject, overrides, first }: RunRequest) {
    const evaluation = this.#files.read(name);
    const cases = evaluation.cases.slice(0, first);
    const names =
      subject && 'plan' in subject
        ? [...(await this.#context.bench()).parentNames(subject.plan), draftName(subject.plan)]
        : [subject?.agent ?? evaluation.settings.agent];
    return names.map((variant) => ({
      variant,
      ...estimateRun(this.#store, evaluation, variant, overrides, cases),
    }));
  }

  /** If one of a draft's runs cannot begin, those that have begun are cancelled. */
  async start({ name, subject, overrides, first }: RunRequest, trust: boolean): Promise<number[]> {
    const evaluation = this.#files.read(name);
    const cases = evaluation.cases.slice(0, first);
    const variants =
      subject && 'plan' in subject
        ? await this.#draftVariants(evaluation, subject.plan, trust)
        : [variantOf(this.#context, evaluation, subject?.agent)];
    const ids: number[] = [];
    try {
      for (const variant of variants)
        ids.push(
          await this.#begin((options) => startRun({ ...options, evaluation, variant, overrides, cases })),
        );
    } catch (error) {
      for (const id of ids) this.cancel(id);
      throw error;
    }
    return ids;
  }

  async resume(id: number, cap: number | undefined): Promise<void> {
    await this.#begin((options) => resumeRun({ ...options, id, cap }));
  }

  cancel(id: number): void {
    this.#store.cancel(id);
  }

  async scoreAgain(id: number, askJudge: boolean): Promise<void> {
    await this.#track(rescoreRun({ ...this.#options(), id, askJudge }));
    this.feed.changed();
  }

  remove(id: number): void {
    this.#store.remove(id);
    this.feed.changed();
  }

  mark({ run, caseId, repeat }: ResultKey, mark: HandMark | null): void {
    this.#store.mark(run, caseId, repeat, maskStrings(mark, this.#context.secrets));
    this.feed.changed();
  }

  async addToLoom(key: ResultKey): Promise<void> {
    const { store, deployment } = this.#context;
    const { journal } = await deployment.loom.open();
    await this.#oneAtATime(() => copyToLoom(this.#record(key), store, journal));
  }

  /** The runs under way end as cancelled, and can be resumed. */
  async close(): Promise<void> {
    this.#closing.abort();
    this.feed.close();
    while (this.#work.size > 0) await Promise.allSettled(this.#work);
    this.#store.close();
  }

  #record({ run, caseId, repeat }: ResultKey) {
    return this.#store.record(run, caseId, repeat);
  }

  #live(runs: EvaluationRun[]): LiveRun[] {
    return runs.map((run) => ({ ...run, ...this.#jobs.get(run.id) }));
  }

  /** The parents and then the draft. In a group, they take the place of the member that the draft was made from. */
  async #draftVariants(evaluation: Evaluation, plan: MergePlan, trust: boolean): Promise<Variant[]> {
    const { parents, result } = (await this.#context.bench()).trialSides({ plan, trust });
    const agents = this.#context.agents.list();
    const { members, asked } = variantOf(this.#context, evaluation, result);
    const isParent = (member: string) => parents.some(({ name }) => isNamed(name, member));
    const inPlaceOf = isParent(asked) ? asked : members.find(({ name }) => isParent(name))?.name;
    const subjects = [
      // A parent that is in the workspace runs from there, so that its run is one of its own and can be resumed.
      ...parents.map(
        (parent) =>
          agents.find(({ name, untrusted }) => name === parent.name && !untrusted)?.folder ?? parent,
      ),
      { ...result, name: draftName(plan) },
    ];
    return subjects.map((each) => variantOf(this.#context, evaluation, each, { inPlaceOf }));
  }

  #options(): JobOptions {
    const { deployment } = this.#context;
    const inherited = () => deployment.inherited();
    return { store: this.#store, config: deployment.config, inherited, signal: this.#closing.signal };
  }

  async #begin(start: (options: JobOptions) => Promise<StartedRun>): Promise<number> {
    const job: { doing?: string } = {};
    const onProgress = (doing: string) => Object.assign(job, { doing });
    const { id, ended } = await this.#track(start({ ...this.#options(), onProgress }));
    this.#jobs.set(id, job);
    this.#track(ended)
      .catch(console.error)
      .finally(() => this.#jobs.delete(id));
    return id;
  }

  #track<T>(work: Promise<T>): Promise<T> {
    this.#work.add(work);
    return work.finally(() => this.#work.delete(work));
  }
}
