// Runs that are kept: starting one, and resuming it.

import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { MASK } from '../../base/mask.ts';
import type { Case, Evaluation, EvaluationSettings } from '../../model/evaluation/definition.ts';
import type { CaseResult, EvaluationRun, RunOverrides } from '../../model/evaluation/runs.ts';
import { addTotals, noTotals } from '../../model/loom/threads.ts';
import { type RunState, RunStore } from '../../store/evaluations/run-store.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';
import { lockPath, prepareWorkspace, runsDatabase, type Workspace } from '../../workspace/workspace.ts';
import { readEvaluation } from './files/read.ts';
import { basisOf, masked, stateOf } from './run-state.ts';
import { CaseRunner, type RunnerOptions, type Task } from './runner.ts';
import { modelOf, requireGradable } from './scorers/grader.ts';
import { type Variant, variantOf } from './variant.ts';

export interface RunContext extends Pick<RunnerOptions, 'config' | 'inherited' | 'onProgress'> {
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
    const opening = {
      ...options,
      evaluation,
      variant,
      overrides: { cap },
      spentBefore: spent.cost,
      resultsBefore: results,
    };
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
