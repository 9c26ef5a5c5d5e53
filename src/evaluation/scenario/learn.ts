import type { Json } from '../../base/json.ts';
import type { Scenario, ScenarioMessage } from '../../model/evaluation/scenario.ts';
import type { Recording } from '../../model/loom/recording.ts';
import { stringifyPayload } from '../../protocol/encode.ts';
import { learnBackground } from '../compare/background.ts';
import { compareRuns, expectedOf } from '../compare/expected.ts';
import type { Sent } from '../harness.ts';
import { bodyOf, expectedAnswers, lineOf } from './messages.ts';
import type { Playback } from './playback.ts';
import { answersIn, changedLines, diffAnswers } from './replay.ts';

/** Runs of the unchanged agents. */
export interface Evidence {
  /** The history that `first` was played from, and the model calls made since it began. */
  recorded: Scenario;
  recording: Recording;
  /** With no input. */
  quiet: Playback;
  first: Playback;
  /** Replays of the scenario that was made of `first`. */
  runs: Playback[];
}

/** The scenario that expects what the first run sent, but for what the others show to vary. */
export function learnScenario({ recorded, recording, quiet, first, runs }: Evidence): Scenario {
  const { agents } = recorded;
  const inputs = recorded.messages.filter(({ from }) => !agents.includes(from)).length;
  const background = learnBackground({
    quiet: quiet.sent,
    runs: [first, ...runs].map(({ sent }) => sent),
    inputs,
  }).map((each) => ({
    ...each,
    payload: JSON.parse(stringifyPayload(each.payload)) as Json,
    varies: [...each.varies],
  }));
  const base = { ...recorded, background };
  const payloadsOf = (run: Playback, agent: string) =>
    answersIn(run, base, agent).map(({ payload }) => payload);

  const varying = new Map<Sent, readonly string[]>();
  for (const agent of agents) {
    const payloads = payloadsOf(first, agent);
    const expected = expectedOf(
      payloads,
      runs.flatMap((run) => compareRuns(payloads, payloadsOf(run, agent))),
    );
    for (const [at, sent] of answersIn(first, base, agent).entries())
      varying.set(sent, expected[at]?.varies ?? []);
  }
  const scenario = {
    ...base,
    messages: messagesOf(first, varying),
    recording: usedPart(recording, first),
    varying_request_lines: varyingRequestLines([first, ...runs]),
  };
  const keepsOrder = (run: Playback) =>
    [...expectedAnswers(scenario)].every(([agent, expected]) =>
      diffAnswers(expected, payloadsOf(run, agent), scenario).every(({ type }) => type === 'same'),
    );
  return { ...scenario, ordered: runs.every(keepsOrder) && keptRecordedOrder(first, recorded, varying) };
}

function messagesOf(
  { happenings, sent }: Playback,
  varying: ReadonlyMap<Sent, readonly string[]>,
): ScenarioMessage[] {
  let at = 0;
  return happenings.flatMap((happening): ScenarioMessage[] => {
    if ('played' in happening) {
      const { from, at_ms, process } = happening.played;
      at = at_ms;
      return [{ from, at_ms, ...(process ? { process } : bodyOf(lineOf(happening.played))) }];
    }
    const answer = sent[happening.sent] as Sent;
    const varies = varying.get(answer);
    if (!varies) return [];
    const { at_ms = at, relay } = happening.recorded ?? {};
    return [
      {
        from: answer.name,
        at_ms,
        ...bodyOf(answer.line),
        ...(varies.length > 0 && { varies: [...varies] }),
        ...(relay && { relay }),
      },
    ];
  });
}

/** The history is one more run of the unchanged agents, and its order may have been another. */
function keptRecordedOrder(
  { happenings, sent }: Playback,
  { messages }: Scenario,
  answers: ReadonlyMap<Sent, unknown>,
): boolean {
  const places = new Map(messages.map((message, at) => [message, at]));
  const latest = new Map<string, number>();
  return happenings.every((happening) => {
    if ('played' in happening || !happening.recorded || !answers.has(sent[happening.sent] as Sent))
      return true;
    const { from } = happening.recorded;
    const [before = -1, place = -1] = [latest.get(from), places.get(happening.recorded)];
    latest.set(from, place);
    return place > before;
  });
}

/** The calls that the run asked for. The others belong to messages outside the scenario. */
function usedPart(recording: Recording, { model }: Playback): Recording {
  const asked = new Set(model?.differences.map(({ nearest }) => nearest));
  const unused = new Set(model?.unused).difference(asked);
  const calls = recording.calls.filter((_, index) => !unused.has(index));
  const kept = [...new Set(calls.flatMap(({ request }) => request))];
  const indexes = new Map(kept.map((part, index) => [part, index]));
  return {
    ...recording,
    parts: kept.map((part) => recording.parts[part] ?? ''),
    calls: calls.map((call) => ({ ...call, request: call.request.map((part) => indexes.get(part) ?? 0) })),
  };
}

/** The recorded lines of requests in whose place the runs sent different things. */
function varyingRequestLines(runs: Playback[]): string[] {
  const replacements = new Map<string, Set<string | undefined>>();
  for (const { diff } of runs.flatMap(({ model }) => model?.differences ?? [])) {
    const added = changedLines(diff, '+');
    for (const [at, line] of changedLines(diff, '-').entries()) {
      replacements.set(line, (replacements.get(line) ?? new Set()).add(added[at]));
    }
  }
  return [...replacements].flatMap(([line, sent]) => (sent.size > 1 ? line : []));
}
