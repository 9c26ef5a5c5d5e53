// Runs that are kept: starting one, resuming it, scoring it again, and saying beforehand what it will take.

import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { formatDuration, plural } from '../../base/format.ts';
import { MASK } from '../../base/mask.ts';
import { Allowance } from '../../deployment/budget/allowance.ts';
import { Meter } from '../../deployment/budget/meter.ts';
import { inheritedVariables } from '../../launch/environment.ts';
import {
  type Case,
  type Evaluation,
  type EvaluationSettings,
  inputsOf,
  spellAsScored,
} from '../../model/evaluation/definition.ts';
import type { CaseResult, EvaluationRun, RunEstimate, RunOverrides } from '../../model/evaluation/runs.ts';
import { formatDollars } from '../../model/loom/figures.ts';
import { addTotals, noTotals } from '../../model/loom/threads.ts';
import { type RunState, RunStore } from '../../store/evaluations/run-store.ts';
import { maskStrings } from '../../store/loom/protect.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';
import { lockPath, prepareWorkspace, runsDatabase, type Workspace } from '../../workspace/workspace.ts';
import { allOf } from '../harness.ts';
import { readEvaluation } from './files/read.ts';
import {
  CaseRunner,
  DEFAULT_CONCURRENCY,
  type RunnerOptions,
  SCRIPTED_NOTE,
  type Task,
  withOverrides,
} from './runner.ts';
import { Grader, modelOf, requireGradable } from './scorers/grader.ts';
import { type Variant, variantOf } from './variant.ts';

interface RunContext extends Pick<RunnerOptions, 'config' | 'inherited' | 'onProgress'> {
  store: RunStore;
  /** Aborting it cancels the run. */
  signal?: AbortSignal;
  /** Hears each result once it is stored. */
  onResult?(result: CaseResult): void;
}

export interface StartedRun {
  id: number;
  /** Resolves once its agents are gone. A run that fails says so in its status. */
  ended: Promise<EvaluationRun>;
}

const CANCEL_POLL_MS = 200;

export function openRunStore(workspace: Workspace): RunStore {
  prepareWorkspace(workspace);
  return new RunStore(runsDatabase(workspace), lockPath(workspace, 'runs'));
}

/** Every case once before any is repeated, so that a run which is cut short has still seen the most cases. */
const tasksOf = (cases: Case[], { repeat = 1 }: EvaluationSettings): Task[] =>
  Array.from({ length: repeat }, (_, at) => cases.map((each) => ({ case: each, repeat: at + 1 }))).flat();

function basisOf(cases: Case[], { scorers }: EvaluationSettings, scorersHash: string): string {
  const spelt = cases.map(spellAsScored(scorers)).sort();
  return createHash('sha256')
    .update(JSON.stringify([spelt, scorers, scorersHash]))
    .digest('hex')
    .slice(0, 12);
}

const masked = <T>({ secrets }: WorkspaceConfig, data: T): T => maskStrings(data, secrets);

function stateOf({ id, evaluation, finished, summary, ...state }: EvaluationRun): RunState {
  return state;
}

/** Throws, and keeps no run, when there is no case or a scorer cannot work. `cases` defaults to all. */
export async function startRun(
  options: RunContext & {
    evaluation: Evaluation;
    variant: Variant;
    overrides?: RunOverrides;
    cases?: Case[];
  },
): Promise<StartedRun> {
  const { store, config, evaluation, variant, cases = evaluation.cases } = options;
  if (cases.length === 0) {
    throw new ConclaveError('no_cases', `${evaluation.name} has no cases.`, {
      where: { file: evaluation.casesFile },
      hint: 'Add one there, in the app, or with `conclave eval add`.',
    });
  }
  requireGradable(evaluation.settings.scorers, cases, evaluation.file);
  return begin(options, options, (runner) => {
    const { settings, hash, scorersHash } = runner;
    const tasks = tasksOf(cases, settings);
    const state: RunState = masked(config, {
      variant: { name: variant.name, folder: variant.folder, hash, model: modelOf(config) },
      status: 'running',
      startedAt: Date.now(),
      settings,
      basis: basisOf(cases, settings, scorersHash),
      scorersHash,
      planned: tasks.length,
      spent: noTotals,
      notes: evaluation.notes,
    });
    return { ...store.create(evaluation, state, masked(config, cases)), state, tasks };
  });
}

/** Runs the cases that a run has no result of, as they were then. A draft's run needs that draft as its `variant`. */
export async function resumeRun(
  options: RunContext & { id: number; cap?: number; variant?: Variant },
): Promise<StartedRun> {
  const { store, config, id, cap } = options;
  const release = store.claim(id);
  try {
    const { run, cases: stored, results } = store.results(id);
    const { variant: was, spent } = run;
    if (run.status === 'done')
      throw new ConclaveError('run_done', `Run ${id} is done.`, { hint: 'Start another run.' });
    if (!options.variant && !was.folder)
      throw new ConclaveError('cannot_resume', `Run ${id} was of a draft, which is not kept.`, {
        hint: 'Evaluate the draft again.',
      });
    const { cases, settings } = unmasked(config, store.fileOf(id), stored, run.settings);
    const variant = options.variant ?? variantOf(config, { settings }, was.folder);
    const evaluation = { file: store.fileOf(id), settings };
    const opening = { ...options, evaluation, variant, overrides: { cap }, spentBefore: spent.cost };
    return await begin(options, opening, (runner) => {
      if (runner.hash !== was.hash)
        throw new ConclaveError('agent_changed', `${was.name} has changed since run ${id} began.`, {
          hint: 'One run scores one version of an agent. Start another run, or undo the change.',
        });
      const model = modelOf(config);
      const isScoredAlike = runner.scorersHash === (run.scorersHash ?? runner.scorersHash);
      if (results.length > 0 && (model !== was.model || !isScoredAlike)) {
        const what =
          model === was.model ? "A scorer's file" : `The default model, then ${was.model ?? 'none'},`;
        throw new ConclaveError('agent_changed', `${what} has changed since run ${id} began.`, {
          hint: 'One score would mix the two. Start another run, or undo the change.',
        });
      }
      const finished = new Set(results.map(({ caseId, repeat }) => `${repeat} ${caseId}`));
      const tasks = tasksOf(cases, settings).filter(
        (task) => !finished.has(`${task.repeat} ${task.case.id}`),
      );
      const state: RunState = {
        ...stateOf(run),
        variant: { ...was, model },
        scorersHash: runner.scorersHash,
        settings: masked(config, runner.settings),
        status: 'running',
        error: undefined,
        endedAt: undefined,
      };
      store.update(id, state);
      return { id, release, state, tasks };
    });
  } catch (error) {
    release();
    throw error;
  }
}

/** A run is stored with its secrets masked, so a case or a scorer that held one is taken from the file again. */
function unmasked(config: WorkspaceConfig, file: string, cases: Case[], settings: EvaluationSettings) {
  if (!JSON.stringify([cases, settings.scorers]).includes(MASK)) return { cases, settings };
  const now = readEvaluation(config.workspace, file);
  const restored = <T>(stored: T[], originals: T[]) => {
    const byMasked = new Map(originals.map((each) => [JSON.stringify(masked(config, each)), each]));
    return stored.map((each) => byMasked.get(JSON.stringify(each)) ?? each);
  };
  return {
    cases: restored(cases, now.cases),
    settings: { ...settings, scorers: restored(settings.scorers, now.settings.scorers) },
  };
}

/** A run whose lock is held, with what it still has to do. */
interface ClaimedRun {
  id: number;
  release(): void;
  state: RunState;
  tasks: Task[];
}

async function begin(
  context: RunContext,
  opening: RunnerOptions,
  claim: (runner: CaseRunner) => ClaimedRun,
): Promise<StartedRun> {
  let claimed: ClaimedRun;
  const runner = await CaseRunner.open({
    ...opening,
    onEntries: (entries) => context.store.addEntries(claimed.id, entries),
  });
  try {
    claimed = claim(runner);
  } catch (error) {
    await runner[Symbol.asyncDispose]();
    throw error;
  }
  return { id: claimed.id, ended: carryOut(context, runner, claimed).finally(claimed.release) };
}

async function carryOut(
  { store, signal, onResult }: RunContext,
  runner: CaseRunner,
  { id, state, tasks }: ClaimedRun,
) {
  const cancel = new AbortController();
  const poll = setInterval(() => store.isCancelling(id) && cancel.abort(), CANCEL_POLL_MS);
  const now = (): RunState => ({
    ...state,
    spent: addTotals(state.spent, runner.spent),
    notes: [...new Set([...state.notes, ...runner.notes])],
  });
  const { status, error } = await runner.run(tasks, {
    signal: AbortSignal.any([cancel.signal, signal ?? []].flat()),
    onResult(result, record) {
      store.addResult(id, result, record, now());
      onResult?.(result);
    },
  });
  clearInterval(poll);
  await runner[Symbol.asyncDispose]().catch((cause) =>
    runner.notes.add(`Its scratch folder could not be removed. ${errorInfo(cause).message}`),
  );
  store.update(id, { ...now(), status, error, endedAt: Date.now() });
  return store.get(id);
}

/**
 * Grades a run's answers again, by the scorers, targets and threshold that its evaluation has now. No agent runs, and
 * the judge is asked only with `askJudge`, and only for verdicts that it has not given.
 */
export async function rescoreRun(
  options: Pick<RunContext, 'store' | 'config' | 'inherited' | 'signal'> & {
    id: number;
    evaluation?: Evaluation;
    askJudge?: boolean;
  },
): Promise<EvaluationRun> {
  const { store, config, id, askJudge, inherited = inheritedVariables, signal } = options;
  const before = store.get(id);
  const release = store.claim(id);
  const allowance = new Allowance();
  const meter = askJudge ? new Meter(config, allowance) : undefined;
  try {
    const { cases: earlier, results } = store.results(id);
    const {
      file,
      settings: current,
      cases: edited,
    } = options.evaluation ?? readEvaluation(config.workspace, store.fileOf(id));
    const today = new Map(masked(config, edited).map((each) => [each.id, each]));
    // An answer belongs to the input that it was given, so a case whose input was edited stays as it was.
    const cases = earlier.map((was) => {
      const now = today.get(was.id);
      return now && JSON.stringify(inputsOf(now)) === JSON.stringify(inputsOf(was)) ? now : was;
    });
    const { scorers, threshold = before.settings.threshold } = current;
    allowance.cap = current.cap;
    requireGradable(scorers, cases, file);

    await using grader = await Grader.open({ config, file, scorers, meter, inherited: await inherited() });
    const byId = new Map(cases.map((each) => [each.id, each]));
    const stopping = new AbortController();
    meter?.refused.add((_, error) => stopping.abort(ConclaveError.from(error)));
    const either = AbortSignal.any([stopping.signal, signal ?? []].flat());
    const inTurn = pLimit(current.concurrency ?? DEFAULT_CONCURRENCY);
    const graded = new Map<CaseResult, CaseResult>();
    const grade = async (result: CaseResult) => {
      either.throwIfAborted();
      const { unusedGrades = [], ...attempt } = result;
      const known = { earlier: [...result.grades, ...unusedGrades] };
      graded.set(result, await grader.grade(byId.get(result.caseId) as Case, attempt, either, known));
    };
    await allOf(results.map((result) => inTurn(grade, result))).catch((error: unknown) => {
      // The run keeps its grades, and with them what the judge was paid for meanwhile.
      const kept = [...graded].map(([result, { grades }]) => ({
        ...result,
        unusedGrades: grades.filter(({ judge }) => judge),
      }));
      if (grader.spent.turns > 0)
        store.regrade(id, earlier, kept, {
          ...stateOf(before),
          spent: addTotals(before.spent, grader.spent),
        });
      throw error;
    });
    const regraded = [...graded.values()];
    const settings = masked(config, { ...before.settings, scorers, threshold });
    const spent = addTotals(before.spent, grader.spent);
    store.regrade(id, cases, regraded, {
      ...stateOf(before),
      settings,
      spent,
      basis: basisOf(cases, settings, grader.hash),
      scorersHash: grader.hash,
    });
    return store.get(id);
  } finally {
    release();
    await meter?.close();
  }
}

/** Goes by the latest run of this agent that got answers, or else by that of another on the same evaluation. */
export function estimateRun(
  store: RunStore,
  evaluation: Evaluation,
  variantName: string,
  overrides?: RunOverrides,
  cases = evaluation.cases,
): RunEstimate {
  const {
    repeat = 1,
    concurrency = DEFAULT_CONCURRENCY,
    cap,
  } = withOverrides(evaluation.settings, overrides);
  const planned = cases.length * repeat;
  const what = `${plural(cases.length, 'case')}${repeat > 1 ? `, ${repeat} times each` : ''}`;
  const capped = cap === undefined ? '' : ` It stops at ${formatDollars(cap)}.`;
  const answered = store
    .list({ evaluation: evaluation.name, limit: 50 })
    .filter(({ summary }) => summary.errors < summary.cases);
  const basis = answered.find(({ variant }) => variant.name === variantName) ?? answered[0];
  if (!basis)
    return { planned, text: `${what}. No earlier run says what that will cost; a few cases would.${capped}` };

  const { id, variant, spent, finished, summary } = basis;
  const ms = summary.meanMs * Math.ceil(planned / concurrency);
  const dollars = spent.unpriced > 0 ? undefined : (spent.cost / finished) * planned;
  const cost =
    dollars === undefined
      ? 'an unknown price'
      : dollars > 0
        ? `about ${formatDollars(Math.max(dollars, 0.0001))}`
        : 'no cost';
  const whose = variant.name === variantName ? '' : `, of ${variant.name}`;
  const isScripted = basis.notes.includes(SCRIPTED_NOTE);
  const caveat = isScripted ? ' A scripted model answered there, and a real one costs more.' : '';
  const time = ms < 1000 ? '' : `, in about ${formatDuration(ms)}`;
  return {
    planned,
    dollars,
    ms,
    text: `${what}, at ${cost}${time}, going by run ${id}${whose}.${caveat}${capped}`,
  };
}
