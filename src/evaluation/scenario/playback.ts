import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../base/node/feed.ts';
import type { Scenario, ScenarioMessage } from '../../model/evaluation/scenario.ts';
import type { ModelReplayOptions, ReplayReport } from '../../model/loom/recording.ts';
import type { InterceptedLine } from '../../relay/events.ts';
import { findAgent } from '../../workspace/agents/folders.ts';
import { requireTrust } from '../../workspace/agents/trust.ts';
import { absentFrom, resembles } from '../compare/background.ts';
import { closest } from '../compare/expected.ts';
import { differences, ignoring, payloadOf, replaceStrings } from '../compare/payloads.ts';
import { type EvaluationOptions, Harness, type Transcript } from '../harness.ts';
import { expectedAnswers, lineOf, type RecordedAnswer, skipper } from './messages.ts';

export interface PlaybackOptions extends EvaluationOptions {
  /** Answers the agents' model calls. Left out, they call their models. */
  replay?: ModelReplayOptions;
  /** Keeps the recorded pauses, for agents that go by the clock. */
  realTime?: boolean;
  /** How much longer than recorded a sender that cannot report may take over an answer, if more than the patience. */
  overdueMs?: number;
  /** Set while it is not yet known what varies, so that any value that differs may be one that inputs quote. */
  learning?: boolean;
  /** How many further waits follow the last message. */
  extraWaits?: number;
}

/** One thing that happened in a playback: an input or a start as it was played, or an index into `sent`. */
export type Happening = { played: ScenarioMessage } | { sent: number; recorded?: ScenarioMessage };

export interface Playback extends Transcript {
  happenings: Happening[];
  model: ReplayReport | undefined;
  /** How many calls and runs of a model there were. */
  modelCalls: number;
}

/** A slow heartbeat is looked for over this many waits after the first. */
export const HEARTBEAT_WAITS = 2;
/** Shorter values would be mistaken for each other. */
const SHORTEST_ALIAS = 6;

/** Plays a scenario's inputs to fresh copies of its agents. It compares nothing. */
export async function playScenario(scenario: Scenario, options: PlaybackOptions): Promise<Playback> {
  const folders = new Map(
    scenario.agents.map((name) => {
      const folder = findAgent(options.config.workspace, name);
      requireTrust(folder, name);
      return [name, folder.path];
    }),
  );
  await using harness = await Harness.start(options);
  const runner = new ScenarioRunner(scenario, harness, folders, options);
  await runner.play();
  const { deployment } = harness.scratch;
  return {
    ...harness.transcript((name) => scenario.addresses[name]),
    happenings: runner.happenings,
    model: deployment.replayer?.report(),
    modelCalls: deployment.modelCalls.begun,
  };
}

class ScenarioRunner {
  readonly happenings: Happening[] = [];

  readonly #scenario: Scenario;
  readonly #harness: Harness;
  readonly #folders: ReadonlyMap<string, string>;
  readonly #options: PlaybackOptions;
  /** Instances of one agent share a copy, and an agent that is restarted keeps its own. */
  readonly #copies = new Map<string, string>();
  /** The recorded answers that have not come yet, by agent. */
  readonly #unheard: Map<string, Set<RecordedAnswer>>;
  /** Those of them that must come before the next input. */
  readonly #due = new Set<RecordedAnswer>();
  /** Those that were waited for in full, and have still not come. */
  readonly #overdue = new Set<RecordedAnswer>();
  readonly #isSkipped: (sender: string, content: string) => boolean;
  /** What the fresh agents say in place of a recorded id or nonce. */
  readonly #aliases = new Map<string, string>();
  #heard = 0;

  constructor(
    scenario: Scenario,
    harness: Harness,
    folders: ReadonlyMap<string, string>,
    options: PlaybackOptions,
  ) {
    this.#scenario = scenario;
    this.#harness = harness;
    this.#folders = folders;
    this.#options = options;
    this.#isSkipped = skipper(scenario);
    this.#unheard = new Map(
      [...expectedAnswers(scenario)].map(([name, answers]) => [name, new Set(answers)]),
    );
    // An agent that is not replayed answers from the recording, and so does a relay that found nobody.
    harness.scratch.relay.hub.dispatcher.knowsEveryone = false;
    harness.onLine = (name, line) => this.#hear(name, line);
  }

  /** Sends each input once the answers that came before it in the recording have come again. */
  async play(): Promise<void> {
    const { agents, messages, addresses } = this.#scenario;
    const { realTime, signal } = this.#options;
    const harness = this.#harness;
    const answers = new Map(
      [...this.#unheard.values()].flatMap((set) => [...set]).map((answer) => [answer.message, answer]),
    );
    const startsLater = (name: string) =>
      messages.find(({ from, process }) => process && from === name)?.process === 'start';
    for (const name of agents) if (!harness.halted && !startsLater(name)) await this.#start(name);

    const startedAt = Date.now();
    let [playedAt, answeredAt] = [0, 0];
    for (const message of messages) {
      const { from, at_ms: at, process } = message;
      const answer = answers.get(message);
      if (answer && this.#unheard.get(from)?.has(answer)) this.#due.add(answer);
      if (answer) answeredAt = at;
      if (agents.includes(from) && !process) continue;
      await this.#awaitDue(answeredAt - playedAt);
      if (harness.halted) return;
      if (realTime) await sleep(Math.max(0, startedAt + at - Date.now()), undefined, { signal });
      playedAt = at;
      if (process) await this.#restart(message);
      else this.#send(message, addresses[from]);
    }
    await this.#awaitDue(answeredAt - playedAt);
    await this.#awaitRest();
  }

  /** Listens for an answer too many, and for longer while a heartbeat has yet to come. */
  async #awaitRest(): Promise<void> {
    const harness = this.#harness;
    const { background, addresses } = this.#scenario;
    const { extraWaits = 0 } = this.#options;
    const lacksHeartbeat = () =>
      absentFrom(harness.transcript((name) => addresses[name]).sent, background).length > 0;
    for (let waits = 0; !harness.halted; waits++, harness.step++) {
      if ((await harness.settle()).type === 'settled') return;
      if (waits >= extraWaits && (waits >= HEARTBEAT_WAITS || !lacksHeartbeat())) return;
    }
  }

  async #start(name: string): Promise<void> {
    const { scratch } = this.#harness;
    const original = this.#folders.get(name) ?? '';
    const folder = this.#copies.get(original) ?? (await scratch.copy(original));
    this.#copies.set(original, folder);
    await this.#harness.start({ name, folder, secrets: scratch.deployment.grantedTo(original) }, original);
  }

  async #restart(message: ScenarioMessage): Promise<void> {
    if (message.process === 'stop') await this.#harness.settle({ ...this.#options.patience, patienceMs: 0 });
    this.happenings.push({ played: message });
    await this.#harness.stop(message.from);
    if (message.process === 'start') await this.#start(message.from);
  }

  #send(message: ScenarioMessage, address: string | undefined): void {
    const line = replaceStrings(lineOf(message), this.#aliases);
    this.happenings.push({ played: { from: message.from, at_ms: message.at_ms, line } });
    this.#harness.inject(this.#withAddresses(line), address);
  }

  /** Waits until the due answers have come, or the deployment reports that they never will. */
  async #awaitDue(recordedMs: number): Promise<void> {
    const harness = this.#harness;
    if (this.#due.size === 0 || harness.halted) return;
    const { patience, overdueMs = 0, signal } = this.#options;
    const timeoutMs = patience.timeoutMs + Math.max(0, recordedMs);
    // Once an answer is missing the verdict is known, so the others are not waited for unless it comes after all.
    const patienceMs =
      this.#overdue.size > 0 ? 0 : Math.max(patience.patienceMs, overdueMs) + Math.max(0, recordedMs);
    const over = new AbortController();
    const either = AbortSignal.any(signal ? [signal, over.signal] : [over.signal]);
    const settling = harness.scratch.settle({ patienceMs, timeoutMs }, either);
    const answered = until(harness.scratch.relay.changes.add, () => this.#due.size === 0, either);
    const outcome = await Promise.race([settling, answered]).finally(() => over.abort());
    signal?.throwIfAborted();
    if (typeof outcome === 'object') harness.note(outcome);
    for (const answer of this.#due) this.#overdue.add(answer);
    this.#due.clear();
  }

  /** Pairs a line with the recorded answer that it stands for, and does to it what the relay did to that one. */
  #hear(name: string, line: InterceptedLine): void {
    const payload = payloadOf(replaceStrings(line.content, this.#addressPairs('recorded')));
    const unheard = this.#unheard.get(name) ?? new Set();
    const nearest = closest(payload, unheard, (answer) => answer.payload);
    const changes = nearest ? differences(nearest.payload, payload) : [];
    const isHeartbeat = this.#scenario.background.some(
      (each) => each.from === name && resembles(each, payload),
    );
    const isAnswer = !this.#isSkipped(name, line.content) && !(isHeartbeat && changes.length > 0);
    const recorded = isAnswer ? nearest : undefined;
    this.happenings.push({ sent: this.#heard++, recorded: recorded?.message });
    if (recorded) {
      unheard.delete(recorded);
      this.#due.delete(recorded);
      this.#overdue.delete(recorded);
      const isIgnored = ignoring(recorded.varies, this.#scenario.ignore);
      for (const { path, before, after } of changes) {
        const mayBeQuoted =
          typeof before === 'string' && before.length >= SHORTEST_ALIAS && typeof after === 'string';
        if (mayBeQuoted && (this.#options.learning || isIgnored(path))) this.#aliases.set(before, after);
      }
    }
    const { drop, deliver, copies = 0 } = recorded?.message.relay ?? {};
    const content =
      deliver === undefined ? line.content : this.#withAddresses(replaceStrings(deliver, this.#aliases));
    if (!drop) for (let copy = 0; copy <= copies; copy++) line.release({ content });
  }

  #withAddresses(line: string): string {
    return replaceStrings(line, this.#addressPairs('present'));
  }

  /** Maps the agents' addresses to their `recorded` or their `present` ones. */
  #addressPairs(to: 'recorded' | 'present'): Map<string, string> {
    const pairs = Object.entries(this.#scenario.addresses).flatMap(([name, recorded]): [string, string][] => {
      const present = this.#harness.scratch.relay.addressOf(name);
      if (present === undefined) return [];
      return [to === 'present' ? [recorded, present] : [present, recorded]];
    });
    return new Map(pairs);
  }
}
