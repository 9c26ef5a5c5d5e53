import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import type { TrialReport, TrialStep } from '../../model/evaluation/trial.ts';
import { addTotals, noTotals } from '../../model/loom/threads.ts';
import { composeLine } from '../../protocol/compose-line.ts';
import { allOf, type EvaluationOptions } from '../harness.ts';
import { describeUnapproved, describeUnrecorded, describeWaits } from '../notes.ts';
import { judgeTrial } from './judge.ts';
import { type Contestant, type Input, type Played, play, typedForm } from './play.ts';

export interface Trial extends EvaluationOptions {
  parents: Contestant[];
  result: Contestant;
  /** Payloads, as JSON text. */
  messages: string[];
  /** Sends each as a message, even to an agent that answers asks. */
  asMessages?: boolean;
}

/** A coin falls the same way this many times in a row only once in sixteen trials. */
const MOST_REPEATS = 4;

/**
 * Plays the same messages to the parents, together, and then to the result. The parents call their models, and the
 * result gets the same replies wherever it asks the same. Where answers differ, the parents are run again, to learn
 * whether they differ from themselves too. The caller has the user's trust for all of them.
 */
export async function runTrial(trial: Trial): Promise<TrialReport> {
  const { parents, result, messages, asMessages, patience, onProgress } = trial;
  const inputs = messages.map((text, at) => ({ text, line: envelopeOf(text, at) }));
  onProgress?.('Playing the messages to the parents');
  const first = await play(trial, { side: parents, inputs, asMessages });
  const again = { side: parents, inputs, asMessages, after: first };

  onProgress?.('Playing the messages to the result');
  const isPlayable = first.failures.length === 0;
  // Only a run with no messages can show what an agent sends by itself. It lasts as long as the others, since a slow
  // heartbeat would otherwise count as an answer.
  const pauses = Array.from({ length: Math.max(1, inputs.length) }, () => undefined);
  const [ofResult, quiet] = await allOf([
    play(trial, { ...again, side: [result] }),
    isPlayable && first.waits.length > 0 ? play(trial, { ...again, inputs: pauses }) : undefined,
  ]);

  const repeats: Played[] = [];
  const judge = () =>
    judgeTrial({
      messages: messages.map(trial.config.secrets.mask),
      first,
      repeats,
      quiet,
      result: ofResult,
    });
  let report = judge();
  // A result that asked its model something new has a cause to differ, so the parents need fewer runs to be cleared.
  const mostRepeats = ofResult.liveCalls > 0 ? 2 : MOST_REPEATS;
  while (report.mayVary && repeats.length < mostRepeats) {
    onProgress?.('Running the parents again, to see what varies between their own runs');
    repeats.push(...(await allOf([play(trial, again), play(trial, again)])));
    report = judge();
  }

  const liveCalls = [first, ofResult, quiet, ...repeats].reduce((sum, run) => sum + (run?.liveCalls ?? 0), 0);
  const { mayVary: _, ...verdict } = report;
  return {
    ...verdict,
    ...withThreads(verdict.steps, first, ofResult),
    notes: [
      ...describeDelivery(first, inputs),
      ...describeWaits(patience.patienceMs, first, ofResult),
      ...describeUnapproved(first, ofResult),
      ...describeUnrecorded(first, ofResult),
      ...describeCalls(liveCalls, ofResult.liveCalls),
    ],
  };
}

/** Gives each step the threads of both sides, and the report their totals. */
function withThreads(
  steps: TrialStep[],
  parents: Played,
  result: Played,
): Pick<TrialReport, 'steps' | 'totals'> {
  const totalOf = ({ threads }: Played) =>
    threads
      .flat()
      .map(({ totals }) => totals)
      .reduce(addTotals, noTotals);
  const totals = { parents: totalOf(parents), result: totalOf(result) };
  if (totals.parents.turns + totals.result.turns === 0) return { steps };
  return {
    totals,
    steps: steps.map((step, at) => ({
      ...step,
      threads: { parents: parents.threads[at] ?? [], result: result.threads[at] ?? [] },
    })),
  };
}

function describeDelivery({ delivery: { asked, programs }, threads }: Played, inputs: Input[]): string[] {
  const told = threads.flat().flatMap(({ events }) => events.filter(({ type }) => type === 'intent'));
  // A report cuts long texts short, so only the start of a message is looked for.
  const isHeard = (input: Input) => told.some(({ text }) => text.includes(typedForm(input).slice(0, 100)));
  const isUnheard = programs.length > 0 && told.length > 0 && inputs.length > 0 && !inputs.some(isHeard);
  return [
    ...(asked.length > 0 ? [`Each message was an ask to ${asked.join(' and ')}.`] : []),
    ...programs.map((name) => `${name} ran once for each message, with that on its standard input.`),
    ...(isUnheard
      ? ['No model was told the text of any message. Check that the program reads its standard input.']
      : []),
  ];
}

function describeCalls(liveCalls: number, ofResult: number): string[] {
  if (liveCalls === 0) return [];
  const caveat = `${plural(ofResult, 'request')} of the result had no match among its parents'. A model may answer differently even to the same request, so one run does not show what caused a difference.`;
  return [
    `The model was called ${plural(liveCalls, 'time')}; a request that it had answered already got the same reply.`,
    ...(ofResult > 0 ? [caveat] : []),
  ];
}

function envelopeOf(text: string, index: number): string {
  try {
    return composeLine({ text });
  } catch (cause) {
    const { code, message, hint } = errorInfo(cause);
    const reason = code === 'bad_json' ? ' is not valid JSON.' : `: ${message}`;
    throw new ConclaveError(code, `Message ${index + 1}${reason}`, { hint, cause });
  }
}
