import { hash } from 'node:crypto';
import type { Loop } from '../../../model/budget/status.ts';
import type { Trace } from '../../../model/debugger/trace.ts';

/** Agents report in batches, so an answer may be reported before the message that it answers. */
export const REPORT_LAG_MS = 1500;
/** The longest that a line is taken to spend in the relay. It keeps an old message from standing for an equal one. */
const DELIVERY_MS = 5000;
const MOST_REMEMBERED = 20_000;
const CALLS_REMEMBERED = 500;

/** When each message gets several answers, their number explodes long before any one chain is long. */
const SPREAD = { leastDepth: 8, timesAnswers: 4 };
/** Without a model, only a fast exchange is a loop, since a ping and its pong may rightly go on for ever. */
const WITHOUT_MODEL = { timesAnswers: 10, mostMsEach: 100 };

/** The answers that lead up to one message. Each was caused by the one before it. */
interface Chain {
  depth: number;
  /** How many of them a model was called for. */
  paid: number;
  /** For each agent, the depth of its latest answer, and whether it has given another. */
  speakers: Map<string, { depth: number; repeats: boolean }>;
  inferred: boolean;
  /** Shared by all the chains that began with one answer. */
  origin: { at: number; answers: number };
}

interface Received {
  /** The agent and its strand. */
  receiver: string;
  at: number;
  /** Its sender and content. It is dropped once the answer that this message is has been looked for. */
  key?: string;
  answer?: Answer;
  /** How many of the trace's steps have been read. */
  steps: number;
}

interface Answer {
  agent: string;
  at: number;
  paid: boolean;
  inferred: boolean;
  /** Dropped once `chain` is known, so that a long chain is not kept alive. */
  cause?: Received;
  chain?: Chain;
  receivers: Set<string>;
}

/**
 * Follows which message caused which, from the agents' traces, and finds the chains that go round and round. A
 * message that no other caused, such as a heartbeat, begins a new chain.
 */
export class LoopFinder {
  readonly #received = new Map<string, Received>();
  readonly #answers = new Map<string, Answer[]>();
  readonly #calls = new Map<string, { at: number; traceId?: string }[]>();
  #unread: { reportedAt: number; item: Received | Answer }[] = [];

  /** Whether `find` has anything left to read. */
  get isBehind(): boolean {
    return this.#unread.length > 0;
  }

  addCall(agent: string, at: number, traceId?: string): void {
    const calls = this.#calls.get(agent) ?? [];
    if (calls.push({ at, traceId }) > CALLS_REMEMBERED) calls.shift();
    this.#calls.set(agent, calls);
  }

  /** A trace that has grown may be added again. `sender` is the name of the peer whose message it handles. */
  addTrace(agent: string, trace: Trace, sender: string | undefined, reportedAt: number): void {
    let received = this.#received.get(trace.id);
    if (!received) {
      const key = sender === undefined ? undefined : keyOf(sender, trace.content);
      received = { receiver: `${agent}\n${trace.strand}`, at: trace.at, key, steps: 0 };
      remember(this.#received, trace.id, received);
      this.#unread.push({ reportedAt, item: received });
    }
    for (const step of trace.steps.slice(received.steps)) {
      if (step.type !== 'sent' || step.others) continue;
      const { at, inferred = false } = step;
      const calls = this.#calls.get(agent) ?? [];
      const named = calls.some(({ traceId }) => traceId === trace.id);
      // What a plain sender sends next may be a heartbeat. It is followed only if the message set a model to work.
      if (inferred && !named) continue;
      // Not every HTTP library can be made to name the message for which it calls.
      const paid = named || calls.some((call) => !call.traceId && call.at >= trace.at && call.at <= at);
      const answer: Answer = { agent, at, paid, inferred, cause: received, receivers: new Set() };
      const key = keyOf(agent, step.content);
      const equal = this.#answers.get(key) ?? [];
      if (equal.push(answer) > MOST_REMEMBERED) equal.splice(0, MOST_REMEMBERED / 2);
      remember(this.#answers, key, equal);
      this.#unread.push({ reportedAt, item: answer });
    }
    received.steps = trace.steps.length;
  }

  /** The loops that have gone on since the last call, for at least `loopAfter` answers. */
  find(loopAfter: number, now: number): Loop[] {
    const firstEarly = this.#unread.findIndex(({ reportedAt }) => reportedAt > now - REPORT_LAG_MS);
    const due = this.#unread.splice(0, firstEarly === -1 ? this.#unread.length : firstEarly);
    const loops = new Map<string, Loop>();
    for (const item of due.map((each) => each.item).sort((a, b) => a.at - b.at)) {
      if ('receiver' in item) this.#answerIn(item);
      else {
        const loop = loopOf(this.#chainOf(item), item.at, loopAfter);
        if (loop) loops.set(loop.agents.join('\n'), loop);
      }
    }
    return [...loops.values()];
  }

  /** The relay keeps each sender's order, so of equal messages this is the first that its receiver has not had. */
  #answerIn(received: Received): Answer | undefined {
    const { key, receiver, at } = received;
    if (key === undefined) return received.answer;
    received.key = undefined;
    received.answer = this.#answers
      .get(key)
      ?.find((sent) => sent.at >= at - DELIVERY_MS && sent.at <= at && !sent.receivers.has(receiver));
    received.answer?.receivers.add(receiver);
    return received.answer;
  }

  #chainOf(answer: Answer): Chain {
    if (answer.chain) return answer.chain;
    const { cause, agent, at } = answer;
    answer.cause = undefined;
    const earlier = cause && this.#answerIn(cause);
    const before = earlier && this.#chainOf(earlier);
    const depth = (before?.depth ?? 0) + 1;
    const origin = before?.origin ?? { at, answers: 0 };
    origin.answers++;
    answer.chain = {
      depth,
      origin,
      paid: (before?.paid ?? 0) + Number(answer.paid),
      inferred: answer.inferred || before?.inferred === true,
      speakers: new Map(before?.speakers).set(agent, {
        depth,
        repeats: before?.speakers.has(agent) ?? false,
      }),
    };
    return answer.chain;
  }
}

function loopOf(
  { depth, paid, speakers, inferred, origin }: Chain,
  at: number,
  loopAfter: number,
): Loop | undefined {
  const callsModels = paid >= depth / 5;
  const isLoop = callsModels
    ? depth >= loopAfter || (depth >= SPREAD.leastDepth && origin.answers >= loopAfter * SPREAD.timesAnswers)
    : depth >= loopAfter * WITHOUT_MODEL.timesAnswers && at - origin.at <= depth * WITHOUT_MODEL.mostMsEach;
  if (!isLoop) return undefined;
  // An agent that only started the exchange, or has since dropped out, is not a member of the loop.
  const members = [...speakers].filter(([, last]) => last.repeats && last.depth > depth - loopAfter);
  if (members.length === 0) return undefined;
  const agents = members.map(([name]) => name).sort();
  return { agents, answers: origin.answers, callsModels: paid > 0, inferred, lastAt: at };
}

const keyOf = (sender: string, content: string): string => `${sender}\n${hash('sha1', content, 'base64')}`;

/** Sets an entry as the newest, and forgets the oldest of too many. */
function remember<Value>(map: Map<string, Value>, key: string, value: Value): void {
  map.delete(key);
  map.set(key, value);
  if (map.size <= MOST_REMEMBERED) return;
  for (const oldest of [...map.keys()].slice(0, MOST_REMEMBERED / 10)) map.delete(oldest);
}
