// The commands that run agents or scorers.

import { ConclaveError, describeError } from '../../base/errors.ts';
import { describeIssues } from '../../base/validate.ts';
import { estimateRun } from '../../evaluation/scoring/estimate.ts';
import { unknownCase } from '../../evaluation/scoring/files/edit.ts';
import { readEvaluation } from '../../evaluation/scoring/files/read.ts';
import { rescoreRun } from '../../evaluation/scoring/rescore.ts';
import { openRunStore, resumeRun, startRun } from '../../evaluation/scoring/run.ts';
import { variantOf } from '../../evaluation/scoring/variant.ts';
import { compareRuns } from '../../model/evaluation/comparison.ts';
import type { Case, Evaluation } from '../../model/evaluation/definition.ts';
import {
  type CaseResult,
  meetsThreshold,
  RunOverrides,
  type RunResults,
  runStatusWords,
} from '../../model/evaluation/runs.ts';
import { openConfig } from '../../workspace/config.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { interruption } from '../command.ts';
import { print, progress } from '../output.ts';
import { describeComparison, describeRun, type ReportFlags, runJson, writeJunit } from './report.ts';

/** What to run. */
export interface RunRequest extends RunOverrides {
  agent?: string;
  against?: string;
  case?: string[];
  limit?: number;
}

interface Watching {
  signal: AbortSignal;
  onProgress(line: string): void;
}

const PROGRESS_EVERY_MS = 2000;

/** Gives a listener for results that says now and then how far the run is. */
function counter(planned: number, onProgress: Watching['onProgress']): (result: CaseResult) => void {
  let [finished, passed, saidAt] = [0, 0, Date.now()];
  return ({ outcome }) => {
    finished++;
    passed += Number(outcome === 'passed');
    if (Date.now() - saidAt < PROGRESS_EVERY_MS) return;
    saidAt = Date.now();
    onProgress(`${finished} of ${planned} finished, and ${passed} passed.`);
  };
}

function chosenCases({ name, cases }: Evaluation, { case: ids, limit }: RunRequest): Case[] {
  const unknown = ids?.find((id) => !cases.some((each) => each.id === id));
  if (unknown !== undefined) throw unknownCase(unknown, name);
  return cases.filter(({ id }) => !ids || ids.includes(id)).slice(0, limit);
}

/** Reads and checks all that a request names, so that a fault in it is found before anything runs. */
function plan(file: string, request: RunRequest, workspace: Workspace) {
  const { data: overrides, error } = RunOverrides.strip().safeParse(request);
  if (error) throw new ConclaveError('bad_option', describeIssues(error.issues));
  const evaluation = readEvaluation(workspace, file);
  const config = openConfig(workspace);
  const subjects = request.against === undefined ? [request.agent] : [request.against, request.agent];
  const variants = subjects.map((subject) => variantOf(config, evaluation, subject));
  return { config, evaluation, overrides, variants, cases: chosenCases(evaluation, request) };
}

/** Runs the agent that it is compared with first, if there is one, and goes on only if that run is done. */
export async function runAll(file: string, request: RunRequest, workspace: Workspace, watching: Watching) {
  const { variants, ...planned } = plan(file, request, workspace);
  const { evaluation, overrides, cases } = planned;
  using store = openRunStore(workspace);
  const runs: RunResults[] = [];
  for (const variant of variants) {
    const estimate = estimateRun(store, evaluation, variant.name, overrides, cases);
    const onResult = counter(estimate.planned, watching.onProgress);
    const { id, ended } = await startRun({ ...planned, ...watching, store, variant, onResult });
    watching.onProgress(`Run ${id}, of ${variant.name}: ${estimate.text}`);
    const { status, error } = await ended;
    runs.push(store.results(id));
    const last = variants.at(-1);
    if (status === 'done' || variant === last) continue;
    const why = `${runStatusWords[status]}.${error ? ` ${describeError(error)}` : ''}`;
    throw new ConclaveError(
      'unfinished',
      `${last?.name} was not run, since run ${id}, of ${variant.name}, did not finish: ${why}`,
      {
        hint: `\`conclave eval resume ${id}\` finishes only that one.`,
      },
    );
  }
  const [own, against] = runs.toReversed() as [RunResults, RunResults?];
  return { own, against };
}

export async function run(
  file: string,
  flags: RunRequest & ReportFlags & { estimate?: boolean },
  workspace: Workspace,
) {
  if (flags.estimate) return estimate(file, flags, workspace);
  const { own, against } = await runAll(file, flags, workspace, {
    signal: interruption(),
    onProgress: progress,
  }).catch((error: unknown) => {
    if (!(error instanceof ConclaveError) || error.code !== 'unfinished') throw error;
    progress(describeError(error));
    process.exitCode = 2;
    return { own: undefined, against: undefined };
  });
  if (!own) return;
  if (!against) return finish(own, flags);
  const comparison = compareRuns(against, own);
  print(flags, { ...runJson(own), against: runJson(against), comparison }, () =>
    [describeRun(own, flags), describeComparison(comparison, against, own)].join('\n\n'),
  );
  conclude(own, flags);
}

function estimate(file: string, flags: RunRequest & ReportFlags, workspace: Workspace): void {
  const { evaluation, overrides, variants, cases } = plan(file, flags, workspace);
  using store = openRunStore(workspace);
  const estimates = variants.map(({ name }) => ({
    agent: name,
    ...estimateRun(store, evaluation, name, overrides, cases),
  }));
  print(flags, estimates, () => estimates.map(({ agent, text }) => `${agent}: ${text}`).join('\n'));
}

export async function resume(
  id: number,
  flags: ReportFlags & { cap?: number },
  workspace: Workspace,
): Promise<void> {
  using store = openRunStore(workspace);
  const { planned, finished } = store.get(id);
  const watching = {
    signal: interruption(),
    onProgress: progress,
    onResult: counter(planned - finished, progress),
  };
  const { ended } = await resumeRun({
    ...watching,
    store,
    config: openConfig(workspace),
    id,
    cap: flags.cap,
  });
  progress(`Run ${id} has ${planned - finished} of ${planned} left.`);
  await ended;
  finish(store.results(id), flags);
}

export async function rescore(
  id: number,
  flags: ReportFlags & { judge?: boolean },
  workspace: Workspace,
): Promise<void> {
  using store = openRunStore(workspace);
  await rescoreRun({
    store,
    config: openConfig(workspace),
    id,
    askJudge: flags.judge,
    signal: interruption(),
  });
  finish(store.results(id), flags);
}

function finish(results: RunResults, flags: ReportFlags): void {
  print(flags, runJson(results), () => describeRun(results, flags));
  conclude(results, flags);
}

/** With no threshold, a run fails only if none of its cases could be scored. */
function conclude(results: RunResults, { junit }: ReportFlags): void {
  const { run } = results;
  const passes = meetsThreshold(run) ?? run.summary.errors < run.summary.cases;
  process.exitCode = run.status !== 'done' ? 2 : Number(!passes);
  if (junit) writeJunit(junit, results);
}
