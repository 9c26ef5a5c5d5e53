// Works out which case each message, trace and turn of a scratch deployment belongs to.

import { mapStrings } from '../../base/map-strings.ts';
import { abortable, within } from '../../base/node/waiting.ts';
import type { LinkedRun } from '../../deployment/agent-run.ts';
import type { ScratchDeployment } from '../../deployment/scratch/scratch-deployment.ts';
import { busyRequest, type SenderKind, senderReport } from '../../model/agents/reports.ts';
import type { AgentShape } from '../../model/agents/shape.ts';
import { requestOf } from '../../model/asking/wire.ts';
import { debugRequest, type Trace, traceReport } from '../../model/debugger/trace.ts';
import type { CaseRecord } from '../../model/evaluation/runs.ts';
import { utteranceLine } from '../../model/loom/briefs.ts';
import type { Entry, UtteranceEntry } from '../../model/loom/entries.ts';
import { addTotals, type CausedTurn, noTotals, type Totals, turnTotals } from '../../model/loom/threads.ts';
import { INJECTED_SENDER, type RecordedMessage } from '../../model/messages/message.ts';
import { readRelayed } from '../../model/messages/payload.ts';
import { requestOfTrace } from '../../model/requests/ids.ts';
import { explainSteps } from '../../protocol/trail-steps.ts';
import { INJECTED_ADDRESS } from '../../relay/hub.ts';

/** All that has been seen of one attempt at a case. */
export class Observation {
  readonly at = Date.now();
  endedAt = Number.POSITIVE_INFINITY;
  readonly requests: string[] = [];
  readonly messages: RecordedMessage[] = [];
  /** The kind of sender behind each line that an agent's sender wrote. */
  readonly senders = new Map<string, SenderKind>();
  readonly traces = new Map<string, Trace & { agent: string }>();
  readonly entries: Entry[] = [];
  readonly turns: { turn: UtteranceEntry; run: ObservedRun }[] = [];
  readonly gaps = new Set<string>();
}

/** The run that an entity is on. It has no `owner` when no case is known to have caused it. */
interface ObservedRun {
  owner?: Observation;
  threadId: string;
  traceId?: string;
  /** Its entity's identity, until the first intent says whose that is. */
  identity?: Entry;
}

export interface ObserverEvents {
  /** Gets every entry of the loom, masked and in order, whichever case it belongs to. */
  onEntries(entries: Entry[]): void;
  /** A model call named no ask, so only a case that runs alone can know it for its own. */
  onUntraced(): void;
  onNote(note: string): void;
}

/** No more messages are kept of one attempt, and no more traces. */
const MOST_MESSAGES = 1000;
/** A call that failed is stored only once its library can no longer be expected to try again. */
const STORED_WITHIN_MS = 20_000;
/** An agent that blocks its thread cannot hand over its traces. */
const FLUSH_WITHIN_MS = 2000;

const totalsOf = (turn: UtteranceEntry) => turnTotals(turn, turn.reply.usage, turn.reply.estimated);

export const spentOn = (entries: Entry[], from: Totals = noTotals): Totals =>
  entries.reduce((sum, entry) => (entry.kind === 'utterance' ? addTotals(sum, totalsOf(entry)) : sum), from);

/** What names a request belongs to the case that made it. All else belongs to a case only if no other was running. */
export class Observer {
  /** Set while inputs are asks. Otherwise a request is one that an agent made, and says nothing of the case. */
  goesByRequest = false;

  readonly #scratch: ScratchDeployment;
  readonly #events: ObserverEvents;
  readonly #open = new Set<Observation>();
  readonly #byRequest = new Map<string, Observation>();
  readonly #names = new Map([[INJECTED_ADDRESS, INJECTED_SENDER]]);
  readonly #links = new Set<LinkedRun>();
  readonly #shapes = new Map<string, AgentShape>();
  /** By entity. */
  readonly #runs = new Map<string, ObservedRun>();
  /** The entity of each turn that has called a tool, and so may have a child. */
  readonly #callers = new Map<string, string>();
  #relayed: { at: number; envelopes: Buffer }[] = [];
  #hasNewEntries = false;
  #lastEntry: string | undefined;
  #reading: Promise<unknown> = Promise.resolve();
  #nextReading: Promise<void> | undefined;

  constructor(scratch: ScratchDeployment, events: ObserverEvents) {
    this.#scratch = scratch;
    this.#events = events;
    scratch.relay.hub.events.add((event) => {
      if (event.type === 'joined' && event.name !== undefined) this.#names.set(event.address, event.name);
      // An ask is relayed before its id is known here, so the lines are sorted a moment later.
      if (event.type === 'relayed' && this.#relayed.push(event) === 1)
        queueMicrotask(() => this.#sortMessages());
    });
    scratch.deployment.loom.stored.add(() => {
      this.#hasNewEntries = true;
    });
  }

  /** Call it as each agent opens its link. */
  follow(link: LinkedRun): void {
    const { name: agent, channel } = link;
    this.#links.add(link);
    void link.ended.then(() => this.#links.delete(link));
    link.onShape((shape) => this.#shapes.set(agent, shape));
    channel.handle(debugRequest, () => ({ tracing: true, tracesAll: true, breakpoints: [] }));
    channel.handle(traceReport, ({ traces }) => {
      for (const trace of traces) {
        const { traces: own } = this.#ownerOf(requestOfTrace(trace.id), trace.at) ?? {};
        if (own && (own.size < MOST_MESSAGES || own.has(trace.id))) own.set(trace.id, { ...trace, agent });
      }
    });
    channel.handle(senderReport, ({ line, sender }) => {
      const { senders } = this.#ownerOf(undefined, Date.now()) ?? {};
      if (senders && senders.size < MOST_MESSAGES && senders.get(line) !== 'event') senders.set(line, sender);
    });
  }

  begin(): Observation {
    const observation = new Observation();
    this.#open.add(observation);
    return observation;
  }

  addRequest(observation: Observation, request: string): void {
    observation.requests.push(request);
    this.#byRequest.set(request, observation);
  }

  /** Resolves once all that the case caused up to its end has been seen. Nothing is added to it afterwards. */
  async finish(observation: Observation, signal: AbortSignal): Promise<void> {
    const mayBeOwn = (trace: string | undefined) => {
      const request = this.goesByRequest ? requestOfTrace(trace) : undefined;
      return request === undefined || observation.requests.includes(request);
    };
    try {
      if (!(await abortable(this.#scratch.deployment.turnsStored(mayBeOwn, STORED_WITHIN_MS), signal)))
        observation.gaps.add('A model call was still open after the answer, and is not counted.');
      await this.catchUp();
    } finally {
      this.forget(observation);
    }
  }

  forget(observation: Observation): void {
    this.#open.delete(observation);
    for (const request of observation.requests) this.#byRequest.delete(request);
    for (const { run } of observation.turns) run.owner = undefined;
  }

  /** Takes in all that has been relayed, traced and stored so far. Callers that come together share one reading. */
  catchUp(): Promise<void> {
    if (!this.#nextReading) {
      this.#nextReading = this.#reading.then(async () => {
        this.#nextReading = undefined;
        this.#scratch.relay.hub.flush();
        // An agent hands over its traces before it says what it is busy with.
        const asked = [...this.#links].map(({ channel }) => channel.call(busyRequest, null));
        await Promise.all([within(FLUSH_WITHIN_MS, Promise.allSettled(asked)), this.#readEntries()]);
      });
      this.#reading = this.#nextReading.catch(() => {});
    }
    return this.#nextReading;
  }

  /** `tidy` rewrites each text of the messages and trails. The entries are masked already. */
  recordOf(
    { requests, messages, traces, entries, turns }: Observation,
    tidy: (text: string) => string,
  ): CaseRecord {
    const byLine = Map.groupBy(messages, ({ address, content }) => `${address}\n${content}`);
    const strands = [...traces.values()].flatMap((trace) => {
      const { id: traceId, agent, strand, from, content } = trace;
      const candidates = byLine.get(`${from}\n${content}`) ?? [];
      const message = candidates.findLast(({ at }) => at <= trace.at) ?? candidates[0];
      const shape = this.#shapes.get(agent);
      if (!message || !shape) return [];
      const caused = turns.filter(({ run }) => run.traceId === traceId).map(causedTurn);
      const steps = explainSteps({ ...trace, shape }, caused).map((step) => {
        if (step.type !== 'sent') return step;
        const sent = messages.find((each) => each.sender === agent && each.content === step.content);
        return { ...step, messageId: sent?.id };
      });
      const shown = shape.strands.length > 1 ? strand : undefined;
      return { messageId: message.id, agent, strand: shown, strandName: strand, traceId, steps };
    });
    return { requests, entries, ...mapStrings({ messages, strands }, tidy) };
  }

  #runningAt(at: number): Observation[] {
    return [...this.#open].filter((each) => each.at <= at && at <= each.endedAt);
  }

  #ownerOf(request: string | undefined, at: number): Observation | undefined {
    if (this.goesByRequest && request !== undefined) return this.#byRequest.get(request);
    const [only, second] = this.#runningAt(at);
    return second ? undefined : only;
  }

  #sortMessages(): void {
    for (const { at, envelopes } of this.#relayed.splice(0)) {
      for (const line of envelopes.toString().split('\n')) {
        const sent = line && readRelayed(line);
        if (!sent || sent.content.includes('{"kind":"conclave.text"')) continue;
        const { messages } = this.#ownerOf(requestOf(sent.content), at) ?? {};
        const sender = this.#names.get(sent.address) ?? sent.address;
        if (messages?.length === MOST_MESSAGES)
          this.#events.onNote(
            `Only the first ${MOST_MESSAGES} messages of a case are kept, and some had more.`,
          );
        else messages?.push({ id: messages.length + 1, at, sender, ...sent });
      }
    }
  }

  async #readEntries(): Promise<void> {
    if (!this.#hasNewEntries) return;
    this.#hasNewEntries = false;
    const { store } = await this.#scratch.deployment.loom.open();
    const entries = await store.loom.list({ after: this.#lastEntry });
    this.#lastEntry = entries.at(-1)?.id ?? this.#lastEntry;
    for (const entry of entries) this.#sortEntry(entry);
    this.#events.onEntries(entries);
  }

  #sortEntry(entry: Entry): void {
    const { entityId } = entry;
    if (entry.kind === 'identity') {
      const { origin } = entry;
      const from =
        origin.type === 'root' ? undefined : this.#runs.get(this.#callers.get(origin.turnId ?? '') ?? '');
      const inherited = origin.type === 'child' && from;
      this.#runs.set(entityId, { ...inherited, threadId: from?.threadId ?? entityId, identity: entry });
      return;
    }
    let run = this.#runs.get(entityId) ?? { threadId: entityId };
    if (entry.kind === 'intent') {
      // A child's intent need not name the trace again.
      const isInherited = run.identity && run.owner && entry.traceId === undefined;
      const { owner, traceId } = isInherited ? run : this.#causeOf(entry);
      if (run.identity) owner?.entries.push(run.identity);
      run = { owner, traceId, threadId: run.threadId };
      this.#runs.set(entityId, run);
    }
    const owner = run.owner && this.#open.has(run.owner) ? run.owner : undefined;
    owner?.entries.push(entry);
    if (entry.kind !== 'utterance') return;
    if (entry.reply.calls.length > 0) this.#callers.set(entry.id, entityId);
    owner?.turns.push({ turn: entry, run });
  }

  #causeOf({ traceId, at }: Entry & { kind: 'intent' }): Pick<ObservedRun, 'owner' | 'traceId'> {
    const request = requestOfTrace(traceId);
    const owner = this.#ownerOf(request, at);
    const running = request === undefined ? this.#runningAt(at) : [];
    if (running.length > 0) this.#events.onUntraced();
    if (running.length > 1)
      for (const { gaps } of running)
        gaps.add('A model call that named no ask was made while several cases ran.');
    if (!owner) this.#events.onNote("Some model calls are counted in the run's cost, but in no case's.");
    return { owner, traceId };
  }
}

function causedTurn({ turn, run: { threadId } }: Observation['turns'][number]): CausedTurn {
  const { id, entityId, at, durationMs, provider, model } = turn;
  return { threadId, id, entityId, at, durationMs, provider, model, line: utteranceLine(turn) };
}
