import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConclaveError, describeError, errorInfo } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import { MASK } from '../../base/mask.ts';
import { makeRecording } from '../../gateway/replay/make-recording.ts';
import type { SavedScenario, Scenario, ScenarioRequest } from '../../model/evaluation/scenario.ts';
import { defaultPatience } from '../../model/evaluation/settlement.ts';
import type { RemoteStore } from '../../store/remote.ts';
import { learnBackground, resembles } from '../compare/background.ts';
import { closest, match } from '../compare/expected.ts';
import { comparable, differences, outlineOf, payloadOf } from '../compare/payloads.ts';
import { allOf, type EvaluationOptions } from '../harness.ts';
import { writeScenario } from './file.ts';
import { learnScenario } from './learn.ts';
import { expectedAnswers, lineOf } from './messages.ts';
import { type Playback, playScenario } from './playback.ts';
import { judgeReplay, type ReplayResult } from './replay.ts';
import { draftScenario, readStretch, type Stretch } from './stretch.ts';

export interface SaveOptions extends Omit<EvaluationOptions, 'patience'> {
  /** The workspace's history. */
  store: RemoteStore;
}

/** Runs are added two at a time for as long as something is unexplained, up to this many. */
const MOST_RUNS = 5;
/** Runs are at least this far apart, so that a time in whole seconds is seen to vary. */
const RUN_GAP_MS = 1000;
/** An answer that came this long after the stretch is not waited for, though it still counts if it comes. */
const ANSWER_REACH_MS = 120_000;

/**
 * Makes a scenario of a stretch of history. It is played to the unchanged agents several times, on the model's
 * recorded replies, to learn what varies. It is written only if it then passes, and holds what really happened.
 */
export async function saveScenario(request: ScenarioRequest, given: SaveOptions): Promise<SavedScenario> {
  const { config, store, signal, onProgress } = given;
  const file = join(config.workspace.root, 'scenarios', `${request.name.replace(/\.json$/, '')}.json`);
  requireFree(file, request);
  const stretch = await readStretch(store, config.workspace, request);
  const { messages, agents } = stretch;
  if (messages.length === 0 || agents.length === 0) {
    throw new ConclaveError('empty_scenario', 'A scenario needs at least one message and one agent.', {
      hint: 'Widen the stretch, or name an agent.',
    });
  }
  const from = Math.min(messages[0]?.at ?? 0, ...stretch.runs.map(({ connectedAt }) => connectedAt));
  const recording = await makeRecording({ store, secrets: config.secrets }, { agents, from });
  const { patienceMs } = request.patience;
  const options = { ...given, patience: request.patience, learning: true };
  const play = async (scenario: Scenario, extraWaits = 0) => {
    const replay = { recording: scenario.recording ?? recording, whenDifferent: 'nearest' } as const;
    return requireSound(await playScenario(scenario, { ...options, replay, extraWaits }));
  };

  onProgress?.('Starting the agents, to see what they send by themselves');
  const recorded = {
    ...draftScenario(withAnswers(stretch)),
    ignore: request.ignore,
    patience_ms: patienceMs === defaultPatience.patienceMs ? undefined : patienceMs,
  };
  const quiet = await play({ ...recorded, messages: [] }, 2);
  const background = learnBackground({ quiet: quiet.sent, runs: [], inputs: 0 }) as Scenario['background'];
  const isAwaited = (message: Scenario['messages'][number]) =>
    message.process ||
    !background.some((each) => each.from === message.from && resembles(each, payloadOf(lineOf(message))));

  onProgress?.('Playing the messages to them');
  const first = await play({ ...recorded, background, messages: recorded.messages.filter(isAwaited) });
  const runs: Playback[] = [];
  let scenario = learnScenario({ recorded, recording, quiet, first, runs });
  for (;;) {
    onProgress?.('Playing them again, to see what varies');
    await sleep(RUN_GAP_MS, undefined, { signal });
    runs.push(...(await allOf([play(scenario), play(scenario)])));
    scenario = learnScenario({ recorded, recording, quiet, first, runs });
    const checks = runs.map((run) => judgeReplay(scenario, run, patienceMs));
    const failed = checks.find(({ verdict }) => verdict === 'differs');
    const problem = failed ? unsteady(failed) : departureFromHistory(scenario, stretch, quiet);
    if (problem && runs.length + 1 < MOST_RUNS) continue;
    if (problem) throw maskedInput(stretch, problem) ?? problem;
    const { passed, agents: _agents, requests: _requests, ...check } = checks[0] as ReplayResult;
    if (!passed) {
      throw new ConclaveError(
        'empty_scenario',
        'The agents give no answer in this stretch that could be compared.',
        {
          hint: 'Choose a stretch in which they answer.',
        },
      );
    }
    requireFree(file, request);
    writeScenario(file, scenario);
    return { file, check };
  }
}

function requireFree(file: string, { replace }: ScenarioRequest): void {
  if (!existsSync(file) || replace) return;
  throw new ConclaveError('already_exists', 'There is already a scenario of that name.', {
    where: { file },
    hint: 'Choose another name, or replace it.',
  });
}

/** The stretch, with what its agents sent between its end and the next input. */
function withAnswers(stretch: Stretch): Stretch {
  const { messages, later, agents } = stretch;
  const next = later.findIndex(({ sender }) => !agents.includes(sender));
  const soon = (messages.at(-1)?.at ?? 0) + ANSWER_REACH_MS;
  return {
    ...stretch,
    messages: [...messages, ...later.slice(0, next === -1 ? undefined : next).filter(({ at }) => at < soon)],
  };
}

function cannotSave(message: string, hint: string, context?: Record<string, string>): ConclaveError {
  return new ConclaveError('cannot_pass', `This scenario could not pass, so it was not saved. ${message}`, {
    hint,
    context,
  });
}

function requireSound(playback: Playback): Playback {
  const [failure] = playback.failures;
  if (!failure) return playback;
  throw cannotSave(
    `${failure.name} failed: ${describeError(failure.error)}`,
    'Mend that, or choose another stretch.',
  );
}

function unsteady({ agents, requests }: ReplayResult): ConclaveError {
  const [request] = requests;
  if (request) {
    const message = `A fresh ${request.agent} does not ask its model what was recorded.\n${request.diff.slice(0, 1500)}\n`;
    return cannotSave(
      message,
      'Begin where the agent started. If it has changed, or its recording is off, talk to it again first.',
    );
  }
  const [example] = agents.flatMap(({ agent, changes }) =>
    changes.flatMap(({ type, payload }) =>
      type === 'same' ? [] : `${agent} sends ${payload.slice(0, 200)}`,
    ),
  );
  return cannotSave(
    `${example} in some runs and not in others.`,
    'Leave that agent out, or choose a stretch without that message.',
  );
}

/** The history keeps no secret, so an input that held one is not played as the agents first heard it. */
function maskedInput({ messages, agents }: Stretch, cause: ConclaveError): ConclaveError | undefined {
  const input = messages.find(({ sender, content }) => !agents.includes(sender) && content.includes(MASK));
  if (!input) return undefined;
  const { code, message, hint, context } = errorInfo(cause);
  return new ConclaveError(code, message, {
    hint: `Message ${input.id} is played with ${MASK} in place of its secret. If the agent checks it, test its sender too, or choose a stretch without it. If not: ${hint}`,
    context,
  });
}

/** A scenario must expect what really happened, and not only what fresh agents happen to agree on. */
function departureFromHistory(
  scenario: Scenario,
  stretch: Stretch,
  quiet: Playback,
): ConclaveError | undefined {
  const within = expectedAnswers(draftScenario(withAnswers(stretch)));
  const reach = expectedAnswers(
    draftScenario({ ...stretch, messages: [...stretch.messages, ...stretch.later] }),
  );
  for (const [agent, expected] of expectedAnswers(scenario)) {
    const recorded = (reach.get(agent) ?? []).map(({ payload }) => payload);
    // What an agent says as it starts need not be in a stretch that begins later.
    const greetings = quiet.sent.filter(({ name }) => name === agent).map(({ payload }) => payload);
    const pairs = match(expected, [...recorded, ...greetings], scenario.ignore);
    const isHeartbeat = (payload: unknown) =>
      scenario.background.some(
        (each) => each.from === agent && outlineOf(each.payload) === outlineOf(payload),
      );
    const paired = new Set(pairs);
    const unsent = recorded
      .slice(0, within.get(agent)?.length)
      .filter((payload, at) => !paired.has(at) && !isHeartbeat(payload));
    const unrecorded = expected.filter((_, at) => pairs[at] === undefined).map(({ payload }) => payload);
    if (unsent.length + unrecorded.length > 0)
      return departure(
        agent,
        unsent,
        unrecorded,
        recorded.filter((_, at) => !paired.has(at)),
      );
  }
  return undefined;
}

function departure(agent: string, unsent: unknown[], unrecorded: unknown[], open: unknown[]): ConclaveError {
  const text = (payload: unknown) => comparable(payload).slice(0, 200);
  const hint =
    'It may have had state before the first message, or have changed since. Begin where it started';
  const [fresh] = unrecorded;
  if (unrecorded.length === 0) {
    return cannotSave(
      `A fresh ${agent} does not send ${plural(unsent.length, 'recorded message')}, such as ${text(unsent[0])}.`,
      `${hint}.`,
    );
  }
  const then = closest(fresh, open, (payload) => payload);
  if (then === undefined)
    return cannotSave(
      `A fresh ${agent} sends ${text(fresh)}, which is not in the history.`,
      `${hint}, or wait for its answers.`,
    );
  const fields = differences(then, fresh)
    .map(({ path }) => path.replace(/\[\d+\]/g, ''))
    .filter(Boolean)
    .join(', ');
  const ignore = fields && `, or ignore ${fields}`;
  return cannotSave(
    `${agent} sent ${text(then)}, and a fresh one always sends ${text(fresh)}.`,
    `${hint}${ignore}.`,
    { fields },
  );
}
