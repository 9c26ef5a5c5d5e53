import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { ConclaveError, describeError } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import { readText } from '../../base/node/files.ts';
import { describeIssues } from '../../base/validate.ts';
import type { EvaluationOptions } from '../../evaluation/harness.ts';
import { readScenario } from '../../evaluation/scenario/file.ts';
import { type ReplayResult, replayScenario } from '../../evaluation/scenario/replay.ts';
import { saveScenario } from '../../evaluation/scenario/save.ts';
import { contestantAt, withUniqueNames } from '../../evaluation/trial/contestants.ts';
import { runTrial } from '../../evaluation/trial/trial.ts';
import { ScenarioRequest } from '../../model/evaluation/scenario.ts';
import { defaultPatience } from '../../model/evaluation/settlement.ts';
import { readTrialMessages, type TrialReport, type TrialThread } from '../../model/evaluation/trial.ts';
import { describeVerdict, type Verdict, verdictExitCodes } from '../../model/evaluation/verdict.ts';
import { oneLineStart } from '../../model/loom/briefs.ts';
import { describeCost, describeTokens } from '../../model/loom/figures.ts';
import type { Totals } from '../../model/loom/threads.ts';
import { startStore } from '../../store/remote.ts';
import { openConfig } from '../../workspace/config.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { interruption } from '../command.ts';
import { print, progress } from '../output.ts';

interface Flags {
  timeout?: number;
  patience?: number;
  json?: boolean;
}

/** Unchanged answers shown around a changed one. */
const CONTEXT = 2;
const MOST_SCRIPT_BYTES = 16 * 1024 * 1024;

function optionsOf({ timeout, patience }: Flags, workspace: Workspace): EvaluationOptions {
  return {
    config: openConfig(workspace),
    patience: {
      timeoutMs: timeout === undefined ? defaultPatience.timeoutMs : timeout * 1000,
      patienceMs: patience === undefined ? defaultPatience.patienceMs : patience * 1000,
    },
    signal: interruption(),
    onProgress: progress,
  };
}

export async function replay(
  file: string,
  flags: Flags & { timeout: number; live?: boolean; realTime?: boolean; isTimeoutGiven: boolean },
  workspace: Workspace,
): Promise<void> {
  const scenario = readScenario(file);
  progress(`Replaying ${plural(scenario.messages.length, 'message')} with ${scenario.agents.join(', ')}`);
  // A live model may take far longer than the recorded replies, which come at once.
  const timeout = flags.live && !flags.isTimeoutGiven ? undefined : flags.timeout;
  const patience =
    flags.patience ?? (scenario.patience_ms === undefined ? undefined : scenario.patience_ms / 1000);
  const { live, realTime } = flags;
  const result = await replayScenario(scenario, {
    ...optionsOf({ timeout, patience }, workspace),
    live,
    realTime,
    overdueMs: flags.timeout * 1000,
  });
  print(flags, result, describeReplay);
  process.exitCode = verdictExitCodes[result.verdict];
}

export async function save(
  name: string,
  flags: Flags & { from?: number; to?: number; agents?: string[]; ignore?: string[]; replace?: boolean },
  workspace: Workspace,
): Promise<void> {
  const { patience, ...options } = optionsOf(flags, workspace);
  const request = ScenarioRequest.safeParse({ ...flags, name, first: flags.from, last: flags.to, patience });
  if (request.error) throw new ConclaveError('bad_option', describeIssues(request.error.issues));
  if (!existsSync(workspace.database)) {
    throw new ConclaveError('empty_scenario', 'This workspace has no history yet.', {
      where: { file: workspace.root },
      hint: 'Start an agent in the app and talk to it, or name another workspace with --workspace.',
    });
  }
  const store = await startStore(workspace.database);
  const saved = await saveScenario(request.data, { ...options, store }).finally(store.close);
  print(flags, saved, ({ file, check }) =>
    [`Saved ${file}, and replayed it.`, ...describeOutcome(check)].join('\n'),
  );
}

export async function trial(
  result: string,
  flags: Flags & { parents: string[]; messages: string; asMessages?: boolean },
  workspace: Workspace,
): Promise<void> {
  const messages = readTrialMessages(readText(flags.messages, MOST_SCRIPT_BYTES), flags.messages);
  const options = optionsOf(flags, workspace);
  const { dnaBytes } = options.config.limits.get();
  const sides = withUniqueNames(
    [...flags.parents, result].map((path) => contestantAt(resolve(path), undefined, dnaBytes)),
  );
  const [parents, [ofResult]] = [sides.slice(0, -1), sides.slice(-1) as [(typeof sides)[number]]];
  const report = await runTrial({
    ...options,
    parents,
    result: ofResult,
    messages,
    asMessages: flags.asMessages,
  });
  print(flags, report, describeTrial);
  process.exitCode = verdictExitCodes[report.verdict];
}

function describeOutcome(verdict: Verdict): string[] {
  const failures = verdict.failures.map(({ name, error }) => `${name} failed: ${describeError(error)}`);
  return [...failures, ...verdict.notes, describeVerdict(verdict)];
}

function describeTrial(report: TrialReport): string {
  const lines = report.steps.flatMap(({ input, parents, result, verdict, threads }) => {
    const threadLines = sides.flatMap(
      (side) => threads?.[side].flatMap((each) => describeThread(side, each)) ?? [],
    );
    if (input === null && verdict === 'nothing_compared' && parents.length + threadLines.length === 0)
      return [];
    return [
      `${verdict.replace('_', ' ')}: ${input ?? 'on starting'}`,
      ...parents.map(
        ({ name, payload, matched }) => `${matched ? ' ' : '-'} ${name || 'A parent'}: ${payload}`,
      ),
      ...result.flatMap(({ name, payload, matched }) => (matched ? [] : `+ ${name}: ${payload}`)),
      ...threadLines,
    ];
  });
  const { totals } = report;
  const costs = totals ? sides.map((side) => `The ${side}: ${describeTotals(totals[side])}.`) : [];
  return [...lines, ...costs, ...describeOutcome(report)].join('\n');
}

const sides = ['parents', 'result'] as const;

const describeTotals = (totals: Totals) =>
  `${plural(totals.turns, 'turn')}; tokens: ${describeTokens(totals)}; cost: ${describeCost(totals)}`;

const describeThread = (side: string, { models, totals, events }: TrialThread) => [
  `  A thread of the ${side}, with ${models.join(', ')}: ${describeTotals(totals)}`,
  ...events.map(({ type, text }) => `    ${type}: ${oneLineStart(text)}`),
];

function describeReplay(result: ReplayResult): string {
  const marks = { same: ' ', missing: '-', extra: '+' };
  const lines = result.agents.flatMap(({ agent, changes }) => {
    const isNearChange = (at: number) =>
      changes.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(({ type }) => type !== 'same');
    if (changes.length === 0) return `${agent}: no answer was recorded, and none came`;
    if (changes.every(({ type }) => type === 'same'))
      return `${agent}: ${plural(changes.length, 'answer')}, as recorded`;
    const body = changes.flatMap(({ type, payload }, at) => {
      if (isNearChange(at)) return `${marks[type]} ${payload}`;
      return at === 0 || isNearChange(at - 1) ? '  …' : [];
    });
    return [`--- ${agent}, recorded`, `+++ ${agent}, now`, ...body];
  });
  const requests = result.requests.map(
    ({ agent, diff }) => `${agent} did not ask its model as recorded:\n${diff.trimEnd()}`,
  );
  const last = { same: ['Passed.'], differs: ['Failed.'], nothing_compared: [] }[result.verdict];
  return [...lines, ...requests, ...describeOutcome(result), ...last].join('\n');
}
