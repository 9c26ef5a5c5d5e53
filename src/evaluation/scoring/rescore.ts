import pLimit from 'p-limit';
import { ConclaveError } from '../../base/errors.ts';
import { Allowance } from '../../deployment/budget/allowance.ts';
import { Meter } from '../../deployment/budget/meter.ts';
import { inheritedVariables } from '../../launch/environment.ts';
import { type Case, type Evaluation, inputsOf } from '../../model/evaluation/definition.ts';
import type { CaseResult, EvaluationRun } from '../../model/evaluation/runs.ts';
import { addTotals } from '../../model/loom/threads.ts';
import { allOf } from '../harness.ts';
import { readEvaluation } from './files/read.ts';
import type { RunContext } from './run.ts';
import { basisOf, masked, stateOf } from './run-state.ts';
import { DEFAULT_CONCURRENCY } from './runner.ts';
import { Grader, requireGradable } from './scorers/grader.ts';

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
