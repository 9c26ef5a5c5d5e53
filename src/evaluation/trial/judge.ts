import { plural } from '../../base/format.ts';
import type { TrialAnswer, TrialReport, TrialStep } from '../../model/evaluation/trial.ts';
import { decideVerdict } from '../../model/evaluation/verdict.ts';
import { readablePayload } from '../../model/messages/payload.ts';
import { stringifyPayload } from '../../protocol/encode.ts';
import {
  absentFrom,
  type Background,
  describeBackground,
  isBackground,
  learnBackground,
} from '../compare/background.ts';
import {
  compareRuns,
  describeVarying,
  type Expected,
  expectedOf,
  isComparable,
  match,
} from '../compare/expected.ts';
import { distinctFailures, type Sent, type Transcript } from '../harness.ts';

/** The runs of one trial. All but `result` are of the parents. */
export interface TrialRuns {
  messages: string[];
  first: Transcript;
  repeats: Transcript[];
  quiet: Transcript | undefined;
  result: Transcript;
}

/** One side's answer to one message. */
interface Row extends Expected {
  sent: Sent;
  matched: boolean;
}

/** `mayVary` is true when a step differs in a way that a further run of the parents could explain. */
export function judgeTrial(runs: TrialRuns): TrialReport & { mayVary: boolean } {
  const { messages, first, repeats, quiet, result } = runs;
  // The result is one agent, so it does not count which parent sent a message.
  const unnamed = ({ sent }: Transcript) => sent.map((each) => ({ ...each, name: '' }));
  const background = learnBackground({
    quiet: quiet ? unnamed(quiet) : [],
    runs: [first, ...repeats].map(unnamed),
    inputs: messages.length,
  });
  const inputs = [null, ...messages];
  const answersOf = ({ sent }: Transcript) => {
    const byStep = Map.groupBy(
      sent.filter((each) => !isBackground(each, background)),
      ({ step }) => step,
    );
    return inputs.map((_, step) => byStep.get(step) ?? []);
  };

  const parents = expectedRows(answersOf(first), repeats.map(answersOf));
  const results = answersOf(result).map((answers) =>
    answers.map((sent): Row => ({ sent, payload: sent.payload, varies: [], matched: false })),
  );
  for (const [step, rows] of parents.entries()) pairUp(rows, results[step] ?? []);
  const hasSeveral = parents.some((rows) => rows.length > 1);
  const late = pairLateAnswers(parents, results);
  // A slow heartbeat that even a run of the parents ended without cannot be asked of the result.
  const missed = [first, ...repeats].flatMap(({ sent }) => absentFrom(sent, background));
  addBackground(
    parents,
    background.filter((each) => !missed.includes(each)),
    result,
  );

  const failedSteps = new Set([...first.failures, ...result.failures].map(({ step }) => step));
  const steps = inputs.map((input, step) =>
    stepOf(input, parents[step] ?? [], results[step] ?? [], failedSteps.has(step)),
  );
  const unmatched = (rows: Row[] = []) => rows.filter(({ matched }) => !matched).length;
  const verdict = decideVerdict({
    compared: parents.slice(1).flat().filter(isComparable).length,
    differences: inputs.reduce(
      (sum, _, step) => sum + Math.max(unmatched(parents[step]), unmatched(results[step])),
      0,
    ),
    failures: distinctFailures(first, result),
    ignored: [
      ...describeVarying(parents.flat()),
      ...describeBackground(background),
      ...(late > 0 ? [`which message ${plural(late, 'late answer')} followed`] : []),
      ...(hasSeveral ? ['the order of the answers to one message'] : []),
    ],
    notes: [],
  });
  // With no parent to answer, there is nothing that the result could differ from.
  const isVoid = first.failures.length > 0 && verdict.compared === 0;
  return {
    ...verdict,
    verdict: isVoid ? 'nothing_compared' : verdict.verdict,
    steps,
    mayVary: result.sent.length > 0 && steps.some((step) => step.verdict === 'differs'),
  };
}

function expectedRows(first: Sent[][], repeats: Sent[][][]): Row[][] {
  const payloads = (answers: Sent[] = []) => answers.map(({ payload }) => payload);
  const seen = repeats.flatMap((again) =>
    first.flatMap((answers, step) => compareRuns(payloads(answers), payloads(again[step]))),
  );
  return first.map((answers) =>
    expectedOf(payloads(answers), seen).map((expected, at) => ({
      ...expected,
      sent: answers[at] as Sent,
      matched: false,
    })),
  );
}

/** Marks the rows that have a partner, and gives how many pairs there are. */
function pairUp(expected: Row[], actual: Row[]): number {
  const pairs = match(
    expected,
    actual.map(({ payload }) => payload),
  );
  for (const [at, row] of expected.entries()) {
    const partner = actual[pairs[at] ?? -1];
    if (partner) row.matched = partner.matched = true;
  }
  return pairs.filter((found) => found !== undefined).length;
}

/**
 * An answer that outlasted the wait comes under a later message, so one side has too few there and too many
 * elsewhere. Those are compared over the whole run. A step with as many on both sides has really changed, and
 * so has any step of agents that reported when they were done.
 */
function pairLateAnswers(parents: Row[][], results: Row[][]): number {
  if ([...parents, ...results].flat().every(({ sent }) => sent.isTimely)) return 0;
  const isUneven = (step: number) => parents[step]?.length !== results[step]?.length;
  const [from, to] = [
    parents.findIndex((_, step) => isUneven(step)),
    parents.findLastIndex((_, step) => isUneven(step)),
  ];
  const open = (side: Row[][]) =>
    side
      .slice(from, to + 1)
      .flat()
      .filter(({ matched }) => !matched);
  return from === -1 ? 0 : pairUp(open(parents), open(results));
}

/** Shows each heartbeat that the result lacks once, under the start. */
function addBackground(parents: Row[][], background: Background[], result: Transcript): void {
  if (result.failures.length > 0) return;
  for (const { payload, sender } of absentFrom(result.sent, background)) {
    const sent = { name: '', line: stringifyPayload(payload), payload, sender, isTimely: false, step: 0 };
    parents[0]?.push({ sent, payload, varies: [], matched: false });
  }
}

function stepOf(input: string | null, parents: Row[], result: Row[], failed: boolean): TrialStep {
  const shown = ({ sent, matched }: Row): TrialAnswer => ({
    name: sent.name,
    payload: readablePayload(sent.line),
    matched,
  });
  const differs = [...parents, ...result].some(({ matched }) => !matched);
  const compared = differs ? 'differs' : parents.some(isComparable) ? 'same' : 'nothing_compared';
  return {
    input,
    parents: parents.map(shown),
    result: result.map(shown),
    verdict: failed ? 'failed' : compared,
  };
}
