// The commands that read or mark the runs that are kept.

import { ConclaveError } from '../../base/errors.ts';
import { formatDate } from '../../base/format.ts';
import { validate } from '../../base/validate.ts';
import { openJournal } from '../../deployment/loom/journal.ts';
import { copyToLoom } from '../../evaluation/scoring/copy-to-loom.ts';
import { evaluationName } from '../../evaluation/scoring/files/read.ts';
import { openRunStore } from '../../evaluation/scoring/run.ts';
import { compareRuns } from '../../model/evaluation/comparison.ts';
import type { Case } from '../../model/evaluation/definition.ts';
import { type CaseResult, HandMark, runStatusWords } from '../../model/evaluation/runs.ts';
import { judgeAgreement } from '../../model/evaluation/statistics.ts';
import { describeAgreement, formatScore } from '../../model/evaluation/wording.ts';
import { utteranceLine } from '../../model/loom/briefs.ts';
import { formatCost } from '../../model/loom/figures.ts';
import type { RunStore } from '../../store/evaluations/run-store.ts';
import { startStore } from '../../store/remote.ts';
import { openConfig } from '../../workspace/config.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { type JsonOption, print, table } from '../output.ts';
import {
  describeComparison,
  describeResult,
  describeRun,
  type ReportFlags,
  runJson,
  summaryJson,
  writeJunit,
} from './report.ts';

type ResultFlags = JsonOption & { repeat?: number };

export function list(
  file: string | undefined,
  flags: JsonOption & { limit: number },
  workspace: Workspace,
): void {
  using store = openRunStore(workspace);
  const runs = store.list({ evaluation: file && evaluationName(workspace, file), limit: flags.limit });
  const rows = runs.map(({ id, evaluation, variant, status, summary, spent, startedAt }) => [
    String(id),
    evaluation,
    variant.name,
    variant.hash,
    runStatusWords[status],
    summary.cases > 0 ? formatScore(summary.score) : '',
    `${summary.passed}/${summary.cases}`,
    formatCost(spent),
    formatDate(startedAt),
  ]);
  const header = ['RUN', 'EVALUATION', 'AGENT', 'DNA', 'STATUS', 'SCORE', 'PASSED', 'COST', 'STARTED'];
  print(flags, runs.map(summaryJson), () =>
    runs.length > 0 ? table([header, ...rows]) : 'There is no run yet.',
  );
}

/** With no `repeat`, it is the first that did not pass. */
export function readResult(store: RunStore, id: number, caseId: string, repeat?: number) {
  const { cases, results } = store.results(id);
  const own = results.filter((each) => each.caseId === caseId);
  const wanted = repeat ?? (own.find(({ outcome }) => outcome !== 'passed') ?? own[0])?.repeat ?? 1;
  const record = store.record(id, caseId, wanted);
  const result = own.find((each) => each.repeat === wanted) as CaseResult;
  return { case: cases.find((each) => each.id === caseId) as Case, result, record };
}

export function show(
  id: number,
  caseId: string | undefined,
  flags: ReportFlags & ResultFlags,
  workspace: Workspace,
): void {
  using store = openRunStore(workspace);
  if (flags.junit) writeJunit(flags.junit, store.results(id));
  if (caseId === undefined) {
    const results = store.results(id);
    print(flags, runJson(results), () => describeRun(results, flags));
  } else
    print(flags, readResult(store, id, caseId, flags.repeat), (read) =>
      describeResult(read.case, read.result, read.record),
    );
}

export function compare(beforeId: number, afterId: number, flags: JsonOption, workspace: Workspace): void {
  using store = openRunStore(workspace);
  const [before, after] = [store.results(beforeId), store.results(afterId)];
  print(flags, compareRuns(before, after), (comparison) => describeComparison(comparison, before, after));
}

export function mark(
  id: number,
  caseId: string,
  verdict: string,
  flags: ResultFlags & { note?: string },
  workspace: Workspace,
): void {
  using store = openRunStore(workspace);
  const note = flags.note && openConfig(workspace).secrets.mask(flags.note);
  const given = validate(HandMark, { passed: verdict === 'pass', note }, '--note');
  const { repeat } = readResult(store, id, caseId, flags.repeat).result;
  store.mark(id, caseId, repeat, verdict === 'clear' ? null : given);
  const done = verdict === 'clear' ? 'The mark is cleared.' : `It is marked as ${verdict}ed.`;
  print(flags, judgeAgreement(store.results(id).results), (agreement) =>
    `${done} ${describeAgreement(agreement)}`.trim(),
  );
}

export async function thread(
  id: number,
  caseId: string,
  flags: ResultFlags,
  workspace: Workspace,
): Promise<void> {
  using runs = openRunStore(workspace);
  const { record } = readResult(runs, id, caseId, flags.repeat);
  const turns = record.withAncestors.filter((entry) => entry.kind === 'utterance');
  if (turns.length === 0)
    throw new ConclaveError('no_threads', 'No turn of a model is kept with this result.');
  const store = await startStore(workspace.database);
  try {
    await copyToLoom(record, store, openJournal({ store, secrets: openConfig(workspace).secrets }));
  } finally {
    await store.close();
  }
  const rows = turns.map((turn) => ({ turn: turn.id, model: turn.model, line: utteranceLine(turn) }));
  print(flags, rows, () => table([['TURN', 'MODEL', 'REPLY'], ...rows.map((row) => Object.values(row))]));
}

export function cancel(id: number, flags: JsonOption, workspace: Workspace): void {
  using store = openRunStore(workspace);
  if (!store.cancel(id)) throw new ConclaveError('not_running', `Run ${id} is not running.`);
  print(flags, { id }, () => `Run ${id} is stopping. Its finished cases are kept.`);
}

export function remove(id: number, flags: JsonOption, workspace: Workspace): void {
  using store = openRunStore(workspace);
  store.remove(id);
  print(flags, { id }, () => `Run ${id} is deleted.`);
}
