import { formatDuration, plural } from '../../base/format.ts';
import type { Evaluation } from '../../model/evaluation/definition.ts';
import type { RunEstimate, RunOverrides } from '../../model/evaluation/runs.ts';
import { formatDollars } from '../../model/loom/figures.ts';
import type { RunStore } from '../../store/evaluations/run-store.ts';
import { DEFAULT_CONCURRENCY, SCRIPTED_NOTE, withOverrides } from './runner.ts';

/** Goes by the latest run of this agent that got answers, or else by that of another that called a model. */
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
  const basis =
    answered.find(({ variant }) => variant.name === variantName) ??
    answered.find(({ spent }) => spent.turns > 0);
  if (!basis)
    return {
      planned,
      text: `${what}. No earlier run says what that will cost. Run a few cases first to learn it.${capped}`,
    };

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
  const price = spent.turns === 0 ? 'with no model call that Conclave sees' : `at ${cost}`;
  return {
    planned,
    dollars,
    ms,
    basis: { variant: variant.name, isScripted },
    text: `${what}, ${price}${time}, going by run ${id}${whose}.${caveat}${capped}`,
  };
}
