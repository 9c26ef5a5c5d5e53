import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConclaveError } from '../../base/errors.ts';
import { makeRecording } from '../../gateway/replay/make-recording.ts';
import type { SavedScenario, Scenario, ScenarioRequest } from '../../model/evaluation/scenario.ts';
import { defaultPatience } from '../../model/evaluation/settlement.ts';
import type { RemoteStore } from '../../store/remote.ts';
import { learnBackground, resembles } from '../compare/background.ts';
import { payloadOf } from '../compare/payloads.ts';
import { allOf, type EvaluationOptions } from '../harness.ts';
import { writeScenario } from './file.ts';
import { learnScenario } from './learn.ts';
import { lineOf } from './messages.ts';
import { HEARTBEAT_WAITS, type Playback, playScenario } from './playback.ts';
import { departureFromHistory, requireSound, unsteady, withKnownCauses } from './refusals.ts';
import { judgeReplay, type ReplayResult } from './replay.ts';
import { draftScenario, readStretch, withAnswers } from './stretch.ts';

export interface SaveOptions extends Omit<EvaluationOptions, 'patience'> {
  /** The workspace's history. */
  store: RemoteStore;
}

/** Runs are added two at a time for as long as something is unexplained, up to this many. */
const MOST_RUNS = 5;
/** Runs are at least this far apart, so that a time in whole seconds is seen to vary. */
const RUN_GAP_MS = 1000;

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
  const quiet = await play({ ...recorded, messages: [] }, HEARTBEAT_WAITS);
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
    if (problem) throw withKnownCauses(problem, stretch, first);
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
