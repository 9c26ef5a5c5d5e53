import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import type { ScratchDeployment, ScratchLaunch } from '../../deployment/scratch/scratch-deployment.ts';
import type { TrialReport } from '../../model/evaluation/trial.ts';
import type { Recording } from '../../model/loom/recording.ts';
import { SCRIPTED } from '../../model/loom/threads.ts';
import { composeLine } from '../../protocol/compose-line.ts';
import type { InterceptedLine } from '../../relay/events.ts';
import { allOf, type EvaluationOptions, Harness, type Transcript } from '../harness.ts';
import { describeUnapproved, describeUnrecorded, describeWaits } from '../notes.ts';
import { judgeTrial } from './judge.ts';

/** A parent, or the result. */
export interface Contestant {
  /** Unique within its side. */
  name: string;
  /** Makes a fresh folder for it inside the deployment's, and says what it is started with. */
  prepare(scratch: ScratchDeployment): Pick<ScratchLaunch, 'folder' | 'secrets' | 'agent'>;
}

export interface Trial extends EvaluationOptions {
  parents: Contestant[];
  result: Contestant;
  /** Payloads, as JSON text. */
  messages: string[];
}

interface Played extends Transcript {
  recording?: Recording;
  liveCalls: number;
}

/** A coin falls the same way this many times in a row only once in sixteen trials. */
const MOST_REPEATS = 4;

/**
 * Plays the same messages to the parents, together, and then to the result. The parents call their models, and the
 * result gets the same replies wherever it asks the same. Where answers differ, the parents are run again, to learn
 * whether they differ from themselves too. The caller has the user's trust for all of them.
 */
export async function runTrial(trial: Trial): Promise<TrialReport> {
  const { parents, result, messages, patience, onProgress } = trial;
  const lines = messages.map(envelopeOf);
  onProgress?.('Playing the messages to the parents');
  const first = await play(trial, parents, lines);
  const { recording } = first;

  onProgress?.('Playing the messages to the result');
  const isPlayable = first.failures.length === 0;
  // Only a run with no messages can show what an agent sends by itself. It lasts as long as the others, since a slow
  // heartbeat would otherwise count as an answer.
  const pauses = Array.from({ length: Math.max(1, lines.length) }, () => undefined);
  const [ofResult, quiet] = await allOf([
    play(trial, [result], lines, recording),
    isPlayable && first.waits.length > 0 ? play(trial, parents, pauses, recording) : undefined,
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
  while (report.mayVary && repeats.length < MOST_REPEATS) {
    onProgress?.('Running the parents again, to see what varies between their own runs');
    repeats.push(
      ...(await allOf([play(trial, parents, lines, recording), play(trial, parents, lines, recording)])),
    );
    report = judge();
  }

  const liveCalls = [first, ofResult, quiet, ...repeats].reduce((sum, run) => sum + (run?.liveCalls ?? 0), 0);
  const calls =
    liveCalls > 0
      ? [
          `The model was called ${plural(liveCalls, 'time')}; a request that it had answered already got the same reply.`,
        ]
      : [];
  const { mayVary: _, ...verdict } = report;
  return {
    ...verdict,
    notes: [
      ...describeWaits(patience.patienceMs, first, ofResult),
      ...describeUnapproved(first, ofResult),
      ...describeUnrecorded(first, ofResult),
      ...calls,
    ],
  };
}

/** A step with no line only waits. */
async function play(
  trial: Trial,
  side: Contestant[],
  lines: (string | undefined)[],
  recording?: Recording,
): Promise<Played> {
  await using harness = await Harness.start({
    ...trial,
    recordsAll: true,
    replay: recording && { recording, whenDifferent: 'live' },
  });
  // Strands hear each other from the first line, so what one parent says must wait for the others to connect.
  const early: InterceptedLine[] = [];
  harness.onLine = (_, line) => void early.push(line);
  await allOf(
    side.map(async ({ name, prepare }) =>
      harness.start({ name, trusted: true, ...prepare(harness.scratch) }),
    ),
  );
  harness.onLine = (_, line) => line.release();
  for (const line of early) line.release();

  if (!harness.halted) await harness.settle();
  for (const line of lines) {
    if (harness.halted) break;
    harness.step++;
    if (line !== undefined) harness.inject(line);
    await harness.settle();
  }

  const transcript = harness.transcript(() => "an agent's address");
  const { deployment } = harness.scratch;
  if (recording) return { ...transcript, liveCalls: deployment.replayer?.report().differences.length ?? 0 };
  const made =
    deployment.modelCalls.begun > 0
      ? await deployment.recording()
      : { version: 1 as const, parts: [], calls: [] };
  return {
    ...transcript,
    recording: made,
    liveCalls: made.calls.filter(({ provider }) => provider !== SCRIPTED).length,
  };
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
