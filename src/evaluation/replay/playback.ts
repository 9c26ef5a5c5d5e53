import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../base/node/feed.ts';
import type { Scenario } from '../../model/evaluation/scenario.ts';
import type { InterceptedLine } from '../../relay/events.ts';
import type { Harness } from '../harness.ts';
import {
  type AnswerChange,
  comparable,
  diffAnswers,
  isIgnored,
  leavesOf,
  lineOf,
  payloadOf,
  skipper,
} from './answers.ts';

export interface Pace {
  /** How much longer than in the recording an answer may take. */
  timeoutMs: number;
  /** Keeps the recorded pauses, for agents that go by the clock. */
  realTime?: boolean;
  signal?: AbortSignal;
}

export interface AgentChanges {
  agent: string;
  changes: AnswerChange[];
}

/** Shorter values would be mistaken for each other. */
const SHORTEST_ALIAS = 6;

/** One playing of a scenario. */
export class Playback {
  readonly #scenario: Scenario;
  readonly #skips: ReturnType<typeof skipper>;
  readonly #parts: Map<string, { expected: Scenario['messages']; heard: string[] }>;
  /** What the fresh agents say in place of a recorded id, nonce or address. */
  readonly #aliases = new Map<string, string>();

  constructor(scenario: Scenario) {
    this.#scenario = scenario;
    this.#skips = skipper(scenario);
    const expectedOf = (name: string) =>
      scenario.messages.filter((message) => message.from === name && !this.#skips(name, lineOf(message)));
    this.#parts = new Map(scenario.agents.map((name) => [name, { expected: expectedOf(name), heard: [] }]));
  }

  /** Notes an answer, and does to it what the relay did to the recorded one. */
  hear(name: string, line: InterceptedLine, harness: Harness): void {
    const part = this.#parts.get(name);
    const compared = part && !this.#skips(name, line.content);
    const recorded = compared ? part.expected[part.heard.push(line.content) - 1] : undefined;
    if (recorded) this.#learn(lineOf(recorded), line.content);
    const { drop, deliver, copies = 0 } = recorded?.relay ?? {};
    const content = deliver === undefined ? line.content : this.#today(deliver, harness);
    if (!drop) for (let copy = 0; copy <= copies; copy++) line.release({ content });
  }

  /** Sends each input once the answers that came before it in the recording have come again. */
  async play(harness: Harness, { timeoutMs, realTime, signal }: Pace): Promise<void> {
    const { messages, addresses } = this.#scenario;
    const due = new Map([...this.#parts.values()].map((part) => [part, 0]));
    const expected = new Set([...this.#parts.values()].flatMap((part) => part.expected));
    const startedAt = Date.now();
    let playedAt = 0;
    const catchUp = async (recordedAt: number) => {
      const answered = () =>
        harness.failures.length > 0 || [...due].every(([{ heard }, count]) => heard.length >= count);
      if (
        await until(
          harness.scratch.relay.changes.add,
          answered,
          AbortSignal.timeout(timeoutMs + Math.max(0, recordedAt - playedAt)),
        )
      )
        return;
      // An answer that never came is waited for only once.
      for (const [part, count] of due) due.set(part, Math.min(count, part.heard.length));
    };

    let answeredAt = 0;
    for (const message of messages) {
      const part = this.#parts.get(message.from);
      if (part) {
        if (expected.has(message)) due.set(part, (due.get(part) ?? 0) + 1);
        answeredAt = message.at_ms;
        continue;
      }
      await catchUp(answeredAt);
      if (realTime) await sleep(Math.max(0, startedAt + message.at_ms - Date.now()), undefined, { signal });
      harness.scratch.relay.hub.inject(this.#today(lineOf(message), harness), addresses[message.from]);
      playedAt = message.at_ms;
    }
    await catchUp(answeredAt);
    await harness.settle();
  }

  compare(harness: Harness): AgentChanges[] {
    const { ignore, ordered } = this.#scenario;
    const addresses = this.#addresses(harness);
    return [...this.#parts].map(([agent, { expected, heard }]) => {
      const recorded = expected.map((message) =>
        comparable(replaceStrings(lineOf(message), addresses), ignore),
      );
      return {
        agent,
        changes: diffAnswers(
          recorded,
          heard.map((line) => comparable(line, ignore)),
          ordered,
        ),
      };
    });
  }

  #learn(recorded: string, heard: string): void {
    const generated = (line: string) =>
      leavesOf(payloadOf(line)).filter(([path]) => isIgnored(path, this.#scenario.ignore));
    const now = Map.groupBy(generated(heard), ([path]) => path);
    for (const [path, was] of generated(recorded)) {
      const is = now.get(path)?.shift()?.[1];
      if (typeof was === 'string' && typeof is === 'string' && was.length >= SHORTEST_ALIAS)
        this.#aliases.set(was, is);
    }
  }

  #addresses(harness: Harness): Map<string, string> {
    const pairs = Object.entries(this.#scenario.addresses);
    return new Map(
      pairs.map(([name, address]) => [address, harness.scratch.relay.addressOf(name) ?? address]),
    );
  }

  /** A recorded line as it would be said in this run. */
  #today(line: string, harness: Harness): string {
    return replaceStrings(replaceStrings(line, this.#aliases), this.#addresses(harness));
  }
}

/** Replaces whole JSON strings in a line, and leaves every other byte as it is. */
function replaceStrings(line: string, replacements: Map<string, string>): string {
  return line.replace(/"((?:[^"\\]|\\.)*)"/g, (quoted, text: string) => {
    const replacement = replacements.get(text);
    return replacement === undefined ? quoted : JSON.stringify(replacement);
  });
}
