import { diffArrays } from 'diff';
import { plural } from '../../base/format.ts';
import type { Scenario } from '../../model/evaluation/scenario.ts';
import { decideVerdict, type Verdict } from '../../model/evaluation/verdict.ts';
import type { RequestDifference } from '../../model/loom/recording.ts';
import { absentFrom, describeBackground, isBackground } from '../compare/background.ts';
import { closest, describeVarying, type Expected, isComparable, match } from '../compare/expected.ts';
import { comparable, ignoring } from '../compare/payloads.ts';
import { distinctFailures, type EvaluationOptions, type Sent } from '../harness.ts';
import { describeUnapproved, describeUnrecorded, describeWaits } from '../notes.ts';
import { expectedAnswers, isStreamed, skipper } from './messages.ts';
import { type Playback, type PlaybackOptions, playScenario } from './playback.ts';

export interface AnswerChange {
  /** `missing` was recorded and not sent now; `extra` the other way round. */
  type: 'same' | 'missing' | 'extra';
  payload: string;
}

export interface ReplayResult extends Verdict {
  passed: boolean;
  agents: { agent: string; changes: AnswerChange[] }[];
  /** The model calls that were not as recorded, each with a diff. */
  requests: Pick<RequestDifference, 'agent' | 'diff'>[];
}

export interface ReplayRequest extends EvaluationOptions, Pick<PlaybackOptions, 'realTime' | 'overdueMs'> {
  /** Calls the model, in place of answering from the scenario's recording. */
  live?: boolean;
}

/** Plays a scenario to fresh copies of its agents, in a scratch deployment, and compares their answers. */
export async function replayScenario(scenario: Scenario, options: ReplayRequest): Promise<ReplayResult> {
  const recording = options.live ? undefined : scenario.recording;
  // The nearest reply lets the agent go on, so that a changed prompt is reported as that and not as its fallout.
  const replay = recording && ({ recording, whenDifferent: 'nearest' } as const);
  return judgeReplay(
    scenario,
    await playScenario(scenario, { ...options, replay }),
    options.patience.patienceMs,
  );
}

/** What an agent sent that is compared: neither skipped, nor a heartbeat. */
export function answersIn({ sent }: Pick<Playback, 'sent'>, scenario: Scenario, agent: string): Sent[] {
  const isSkipped = skipper(scenario);
  return sent.filter(
    (each) => each.name === agent && !isSkipped(agent, each.line) && !isBackground(each, scenario.background),
  );
}

export function judgeReplay(scenario: Scenario, playback: Playback, patienceMs: number): ReplayResult {
  const { ignore, skip, ordered, background } = scenario;
  const expected = expectedAnswers(scenario);
  const absent = playback.failures.length > 0 ? [] : absentFrom(playback.sent, background);
  const agents = [...expected].map(([agent, answers]) => {
    const actual = answersIn(playback, scenario, agent).map(({ payload }) => payload);
    const unsent = absent
      .filter(({ from }) => from === agent)
      .map((each): AnswerChange => ({ type: 'missing', payload: textOf(each) }));
    return { agent, changes: [...diffAnswers(answers, actual, scenario), ...unsent] };
  });
  const count = (changes: AnswerChange[], type: AnswerChange['type']) =>
    changes.filter((each) => each.type === type).length;
  const requests = changedRequests(scenario, playback);
  const all = [...expected.values()].flat();
  const { model, modelCalls } = playback;

  const verdict = decideVerdict({
    compared: all.filter(isComparable).length,
    differences: agents.reduce(
      (sum, { changes }) => sum + Math.max(count(changes, 'missing'), count(changes, 'extra')),
      requests.length,
    ),
    failures: distinctFailures(playback),
    ignored: [
      ...describeVarying(all),
      ...ignore.map((field) => `the field "${field}"`),
      ...skip.map((filter) => `messages that match ${filter}`),
      ...(playback.sent.some(({ line }) => isStreamed(line)) ? ['the text streamed ahead of an answer'] : []),
      ...describeBackground(background),
      ...(ordered ? [] : ['the order of the answers']),
      ...(model && scenario.varying_request_lines.length > 0
        ? [
            `${plural(scenario.varying_request_lines.length, 'line')} of the model's requests, seen to vary between runs`,
          ]
        : []),
      ...(model?.clockIgnored
        ? [`the present time in ${plural(model.clockIgnored, 'request')} to the model`]
        : []),
    ],
    notes: [
      ...describeWaits(patienceMs, playback),
      ...describeUnapproved(playback),
      ...describeUnrecorded(playback),
      ...(model?.answered ? [`${plural(model.answered, 'model call')} got the recorded reply.`] : []),
      ...(!model && modelCalls > 0 ? ['The model was called live.'] : []),
    ],
  });
  return { ...verdict, passed: verdict.verdict === 'same', agents, requests };
}

const textOf = ({ payload, varies }: Expected, ignore?: readonly string[]) =>
  comparable(payload, ignoring(varies, ignore));

export function diffAnswers(
  expected: readonly Expected[],
  actual: readonly unknown[],
  { ignore, ordered }: Pick<Scenario, 'ignore' | 'ordered'>,
): AnswerChange[] {
  const before = expected.map((each) => textOf(each, ignore));
  const isInPlace = (each: Expected, at: number) =>
    textOf({ ...each, payload: actual[at] }, ignore) === before[at];
  if (expected.length === actual.length && expected.every(isInPlace))
    return before.map((payload) => ({ type: 'same', payload }));

  const pairs = match(expected, actual, ignore);
  const partners = new Map(pairs.map((found, at) => [found, before[at]]));
  const missing = expected.filter((_, at) => pairs[at] === undefined);
  // A changed answer is blanked like the one that it replaces, so that an ignored value does not look like the cause.
  const changedText = (payload: unknown) =>
    textOf({ payload, varies: closest(payload, missing, (each) => each.payload)?.varies ?? [] }, ignore);
  const after = actual.map((payload, at) => partners.get(at) ?? changedText(payload));
  const parts = ordered ? diffArrays(before, after) : diffArrays(before.toSorted(), after.toSorted());
  return parts.flatMap(({ added, removed, value }) =>
    value.map((payload): AnswerChange => ({ type: added ? 'extra' : removed ? 'missing' : 'same', payload })),
  );
}

/** The lines that a diff removes, or adds. */
export function changedLines(diff: string, sign: '-' | '+'): string[] {
  const lines = diff.split('\n');
  return lines
    .slice(lines.findIndex((line) => line.startsWith('@@')) + 1)
    .flatMap((line) => (line.startsWith(sign) ? line.slice(1) : []));
}

function changedRequests(
  { recording, varying_request_lines: varying }: Scenario,
  { model, failures }: Playback,
): ReplayResult['requests'] {
  if (!model || !recording) return [];
  const isExplained = ({ kind, diff }: RequestDifference) => {
    const removed = changedLines(diff, '-');
    // A diff that was cut short, or could not be made, does not show all that changed.
    const isWhole = diff.endsWith('\n');
    return (
      kind === 'changed' &&
      isWhole &&
      removed.length === changedLines(diff, '+').length &&
      removed.every((line) => varying.includes(line))
    );
  };
  const changed = model.differences
    .filter((each) => !isExplained(each))
    .map(({ agent, diff }) => ({ agent, diff }));
  const asked = new Set(model.differences.map(({ nearest }) => nearest));
  const unused = failures.length > 0 ? [] : model.unused.filter((index) => !asked.has(index));
  const dropped = unused.map((index) => ({
    agent: recording.calls[index]?.agent ?? '',
    diff: 'A recorded call to the model was not made.',
  }));
  return [...changed, ...dropped];
}
