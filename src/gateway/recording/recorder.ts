import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { maskKeyForms } from '../../base/key-forms.ts';
import type { OnDelta } from '../../llm/index.ts';
import type { DeltaKind } from '../../model/engine/runs.ts';
import type { Entry, Retry } from '../../model/loom/entries.ts';
import { isResultTool } from '../../model/loom/spans.ts';
import type { History } from '../../store/loom/index.ts';
import { maskStrings } from '../../store/loom/protect.ts';
import type { Notices } from '../notices.ts';
import type { GatewayLoom, GatewayOptions } from '../options.ts';
import { UnstoredTurns } from './backlog.ts';
import type { Branch } from './branch.ts';
import { historiesOf, shortDigest } from './joining.ts';
import { type CalledTurn, type CallOutcome, factsOf, failureOf, type ModelCall } from './model-call.ts';
import { SeenCalls } from './seen-calls.ts';
import type { WaitingTurn } from './speakers.ts';
import { RecordedThreads } from './threads.ts';

/** A request that the recorder is following. */
export interface Attempt {
  hear: OnDelta;
  /** Settles once the turn is stored, has been taken over by a retry, or waits for a store that has failed. */
  finish(outcome: CallOutcome | Promise<CallOutcome>): Promise<void>;
}

/** A turn from its first request until it is stored. */
interface OpenTurn extends CalledTurn {
  /** What has streamed while the turn was not yet shown. */
  unshown: [DeltaKind, string][];
  /** Set once the entries that lead up to it are stored, and it shows as running. */
  shown?: { branch: Branch; loom: GatewayLoom };
  cancelled?: boolean;
  /** Set once no retry can follow, and it is to be stored. */
  ended?: boolean;
  /** Ends its wait for a retry. `retriedAt` is when one came. */
  release?(retriedAt?: number): void;
  stored: PromiseWithResolvers<void>;
}

interface EndedTurn {
  turn: OpenTurn;
  outcome: CallOutcome;
  endedAt: number;
  batch?: { branch: Branch; entries: Entry[]; histories: History[] };
}

/** A call that is quicker than this is stored in one write, without first being shown as running. */
const SHOW_AFTER_MS = 50;
/** Storing waits until no call has begun for `QUIET_MS`, and for `LONGEST_DELAY_MS` at most. */
const QUIET_MS = 10;
const LONGEST_DELAY_MS = 250;
const BACKLOG_RETRY_MS = 5000;

/** How long a failed turn waits for its retry: longer than the providers' libraries back off for. */
const retryWaitMs = (retries: number, askedMs = 0) =>
  Math.min(60_000, Math.max(askedMs, 2000 * 2 ** retries)) + 3000;

/** Turns calls into threads. No call waits for it, and none fails because of it. */
export class Recorder {
  readonly seen = new SeenCalls();

  readonly #options: GatewayOptions;
  /** Two calls that extend one history must not both find it unextended, so one job runs at a time. */
  readonly #inOrder = pLimit(1);
  readonly #threads = new RecordedThreads();
  /** The calls whose outcome is not yet in `seen`, with their agents. */
  readonly #unseen = new Map<Promise<void>, string>();
  readonly #awaitingRetry = new Map<OpenTurn, string>();
  readonly #backlog: UnstoredTurns;
  #backlogTimer: NodeJS.Timeout | undefined;
  #closing = false;
  #begun = 0;
  /** The turns that ended up to this time have already waited for a pause, and are stored together. */
  #dueThrough = 0;

  constructor(options: GatewayOptions, notices: Notices) {
    this.#options = options;
    this.#backlog = new UnstoredTurns(notices);
  }

  begin(call: ModelCall): Attempt {
    this.#begun++;
    let turn = openTurn(call);
    const seen = Promise.withResolvers<void>();
    this.#unseen.set(seen.promise, call.agent);
    // This is queued, since the failed call that it retries may still be in the queue.
    void this.#inOrder(() => {
      turn = this.#takeOver(turn);
    });
    const timer = setTimeout(() => void this.#inOrder(() => this.#show(turn)), SHOW_AFTER_MS);
    return {
      hear: (kind, text) => {
        turn.firstTokenMs ??= Date.now() - turn.at;
        turn.unshown.push([kind, text]);
        this.#showDeltas(turn);
      },
      finish: async (outcome) => {
        clearTimeout(timer);
        const endedAt = Date.now();
        // It is queued before its outcome is known, since the agent may already be sending the call that follows.
        const failed = await this.#inOrder(async () => {
          await this.#untilQuiet(endedAt);
          const ended = { turn, outcome: await outcome, endedAt };
          const wasReported = !turn.shown && this.seen.wasReported(call, ended.outcome);
          if (!wasReported) this.seen.add(turn.id, call, ended.outcome);
          this.#unseen.delete(seen.promise);
          seen.resolve();
          if (wasReported) return undefined;
          const mayRetry = ended.outcome.failure?.retry === 'yes' && !turn.cancelled && !this.#closing;
          return mayRetry ? { ended, retried: this.#awaitRetry(ended) } : this.#store(ended);
        });
        if (failed && !(await failed.retried)) await this.#inOrder(() => this.#store(failed.ended));
      },
    };
  }

  /** Resolves once each call that this agent has open now is in `seen`. */
  async untilSeen(agent: string): Promise<void> {
    await Promise.all([...this.#unseen].flatMap(([seen, whose]) => (whose === agent ? [seen] : [])));
  }

  /** Stores a call that did not pass the gateway, and is known only from a span of the instrumentor `scope`. */
  report(
    { call, outcome, endedAt }: { call: ModelCall; outcome: CallOutcome; endedAt: number },
    scope: string,
  ) {
    const turn = openTurn(call);
    this.seen.add(turn.id, call, outcome, scope);
    return this.#inOrder(() => this.#store({ turn, outcome, endedAt }));
  }

  /** Ends the runs of a trace that wait only because their last call was a structured result. */
  concludeResults(agent: string, trace: string): Promise<void> {
    return this.#conclude(
      agent,
      ({ turnId, calls }) =>
        calls.every(({ gate }) => isResultTool(gate)) && this.seen.isInTrace(turnId, trace),
    );
  }

  /** No retry and no result will come from this agent now. If it finished by itself, its last calls were its results. */
  async dismiss(agent: string, finished: boolean): Promise<void> {
    await this.#inOrder(() => {
      for (const turn of this.#awaitingRetry.keys()) if (turn.call.agent === agent) turn.release?.();
    });
    if (finished) await this.#conclude(agent, () => true);
    await this.#inOrder(() => {
      this.#threads.takeWaiting(agent, () => true);
      this.seen.endRun(agent);
    });
  }

  /** Stops waiting for retries, and gives the backlog its last try. */
  async close(): Promise<void> {
    this.#closing = true;
    for (const turn of this.#awaitingRetry.keys()) turn.release?.();
    await this.#inOrder(() => this.#flush());
  }

  async #conclude(agent: string, isOver: (turn: WaitingTurn) => boolean): Promise<void> {
    await this.#inOrder(async () => {
      for (const turn of this.#threads.takeWaiting(agent, isOver))
        await this.#threads.conclude(await this.#options.loom(), turn);
    }).catch(() => {
      // The threads then stay unfinished, which is all that the loom knows of them.
    });
  }

  /** An agent often sends its next call at once, and that must not wait behind the storing of its last. */
  async #untilQuiet(endedAt: number): Promise<void> {
    if (endedAt <= this.#dueThrough) return;
    for (
      let seen = -1;
      seen !== this.#begun && Date.now() - endedAt < LONGEST_DELAY_MS;
      await sleep(QUIET_MS)
    )
      seen = this.#begun;
    this.#dueThrough = Date.now();
  }

  /** The failed turn that `fresh` tries again, perhaps with another model; `fresh` itself when there is none. */
  #takeOver(fresh: OpenTurn): OpenTurn {
    const { call, at, firstTokenMs, unshown } = fresh;
    const key = this.#awaitingRetry.size > 0 && retryKey(call);
    const [turn] = [...this.#awaitingRetry].find(([, waiting]) => waiting === key) ?? [];
    if (!turn) return fresh;
    turn.release?.(at);
    return Object.assign(turn, { call, unshown, firstTokenMs: firstTokenMs && firstTokenMs + at - turn.at });
  }

  #awaitRetry({ turn, outcome: { failure, retryAfterMs }, endedAt }: EndedTurn): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const timer = setTimeout(() => turn.release?.(), retryWaitMs(turn.retries.length, retryAfterMs));
    this.#awaitingRetry.set(turn, retryKey(turn.call));
    turn.release = (retriedAt) => {
      clearTimeout(timer);
      this.#awaitingRetry.delete(turn);
      turn.release = undefined;
      if (retriedAt && failure) {
        const retry = maskStrings(
          { at: endedAt, error: failure, waitMs: Math.max(0, retriedAt - endedAt) },
          turn.call,
        );
        turn.retries.push(retry);
        this.#tell(turn, { type: 'retry', retry });
      }
      resolve(retriedAt !== undefined);
    };
    void this.#inOrder(() => this.#show(turn));
    return promise;
  }

  async #show(turn: OpenTurn): Promise<void> {
    if (turn.shown || turn.ended || !this.#backlog.isEmpty || this.seen.wasReported(turn.call)) return;
    try {
      const loom = await this.#options.loom();
      const branch = await this.#threads.place(loom, turn.call, turn.at);
      await loom.journal.append(maskStrings(branch.take(), turn.call));
      const { entityId } = branch;
      const { threadId = entityId, depth = 0 } = (await loom.store.loom.entity(entityId)) ?? {};
      const cancel = () => {
        turn.cancelled = true;
        turn.release?.();
        turn.call.cancel();
        return turn.stored.promise;
      };
      turn.shown = { branch, loom };
      loom.activity.begin({ entityId, threadId, depth }, { agent: turn.call.agent, cancel });
      this.#tell(turn, { type: 'turn.start' });
      this.#showDeltas(turn);
    } catch {
      // The turn is placed again when it ends, and a failure then is reported.
    }
  }

  #showDeltas(turn: OpenTurn): void {
    if (!turn.shown) return;
    for (const [kind, text] of turn.unshown.splice(0))
      this.#tell(turn, { type: 'delta', kind, text: turn.call.mask(text) });
  }

  #tell(
    { id, shown }: OpenTurn,
    event:
      | { type: 'turn.start' }
      | { type: 'retry'; retry: Retry }
      | { type: 'delta'; kind: DeltaKind; text: string },
  ): void {
    shown?.loom.activity.hear({ entityId: shown.branch.entityId, turnId: id, depth: 0, ...event });
  }

  async #store(ended: EndedTurn): Promise<undefined> {
    const { turn } = ended;
    turn.ended = true;
    this.#backlog.add({ agent: turn.call.agent, bytes: turn.call.bytes, write: () => this.#write(ended) });
    await this.#flush();
    turn.shown?.loom.activity.finish(turn.shown.branch.entityId);
    turn.stored.resolve();
  }

  async #flush(): Promise<void> {
    await this.#backlog.flush();
    clearTimeout(this.#backlogTimer);
    if (this.#backlog.isEmpty || this.#closing) return;
    this.#backlogTimer = setTimeout(() => void this.#inOrder(() => this.#flush()), BACKLOG_RETRY_MS).unref();
  }

  async #write(ended: EndedTurn): Promise<void> {
    const loom = await this.#options.loom();
    ended.batch ??= await this.#batchOf(loom, ended);
    const { branch, entries, histories } = ended.batch;
    const { id, call } = ended.turn;
    if (call.span) await loom.journal.linkSpan({ trace: call.span.trace, span: call.span.id, turnId: id });
    await loom.journal.append(entries, { histories });
    this.#threads.keep(
      branch,
      id,
      call,
      entries.find((entry) => entry.kind === 'utterance')?.reply.calls ?? [],
    );
  }

  async #batchOf(loom: GatewayLoom, ended: EndedTurn) {
    const { turn, outcome } = ended;
    const { call } = turn;
    const branch = turn.shown?.branch ?? (await this.#threads.place(loom, call, turn.at));
    const failure = failureOf(outcome);
    const mask = (text: string) => maskKeyForms(this.#options.secrets.mask(call.mask(text)));
    branch.addTurn(await factsOf(ended), call, call.request, outcome.reply, { failure, mask });
    // An agent that leaves a stream may still quote as much of it as it read.
    const quotable = !failure || outcome.reply.text !== '';
    const histories = quotable
      ? historiesOf(call.agent, turn.id, call.request, outcome.reply, call.traceId)
      : [];
    return { branch, entries: maskStrings(branch.take(), call), histories };
  }
}

function openTurn(call: ModelCall): OpenTurn {
  return {
    id: randomUUID(),
    at: call.at,
    call,
    retries: [],
    unshown: [],
    stored: Promise.withResolvers<void>(),
  };
}

function retryKey({ agent, traceId, request }: ModelCall): string {
  return shortDigest(
    20,
    agent,
    traceId,
    request.system,
    request.messages,
    request.tools,
    request.previousResponseId,
  );
}
