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
  /** A run with no input. Step 0 is its start, and step 1 a further wait. */
  quiet: readonly Sent[];
  /** Runs of the unchanged agents, all with the same inputs. */
  runs: readonly (readonly Sent[])[];
  inputs: number;
}

const kindOf = ({ name, sender, payload }: Sent) => `${name}\n${sender}\n${outlineOf(payload)}`;

/** Finds them by running, and by what the runtime says sent each line: never by how a payload looks. */
export function learnBackground({ quiet, runs, inputs }: BackgroundEvidence): Background[] {
  const ofQuiet = Map.groupBy(quiet, kindOf);
  const ofRuns = runs.map((run) => Map.groupBy(run, kindOf));
  const kinds = new Set([ofQuiet, ...ofRuns].flatMap((groups) => [...groups.keys()]));
  return [...kinds].flatMap((kind) => {
    const unasked = ofQuiet.get(kind) ?? [];
    const asked = ofRuns.map((groups) => groups.get(kind) ?? []);
    const [first] = [...unasked, ...asked.flat()];
    if (!first) return [];
    const counts = new Set(asked.map(({ length }) => length));
    // A timer may also empty an outbox, and what it sends then are answers.
    const byClock =
      first.sender === 'timer' && (unasked.length > 0 || counts.size > 1 || Math.max(...counts) > inputs);
    const keepsComing = unasked.some(({ step }) => step > 0);
    const samples =
      byClock || first.sender === 'armed_timer' ? [...unasked, ...asked.flat()] : keepsComing ? unasked : [];
    if (samples.length === 0) return [];
    const varies = new Set(
      samples.flatMap(({ payload }) => differences(first.payload, payload).map(({ path }) => path)),
    );
    return { from: first.name, sender: first.sender, payload: first.payload, varies: [...varies].sort() };
  });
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

export function describeBackground({ from, payload, varies }: Background): string {
  return `how often ${from || 'an agent'} sends ${comparable(payload, ignoring(varies)).slice(0, 120)} by itself`;
}

function isSource({ from, sender }: Background, sent: Sent): boolean {
  return sent.sender === sender && (from === '' || from === sent.name);
}
