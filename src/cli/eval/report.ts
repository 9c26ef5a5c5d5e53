// Runs, results and comparisons as text, as JSON and as JUnit's XML.

import { describeError } from '../../base/errors.ts';
import { formatDuration, plural } from '../../base/format.ts';
import { writeAtomically } from '../../base/node/files.ts';
import { threadsIn } from '../../evaluation/trial/threads.ts';
import { printTrail } from '../../model/debugger/trail.ts';
import type { Comparison } from '../../model/evaluation/comparison.ts';
import { asText, type Case, inputsOf } from '../../model/evaluation/definition.ts';
import {
  type CaseResult,
  type EvaluationRun,
  meetsThreshold,
  type RunResults,
  reasonOf,
  runStatusWords,
  type StoredRecord,
  trailsOf,
} from '../../model/evaluation/runs.ts';
import { judgeAgreement } from '../../model/evaluation/statistics.ts';
import {
  describeAgreement,
  describeRepeats,
  describeSummary,
  formatScore,
} from '../../model/evaluation/wording.ts';
import { oneLineStart } from '../../model/loom/briefs.ts';
import { describeCost, formatTokens } from '../../model/loom/figures.ts';
import type { Totals } from '../../model/loom/threads.ts';
import { type JsonOption, table } from '../output.ts';

export interface ReportFlags extends JsonOption {
  all?: boolean;
  junit?: string;
}

/** A longer table lists only the cases that did not pass, and only this many of those. */
const MOST_ROWS = 50;
const INPUT_WIDTH = 40;

export function brief(value: unknown, width = INPUT_WIDTH): string {
  const line = oneLineStart(asText(value));
  return line.length > width ? `${line.slice(0, width - 1).toWellFormed()}…` : line;
}

export const briefInput = (each: Case): string => brief(inputsOf(each).map(asText).join(' → '));

const lines = (...all: (string | false | undefined)[]) => all.filter(Boolean).join('\n');

const describeSpend = (totals: Totals) =>
  totals.turns === 0
    ? 'No model call was seen'
    : `${plural(totals.turns, 'turn')} · ${formatTokens(totals)} tokens · ${describeCost(totals)}`;

/** The fields that scripts read are at the top. */
export function summaryJson({
  summary: { results: _, ...summary },
  variant,
  settings,
  ...run
}: EvaluationRun) {
  const { name: agent, hash } = variant;
  return { ...run, agent, hash, ...summary, threshold: settings.threshold };
}

export function runJson({ run, cases, results }: RunResults) {
  const byId = new Map(cases.map((each) => [each.id, each]));
  return {
    ...summaryJson(run),
    meetsThreshold: meetsThreshold(run),
    agreement: judgeAgreement(results),
    results: results.map((result) => {
      const { input, followUps, target } = byId.get(result.caseId) as Case;
      return { input, followUps, target, ...result };
    }),
  };
}

export function describeRun({ run, cases, results }: RunResults, { all }: ReportFlags = {}): string {
  const byCase = Map.groupBy(results, ({ caseId }) => caseId);
  const rows = cases.flatMap((each) => {
    const own = byCase.get(each.id) ?? [];
    const passes = own.filter(({ outcome }) => outcome === 'passed').length;
    const worst =
      own.find(({ outcome }) => outcome === 'error') ?? own.find(({ outcome }) => outcome === 'failed');
    const word = worst?.outcome === 'failed' && passes > 0 ? 'flaky' : (worst?.outcome ?? 'passed');
    const outcome = own.length > 1 ? `${word} ${passes}/${own.length}` : word;
    const cells = [
      each.id,
      outcome,
      briefInput(each),
      worst ? oneLineStart(reasonOf(worst)) : brief(own[0]?.answer),
    ];
    return own.length > 0 ? { cells, isPass: !worst } : [];
  });
  const shown =
    all || rows.length <= MOST_ROWS ? rows : rows.filter(({ isPass }) => !isPass).slice(0, MOST_ROWS);
  const grid =
    shown.length > 0 &&
    `${table([['CASE', 'RESULT', 'INPUT', 'ANSWER OR FAULT'], ...shown.map(({ cells }) => cells)])}\n`;
  return lines(
    grid,
    shown.length < rows.length &&
      `${plural(rows.length - shown.length, 'more case')}: \`conclave eval show ${run.id} --all\`.`,
    `Run ${run.id} of ${run.evaluation}, on ${run.variant.name} (DNA ${run.variant.hash}).`,
    describeSummary(run.summary),
    describeRepeats(run.summary),
    describeAgreement(judgeAgreement(results)),
    results.length > 0 && `${describeSpend(run.spent)} · ${formatDuration(run.summary.meanMs)} a case.`,
    ...run.notes,
    ...new Set(results.flatMap(({ gaps = [] }) => gaps.map((gap) => `Not all is counted. ${gap}`))),
    describeEnding(run),
  );
}

function describeEnding(run: EvaluationRun): string {
  const { id, status, error, finished, planned, settings } = run;
  if (status === 'done') {
    if (settings.threshold === undefined) return '';
    return `It ${meetsThreshold(run) ? 'meets' : 'is under'} the threshold of ${formatScore(settings.threshold)}.`;
  }
  const next =
    status === 'running' || (status === 'failed' && finished === 0)
      ? ''
      : `\`conclave eval resume ${id}${error?.code === 'cap_reached' ? ' --cap DOLLARS' : ''}\` goes on.`;
  return lines(
    `${runStatusWords[status]}, with ${finished} of ${planned} finished.`,
    error && describeError(error),
    next,
  );
}

export function describeComparison(
  { text, cases, notes }: Comparison,
  before: RunResults,
  after: RunResults,
): string {
  const inputs = new Map(after.cases.map((each) => [each.id, briefInput(each)]));
  const rows = cases
    .filter(({ change }) => change !== 'unchanged')
    .sort((a, b) => a.change.localeCompare(b.change))
    .map((each) => [
      each.caseId,
      each.change,
      formatScore(each.before),
      formatScore(each.after),
      inputs.get(each.caseId) ?? '',
    ]);
  const [was, now] = [before, after].map(({ run }) => `${run.variant.name} (run ${run.id})`);
  return lines(
    rows.length > 0 && `${table([['CASE', 'CHANGE', 'BEFORE', 'AFTER', 'INPUT'], ...rows])}\n`,
    `${now} against ${was}:`,
    text,
    ...notes,
  );
}

export function describeResult(each: Case, result: CaseResult, record: StoredRecord): string {
  const { outcome, answer, earlierAnswers = [], error, grades, mark, totals, durationMs, gaps = [] } = result;
  const exchange = inputsOf(each).flatMap((input, at) => [
    `Input:  ${asText(input)}`,
    at < earlierAnswers.length && `Answer: ${asText(earlierAnswers[at])}`,
  ]);
  const threads = threadsIn(record.entries, record.withAncestors).map(({ agent, models, events }) =>
    lines(
      `A thread of ${agent}, with ${models.join(', ')}:`,
      ...events.map(({ type, text }) => `  ${type}: ${oneLineStart(text)}`),
    ),
  );
  const head = lines(
    `Case ${each.id}: ${outcome} · ${formatDuration(durationMs)} · ${describeSpend(totals)}`,
    ...exchange,
    error ? `Error:  ${describeError(error)}` : `Answer: ${asText(answer)}`,
    each.target !== undefined && `Target: ${asText(each.target)}`,
    ...grades.map(
      ({ scorer, outcome, reason }) => `  ${outcome.padEnd(8)}${scorer}${reason ? `: ${reason}` : ''}`,
    ),
    mark && `You marked it as ${mark.passed ? 'passed' : 'failed'}.${mark.note ? ` ${mark.note}` : ''}`,
    ...gaps,
  );
  return [head, ...trailsOf(record).map(printTrail), ...threads].join('\n\n');
}

/** XML cannot hold most control characters, even as references. */
const xml = (text: string) =>
  text
    .toWellFormed()
    .replace(/(?![\t\n\r])[\p{Cc}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[<>&"\t\n\r]/g, (char) => `&#${char.charCodeAt(0)};`);

/** Each repeat of a case is a test. One that did not run is skipped, so that a short run does not look whole. */
export function writeJunit(file: string, { run, cases, results }: RunResults): void {
  const { repeat: repeats = 1 } = run.settings;
  const byKey = new Map(results.map((result) => [`${result.repeat} ${result.caseId}`, result]));
  const suite = xml(`${run.evaluation}.${run.variant.name}`);
  const tests = cases.flatMap((each) =>
    Array.from({ length: repeats }, (_, at) => {
      const result = byKey.get(`${at + 1} ${each.id}`);
      const name = xml(`${each.id}${repeats > 1 ? ` #${at + 1}` : ''}: ${briefInput(each)}`);
      const tag = result && { passed: '', failed: 'failure', error: 'error' }[result.outcome];
      const body = [
        !result && `<skipped message="${runStatusWords[run.status]}"/>`,
        result && tag && `<${tag} message="${xml(reasonOf(result))}"/>`,
        result?.answer !== undefined && `<system-out>${xml(asText(result.answer))}</system-out>`,
      ];
      return `    <testcase classname="${suite}" name="${name}" time="${(result?.durationMs ?? 0) / 1000}">${body.filter(Boolean).join('')}</testcase>`;
    }),
  );
  const count = (outcome: string) => results.filter((result) => result.outcome === outcome).length;
  const seconds = results.reduce((sum, { durationMs }) => sum + durationMs, 0) / 1000;
  const counts = `tests="${tests.length}" failures="${count('failed')}" errors="${count('error')}" time="${seconds}"`;
  const document = [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${counts}>`,
    `  <testsuite name="${suite}" ${counts} skipped="${tests.length - results.length}">`,
    ...tests,
    '  </testsuite>',
    '</testsuites>',
  ];
  writeAtomically(file, `${document.join('\n')}\n`);
}
