// The table of cases by runs. The first run is the one in question, and the second is its baseline.

import { z } from 'zod';
import { isRecord } from '../../base/json.ts';
import { oneLineStart } from '../loom/briefs.ts';
import { type CaseChange, type Comparison, compareRuns } from './comparison.ts';
import { asText, type Case, inputsOf, spellCase } from './definition.ts';
import { type CaseResult, type EvaluationRun, type RunResults, reasonOf } from './runs.ts';
import { type JudgeAgreement, judgeAgreement, mean } from './statistics.ts';
import type { RowPage, RowRange } from './views.ts';

export const MOST_COLUMNS = 8;

/** Each keeps the cases of which it is true in the first run, or in its comparison with the second. */
export const MatrixFilter = z.enum([
  'all',
  'failing',
  'errors',
  'flaky',
  'fixed',
  'broken',
  'improved',
  'worsened',
  'unchanged',
  'disputed',
]);
export type MatrixFilter = z.infer<typeof MatrixFilter>;

/** All the repeats of one case in one run. */
export interface MatrixCell {
  outcome: CaseResult['outcome'] | 'flaky';
  score: number;
  passes: number;
  tries: number;
  /** The repeat that the cell stands for: the first with an error, or else the first that failed. */
  repeat: number;
  /** The start of its answer, or of why it has none. */
  line: string;
  reason: string;
  /** Whether a person passed it. */
  mark?: boolean;
  /** Set where the run had another version of the case under this id. */
  edited?: boolean;
}

export interface MatrixRow {
  caseId: string;
  /** Its place among the first run's cases, from 1. */
  number: number;
  input: string;
  turns: number;
  target: string;
  change?: CaseChange;
  /** One for each run, or null where that has no result of the case. */
  cells: (MatrixCell | null)[];
}

export interface MatrixPage extends RowPage<MatrixRow> {
  runs: number[];
  counts: Record<MatrixFilter, number>;
  comparison?: Omit<Comparison, 'cases'>;
  agreement: JudgeAgreement;
}

/** An object's fields without its braces and quotes, which would take up much of a cell. */
function lineOf(value: unknown): string {
  const fields = isRecord(value)
    ? Object.entries(value).map(([name, item]) => `${name}: ${asText(item)}`)
    : [];
  return oneLineStart(fields.join(', ') || asText(value));
}

/** An error's message is the cell's line already, and a lone scorer need not be named. */
function reasonBeside(result: CaseResult): string {
  const { error, grades, outcome } = result;
  if (error) return error.hint ?? '';
  return (outcome !== 'passed' && grades.length === 1 && grades[0]?.reason) || reasonOf(result);
}

function cellOf(results: CaseResult[] | undefined): MatrixCell | null {
  const first = (wanted: CaseResult['outcome']) => results?.find(({ outcome }) => outcome === wanted);
  const shown = first('error') ?? first('failed') ?? first('passed');
  if (!results || !shown) return null;
  const passes = results.filter(({ outcome }) => outcome === 'passed').length;
  return {
    outcome: shown.outcome === 'failed' && passes > 0 ? 'flaky' : shown.outcome,
    score: mean(results.map(({ score }) => score)),
    passes,
    tries: results.length,
    repeat: shown.repeat,
    line: lineOf(shown.error?.message ?? shown.answer),
    reason: oneLineStart(reasonBeside(shown)),
    mark: shown.mark?.passed,
  };
}

function isDisputed(result: CaseResult): boolean {
  const { marked, agreed } = judgeAgreement([result]);
  return marked > agreed;
}

/** Prepares the table, and returns the function that reads a page of it. */
export function matrixOf([first, ...others]: [RunResults, ...RunResults[]]) {
  const columns = [first, ...others].map(({ cases, results }) => ({
    cases: new Map(cases.map((each) => [each.id, each])),
    results: Map.groupBy(
      results.toSorted((a, b) => a.repeat - b.repeat),
      ({ caseId }) => caseId,
    ),
  }));
  const compared = others[0] && compareRuns(others[0], first);
  const changes = new Map(compared?.cases.map(({ caseId, change }) => [caseId, change]));
  const flaky = new Set(first.run.summary.flaky);

  function filtersOf({ id }: Case): MatrixFilter[] {
    const own = columns[0]?.results.get(id) ?? [];
    const filters = [
      'all',
      own.some(({ outcome }) => outcome !== 'passed') && 'failing',
      own.some(({ outcome }) => outcome === 'error') && 'errors',
      flaky.has(id) && 'flaky',
      own.some(isDisputed) && 'disputed',
      changes.get(id) ?? false,
    ] as const;
    return filters.filter((filter) => filter !== false);
  }

  function mentions(each: Case, search: string): boolean {
    const answers = columns.flatMap(({ results }) => results.get(each.id) ?? []);
    const values = [
      ...inputsOf(each),
      each.target,
      ...answers.map(({ answer, error }) => answer ?? error?.message),
    ];
    return values.some((value) => asText(value).toLowerCase().includes(search));
  }

  function rowOf(each: Case, number: number): MatrixRow {
    return {
      caseId: each.id,
      number,
      input: oneLineStart(inputsOf(each).map(lineOf).join(' → ')),
      turns: inputsOf(each).length,
      target: lineOf(each.target),
      change: changes.get(each.id),
      cells: columns.map(({ cases, results }) => {
        const cell = cellOf(results.get(each.id));
        return cell && { ...cell, edited: spellCase(cases.get(each.id) ?? each) !== spellCase(each) };
      }),
    };
  }

  const listed = first.cases.map((each, at) => ({ each, number: at + 1, filters: filtersOf(each) }));
  const counts = Object.fromEntries(
    MatrixFilter.options.map((filter) => [filter, 0]),
  ) as MatrixPage['counts'];
  for (const { filters } of listed) for (const filter of filters) counts[filter]++;
  const { cases: _, ...comparison } = compared ?? {};
  const figures = {
    runs: [first, ...others].map(({ run }) => run.id),
    counts,
    comparison: compared && (comparison as MatrixPage['comparison']),
    agreement: judgeAgreement(first.results),
  };

  return function page(filter: MatrixFilter, { search, offset, limit }: RowRange): MatrixPage {
    const wanted = search.trim().toLowerCase();
    const found = listed.filter(
      ({ each, filters }) => filters.includes(filter) && (wanted === '' || mentions(each, wanted)),
    );
    const rows = found.slice(offset, offset + limit).map(({ each, number }) => rowOf(each, number));
    return { ...figures, offset, rows, total: found.length };
  };
}

/**
 * The runs to show, out of `runs`, which are newest first. Unless they are chosen, the run in question is the newest,
 * and its baseline is the one before it of the same agent. The newest run of each other variant follows.
 */
export function chooseColumns<Run extends EvaluationRun>(
  runs: Run[],
  chosen: { run?: number; baseline?: number },
): Run[] {
  const run = runs.find(({ id }) => id === chosen.run) ?? runs[0];
  if (!run) return [];
  const others = runs.filter((other) => other !== run);
  const scored = others.filter(({ status, finished }) => status === 'done' || finished > 0);
  const earlier = scored.filter(({ id }) => id < run.id);
  const whole = earlier.filter(({ status }) => status === 'done');
  const own = whole.filter(({ variant }) => variant.name === run.variant.name);
  // A try of a few cases would leave most of them uncompared.
  const baseline =
    others.find(({ id }) => id === chosen.baseline) ??
    own.find(({ planned }) => planned >= run.planned / 2) ??
    own[0] ??
    whole[0] ??
    earlier[0] ??
    scored[0];
  const columns = baseline ? [run, baseline] : [run];
  for (const other of others.filter((each) => scored.includes(each) || each.status === 'running')) {
    const { name, hash } = other.variant;
    if (!columns.some(({ variant }) => variant.name === name && variant.hash === hash)) columns.push(other);
  }
  return columns.slice(0, MOST_COLUMNS);
}
