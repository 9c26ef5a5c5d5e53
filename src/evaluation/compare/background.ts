import type { SenderKind } from '../../model/agents/reports.ts';
import type { Sent } from '../harness.ts';
import type { Expected } from './expected.ts';
import { comparable, differences, ignoring, outlineOf } from './payloads.ts';

/**
 * Messages that an agent keeps sending by itself, such as heartbeats. How many there are depends on the clock, so
 * only their presence is compared.
 */
export interface Background extends Expected {
  /** Empty when any agent may send it. */
  from: string;
  sender: SenderKind;
}

export interface BackgroundEvidence {
  /** A run with no input. Step 0 is its start, and each later step a further wait. */
  quiet: readonly Sent[];
  /** Runs of the unchanged agents, all with the same inputs. */
  runs: readonly (readonly Sent[])[];
  inputs: number;
}

/** The payloads of one outline from one kind of sender of one agent. */
interface Series {
  sender: SenderKind;
  /** In the run with no input. */
  unasked: unknown[];
  /** Whether they went on there after the start. */
  keepsComing: boolean;
  /** In each of the other runs. */
  asked: unknown[][];
}

const kindOf = (from: string, sender: SenderKind, payload: unknown) =>
  `${from}\n${sender}\n${outlineOf(payload)}`;

/** Finds them by running, and by what the runtime says sent each line: never by how a payload looks. */
export function learnBackground({ quiet, runs, inputs }: BackgroundEvidence): Background[] {
  const kindOfSent = ({ name, sender, payload }: Sent) => kindOf(name, sender, payload);
  const payloads = (sent: Sent[] = []) => sent.map(({ payload }) => payload);
  const ofQuiet = Map.groupBy(quiet, kindOfSent);
  const ofRuns = runs.map((run) => Map.groupBy(run, kindOfSent));
  return [...Map.groupBy([...quiet, ...runs.flat()], kindOfSent)].flatMap(([kind, all]) => {
    const { name: from, sender } = all[0] as Sent;
    const series = {
      sender,
      unasked: payloads(ofQuiet.get(kind)),
      keepsComing: (ofQuiet.get(kind) ?? []).some(({ step }) => step > 0),
      asked: ofRuns.map((groups) => payloads(groups.get(kind))),
    };
    return patternsOf(series, inputs).map((pattern) => ({ from, sender, ...pattern }));
  });
}

/** The first pattern fits every heartbeat of the series. Each further one is a state that it must report. */
function patternsOf(series: Series, inputs: number): Expected[] {
  const { unasked, asked, keepsComing } = series;
  // These change with no input, or from run to run. A path that only the inputs change holds the agent's state.
  const unsteady = varyingPaths(
    unasked,
    asked.flatMap((run) => run.slice(-1)),
  );
  const textOf = (payload: unknown) => comparable(payload, ignoring(unsteady));
  const tallies = asked.map((run) => Map.groupBy(run, textOf));
  const counts = (payload: unknown) => tallies.map((tally) => tally.get(textOf(payload))?.length ?? 0);
  const values = [...new Map(asked.flat().map((payload) => [textOf(payload), payload])).values()];
  const idle = new Set(unasked.map(textOf));
  const caused = values.filter((payload) => !idle.has(textOf(payload)));

  if (!goesByClock(series, caused.map(counts), inputs))
    return keepsComing ? [{ payload: unasked[0], varies: unsteady }] : [];
  const samples = [...unasked, ...asked.flat()];
  // A state that passes between two ticks may be missed, so only one that lasted in every run is looked for.
  const lasted = (payload: unknown) =>
    counts(payload).every((count) => count > 1) ||
    asked.every((run) => run.length > 0 && textOf(run.at(-1)) === textOf(payload));
  const varies = varyingPaths(samples);
  const states = varies.length > unsteady.length ? caused.filter(lasted) : [];
  return [{ payload: samples[0], varies }, ...states.map((payload) => ({ payload, varies: unsteady }))];
}

/**
 * Whether even those messages of a series that the inputs caused are heartbeats. A timer or a plain sender may also
 * empty an outbox, and what it sends then are answers. `repeats` has how often each such value came in each run.
 */
function goesByClock({ sender, unasked, asked }: Series, repeats: number[][], inputs: number): boolean {
  if (sender === 'event') return false;
  if (sender === 'armed_timer') return true;
  const isUneven = (counts: number[]) => new Set(counts).size > 1;
  if (sender === 'loop') return repeats.some((counts) => Math.max(...counts) > 1 && isUneven(counts));
  return (
    unasked.length > 0 ||
    isUneven(asked.map(({ length }) => length)) ||
    repeats.some((counts) => Math.max(...counts) > inputs)
  );
}

/** The paths at which the payloads of any one group differ from each other. */
function varyingPaths(...groups: unknown[][]): string[] {
  const found = groups.flatMap((group) => group.flatMap((payload) => differences(group[0], payload)));
  return [...new Set(found.map(({ path }) => path))].sort();
}

/** Whether a payload has all that is constant in the background message. */
export function resembles({ payload, varies }: Background, other: unknown): boolean {
  const isIgnored = ignoring(varies);
  return (
    outlineOf(other) === outlineOf(payload) && comparable(other, isIgnored) === comparable(payload, isIgnored)
  );
}

/** What another kind of sender sent is an answer, however like a heartbeat it is. */
export function isBackground(sent: Sent, patterns: readonly Background[]): boolean {
  return patterns.some(
    (pattern) =>
      isSource(pattern, sent) &&
      // A timer's later ticks may report state that its first ones did not have.
      (sent.sender.endsWith('timer')
        ? outlineOf(sent.payload) === outlineOf(pattern.payload)
        : resembles(pattern, sent.payload)),
  );
}

/** The background messages that a run never sent. */
export function absentFrom(run: readonly Sent[], patterns: readonly Background[]): Background[] {
  return patterns.filter(
    (pattern) => !run.some((sent) => isSource(pattern, sent) && resembles(pattern, sent.payload)),
  );
}

/** A phrase for each kind of heartbeat, for a verdict's list of what it ignored. */
export function describeBackground(patterns: readonly Background[]): string[] {
  const kinds = Map.groupBy(patterns, ({ from, sender, payload }) => kindOf(from, sender, payload));
  return [...kinds.values()].map(([first]) => {
    const { from, payload, varies } = first as Background;
    return `how often ${from || 'an agent'} sends ${comparable(payload, ignoring(varies)).slice(0, 120)} by itself`;
  });
}

function isSource({ from, sender }: Background, sent: Sent): boolean {
  return sent.sender === sender && (from === '' || from === sent.name);
}
