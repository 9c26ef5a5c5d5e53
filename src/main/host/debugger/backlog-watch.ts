import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LinkedRun } from '../../../deployment/agent-run.ts';
import type { Backlog } from '../../../model/agents/agent.ts';
import { type BusyReply, busyRequest, lossRequest } from '../../../model/agents/reports.ts';
import { CallMark } from '../../../model/debugger/trace.ts';
import type { FollowedPeer } from '../traffic/followed-peer.ts';
import type { DebuggerContext } from './context.ts';

const CHECK_MS = 1000;
/** An agent is blocked, or lags, once a question or a message has waited through this many checks. */
const PATIENT_CHECKS = 3;
const BUSY_MS = 10_000;
const STUCK_MS = 30_000;
const PROMPT_REPLY_MS = 1000;

export interface BacklogFacts extends Omit<Backlog, 'state'> {
  /** The relay has disconnected it. */
  dropped: boolean;
  /** Its thread, or that of a Python strand, does not return to its event loop. */
  blocked: boolean;
  /** Some message has waited for several checks. */
  overdue: boolean;
}

const markFolder = ({ workspace }: DebuggerContext) => join(workspace.data, 'run', 'calls');

/** Makes the folder of the agents' marks, without those that a killed host left. */
export function resetMarks(context: DebuggerContext): void {
  rmSync(markFolder(context), { recursive: true, force: true });
  mkdirSync(markFolder(context), { recursive: true });
}

/** Says how an agent is falling behind, or returns undefined if it keeps up. */
export function judgeBacklog({ dropped, blocked, overdue, ...shown }: BacklogFacts): Backlog | undefined {
  const { forMs = 0 } = shown;
  if (dropped) return { state: 'dropped', ...shown };
  if (blocked) return { state: 'blocked', ...shown };
  if (overdue) return { state: forMs >= STUCK_MS ? 'stuck' : 'lagging', ...shown };
  return forMs >= BUSY_MS ? { state: 'busy', ...shown } : undefined;
}

/** Compares what the relay has for one agent with what that agent says it has done, and shows any gap on its row. */
export class BacklogWatch {
  /** Where the agent notes each gene before it calls it. */
  readonly markFile: string;

  readonly #context: DebuggerContext;
  readonly #run: LinkedRun;
  #peer?: FollowedPeer;
  /** The connection that the relay last dropped, and how many of its losses are counted. */
  #dropped?: { peer: FollowedPeer; counted: number };
  #admitted: Promise<unknown> = Promise.resolve();
  #lost = 0;
  #reply?: BusyReply;
  #unansweredChecks = 0;
  /** How many lines the relay had sent to the agent, at each of the latest checks. */
  #dueBefore: number[] = [];
  #shown?: string;

  constructor(context: DebuggerContext, run: LinkedRun) {
    this.#context = context;
    this.#run = run;
    this.markFile = join(markFolder(context), randomUUID());
    const ended = new AbortController();
    run.onPhase((phase) => {
      if (phase.type === 'connected') this.#admitted = this.#follow(phase.address, ended.signal);
    });
    run.channel.handle(lossRequest, ({ read }) => this.#admitted.then(() => this.#countLoss(read)));
    const timer = setInterval(() => this.#check(), CHECK_MS).unref();
    void run.ended.then(() => {
      ended.abort();
      clearInterval(timer);
      this.#peer?.close();
      this.#peer = undefined;
      rmSync(this.markFile, { force: true });
    });
  }

  /** When the relay dropped the agent, if it has not connected since. */
  get droppedAt(): number | undefined {
    return this.#peer?.droppedAt;
  }

  /** How many messages the agent has yet to start on, as it says now. It reports its traces before it answers. */
  async waitingNow(): Promise<number> {
    const reply = await Promise.race([this.#ask(), sleep(PROMPT_REPLY_MS, undefined, { ref: false })]);
    const started = reply ? reply.started : (this.#mark().started ?? this.#reply?.started ?? 0);
    return Math.max(0, (this.#peer?.due() ?? 0) - started);
  }

  async #follow(address: string, signal: AbortSignal): Promise<void> {
    const { traffic } = this.#context;
    // An agent that has travelled to another relay never connects to this one.
    await traffic.admitted(address, AbortSignal.any([signal, AbortSignal.timeout(PROMPT_REPLY_MS)]));
    if (signal.aborted) return;
    this.#noteDrop();
    this.#peer?.close();
    this.#peer = traffic.followPeer(address);
    this.#reply = undefined;
    this.#dueBefore = [];
    this.#show(undefined);
  }

  #noteDrop(): void {
    const peer = this.#peer;
    if (peer?.droppedAt !== undefined && this.#dropped?.peer !== peer) this.#dropped = { peer, counted: 0 };
  }

  /** Counts as lost what was relayed between the agent's last read and its reconnection, unless counted already. */
  #countLoss(read: number): number {
    this.#noteDrop();
    const dropped = this.#dropped;
    if (!dropped) return 0;
    const isBack = this.#peer !== dropped.peer;
    const sinceReturn = isBack ? (this.#peer?.relayedSinceJoining() ?? 0) : 0;
    const more = Math.max(0, dropped.peer.due() - sinceReturn - read - dropped.counted);
    dropped.counted += more;
    if (isBack) this.#dropped = undefined;
    this.#lost += more;
    this.#run.setActivity({ lost: this.#lost || undefined });
    return more;
  }

  #ask(): Promise<BusyReply | undefined> {
    return this.#run.channel.call(busyRequest, null).catch(() => undefined);
  }

  #check(): void {
    const peer = this.#peer;
    if (!peer) return;
    this.#dueBefore = [...this.#dueBefore, peer.due()].slice(-1 - PATIENT_CHECKS);
    if (this.#unansweredChecks++ >= PATIENT_CHECKS) this.#showBlocked(peer);
    if (this.#unansweredChecks > 1) return;
    void this.#ask().then((reply) => {
      this.#unansweredChecks = 0;
      if (reply && peer === this.#peer) this.#showReply(peer, reply);
    });
  }

  #showReply(peer: FollowedPeer, reply: BusyReply): void {
    this.#reply = reply;
    const { running, started, queued, blocking } = reply;
    const [longest] = running.toSorted((a, b) => b.sinceMs - a.sinceMs);
    const forMs = longest && Math.floor(longest.sinceMs / 1000) * 1000;
    const dueThen = this.#dueBefore.length > PATIENT_CHECKS ? (this.#dueBefore[0] ?? 0) : 0;
    const patienceMs = PATIENT_CHECKS * CHECK_MS;
    this.#show({
      dropped: peer.droppedAt !== undefined,
      blocked: blocking !== undefined && (forMs ?? 0) >= patienceMs,
      overdue: started - queued < dueThen,
      gene: blocking ?? longest?.gene,
      forMs,
      waiting: Math.max(0, peer.due() - started) + queued - this.#countedOf(peer),
    });
  }

  #showBlocked(peer: FollowedPeer): void {
    const { gene, started } = this.#mark();
    this.#show({
      dropped: peer.droppedAt !== undefined,
      blocked: true,
      overdue: false,
      gene,
      forMs: (this.#unansweredChecks - 1) * CHECK_MS,
      waiting: started === undefined ? undefined : Math.max(0, peer.due() - started),
    });
  }

  #countedOf(peer: FollowedPeer): number {
    return this.#dropped?.peer === peer ? this.#dropped.counted : 0;
  }

  #mark(): CallMark {
    try {
      return CallMark.parse(JSON.parse(readFileSync(this.markFile, 'utf8').split('\n')[0] ?? ''));
    } catch {
      // The agent has called no gene in its own process yet.
      return { started: this.#reply?.started };
    }
  }

  #show(facts: BacklogFacts | undefined): void {
    const backlog = facts && judgeBacklog(facts);
    const shown = JSON.stringify(backlog);
    if (shown !== this.#shown) this.#run.setActivity({ backlog });
    this.#shown = shown;
  }
}
