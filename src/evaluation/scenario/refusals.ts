// The reasons why a stretch of history cannot be saved as a scenario, each with what to do about it.

import { ConclaveError, describeError } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import { MASK } from '../../base/mask.ts';
import type { Scenario } from '../../model/evaluation/scenario.ts';
import { closest, match } from '../compare/expected.ts';
import { comparable, differences, outlineOf } from '../compare/payloads.ts';
import { describeUnapproved, describeUnrecorded } from '../notes.ts';
import { expectedAnswers } from './messages.ts';
import type { Playback } from './playback.ts';
import type { ReplayResult } from './replay.ts';
import { draftScenario, type Stretch, withAnswers } from './stretch.ts';

function cannotSave(message: string, hint: string, context?: Record<string, string>): ConclaveError {
  return new ConclaveError('cannot_pass', `This scenario could not pass, so it was not saved. ${message}`, {
    hint,
    context,
  });
}

/** Throws if an agent failed in this run. */
export function requireSound(playback: Playback): Playback {
  const [failure] = playback.failures;
  if (!failure) return playback;
  throw cannotSave(
    `${failure.name} failed: ${describeError(failure.error)}`,
    'Mend that, or choose another stretch.',
  );
}

/** For a replay of the unchanged agents that did not pass. */
export function unsteady({ agents, requests }: ReplayResult): ConclaveError {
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

/** Puts before the usual advice each way in which the fresh copies are known not to have run as the agents did. */
export function withKnownCauses(
  problem: ConclaveError,
  { messages, agents }: Stretch,
  run: Playback,
): ConclaveError {
  const masked = messages.find(({ sender, content }) => !agents.includes(sender) && content.includes(MASK));
  const causes = [
    ...(masked ? [`Message ${masked.id} is played with ${MASK} in place of its secret.`] : []),
    ...describeUnapproved(run),
    ...describeUnrecorded(run),
  ];
  if (causes.length === 0) return problem;
  const hint = `${causes.join(' ')} If that is the cause, choose a stretch without it. If not: ${problem.info.hint}`;
  return ConclaveError.from({ ...problem.info, hint });
}

/** A scenario must expect what really happened, and not only what fresh agents happen to agree on. */
export function departureFromHistory(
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
