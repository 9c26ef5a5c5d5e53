import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { within } from '../../base/node/waiting.ts';
import { requestOfRelayed, withRequest } from '../../model/asking/wire.ts';
import type { Trace } from '../../model/debugger/trace.ts';
import type { Logger } from '../log.ts';
import { runHooks } from '../receiving/hooks.ts';
import { type Incoming, Pipeline } from '../receiving/pipeline.ts';
import { plannerFor } from '../receiving/planner.ts';
import { checkLength, reportSender } from '../senders/outgoing.ts';
import { Senders } from '../senders/senders.ts';
import type { Batch, BatchedMessage, CallPlanner, Strand } from '../strand.ts';
import { type SharedServices, StrandContext } from './strand-context.ts';
import type { StrandPlan } from './strand-plan.ts';
import { Work } from './work.ts';

/** What a strand needs of the agent that it is part of. */
export interface StrandOwner {
  write(from: RunningStrand, line: string): void;
  /** Whether any strand has a full inbox. */
  anyInboxFull(): boolean;
  /** Its inbox was full, and no longer is. */
  onRoom(): void;
  /** It has begun to stop. Resolves once it has answered the asks that it has in hand. */
  drainAnswers(strand: RunningStrand): Promise<void>;
  onEnd(strand: RunningStrand): void;
}

interface Waiting {
  readonly line: string;
  readonly at: number;
  /** Set once it has been offered to a batch, which may have halted before it. */
  prepared?: Incoming;
}

const INBOX_LINES = 1000;
const LARGEST_BATCH = 256;
/** A batch takes no further message once it has this many characters, since it is sent as one line. */
const BATCH_CHARACTERS = 1_000_000;
const untraced: readonly Trace[] = [];

/** A strand at work: its inbox, the one message in hand, and its senders. */
export class RunningStrand {
  readonly strand: Strand;
  readonly context: StrandContext;
  readonly plan: StrandPlan;
  readonly inbox: Waiting[] = [];
  /** Why it ended, if it failed. */
  error: ErrorInfo | undefined;
  /** From when its inbox fills until it is half empty. */
  full = false;
  ended = false;

  readonly #owner: StrandOwner;
  readonly #stopping = new AbortController();
  readonly #pipeline: Pipeline;
  readonly #senders: Senders;
  readonly #planner: CallPlanner | undefined;
  #reading: Promise<void> | undefined;
  #batch: Batch | undefined;
  /** How many messages the latest batch has got to. */
  #batched = 1;

  constructor(strand: Strand, plan: StrandPlan, shared: SharedServices, log: Logger, owner: StrandOwner) {
    this.strand = strand;
    this.context = new StrandContext(strand.name, shared, log, this.#stopping.signal);
    this.plan = plan;
    this.#owner = owner;
    this.#pipeline = new Pipeline(this.context, plan, (work) =>
      this.#senders.beforeReceivers(work.traces[0]),
    );
    const { entry } = this.#pipeline;
    this.#planner = entry?.startBatch && plannerFor(plan, entry);
    this.#senders = new Senders(this.context, plan, {
      write: (line) => this.#write(line),
      anyInboxFull: () => owner.anyInboxFull(),
      fail: (error) => this.abandon(error),
    });
  }

  deliver(line: string, at: number): void {
    if (this.#stopping.signal.aborted) return;
    if (this.inbox.push({ line, at }) >= INBOX_LINES) this.full = true;
    this.#reading ??= this.#read();
  }

  /** Sends what a handler hands over itself, through the send hooks. Rejects if it cannot be sent. */
  async send(envelope: string, cause: Work | undefined): Promise<void> {
    const { context, plan } = this;
    const { activity, connection, link } = context.shared;
    const gene = cause?.geneLabel ?? '';
    const work = new Work(context.signal, cause?.traces ?? untraced, cause?.driven ?? false, cause?.request);
    activity.begin(work);
    try {
      let line = envelope;
      const realm = plan.sendHooks[0]?.realm;
      if (realm) {
        const given = work.keep(realm, realm.fromEnvelope(envelope));
        const passed = await runHooks(context, work, plan.sendHooks, given);
        if (!passed) return;
        line = await passed.payload.realm.encode(passed.payload.value);
      }
      if (work.request !== undefined) line = withRequest(line, work.request);
      checkLength(line, connection.address);
      reportSender(link, line, work.driven ? 'event' : 'loop');
      context.step(work, { type: 'sent', gene, at: Date.now(), content: line });
      this.#write(line);
    } finally {
      work.finish();
      activity.end(work);
    }
  }

  /** The events that await a call of their sender. */
  get queuedEvents(): number {
    return this.ended ? 0 : this.#senders.waiting;
  }

  get unprompted(): string[] {
    return this.ended ? [] : this.#senders.unprompted;
  }

  wake(): void {
    this.#senders.wake();
  }

  /** Shows the state before any message. The payload is null, since an upload might store a made-up peer. */
  async showFirstState(): Promise<void> {
    const realm = this.plan.upload?.realm;
    if (!realm || !this.#pipeline.readsBack) return;
    const work = new Work(this.context.signal, untraced, false);
    await this.#pipeline.readBack(work.keep(realm, realm.fromLine('null', null)), work).catch(() => {});
    work.finish();
  }

  /** Stops without handling the messages that wait. */
  abandon(error?: ErrorInfo): void {
    if (!this.ended) this.error ??= error;
    this.inbox.length = 0;
    this.stop();
  }

  /** Takes no more messages, finishes what it has, and ends. */
  stop(): void {
    if (this.#stopping.signal.aborted) return;
    this.#stopping.abort();
    this.#senders.unblock();
    this.#makeRoom();
    void this.#drain();
  }

  async #drain(): Promise<void> {
    const { config, connection } = this.context.shared;
    const seconds = config.hyper_parameters.sender.drain_timeout_seconds;
    // The gene that quit is still on the stack, and so may be the loop that sets `#reading`.
    await Promise.resolve();
    const drained = (this.#reading ?? Promise.resolve()).then(() => this.#senders.drain());
    if (!(await within(seconds * 1000, Promise.all([drained, this.#owner.drainAnswers(this)])))) {
      this.context.log.warn(`Some handlers were still running after ${seconds} s, and were left unfinished.`);
    }
    connection.counts.dropped += this.inbox.splice(0).length;
    this.ended = true;
    this.#owner.onEnd(this);
  }

  async #read(): Promise<void> {
    const { context, inbox } = this;
    const { tracer, pauser, activity } = context.shared;
    for (let next = inbox.shift(); next; next = inbox.shift()) {
      if (this.full && inbox.length < INBOX_LINES / 2) this.#makeRoom();
      if (!this.#batch?.open) this.#batch = this.#beginWith(next);
      this.#batched++;
      const incoming = next.prepared as Incoming;
      const { work } = incoming;
      work.batch = this.#batch;
      tracer.begin(work.traces[0]);
      activity.begin(work);
      try {
        if (context.mayHold(work)) await pauser.atMessage(next.line);
        const events = await this.#pipeline.handle(incoming);
        work.running([]);
        if (!work.discarded) await this.#senders.dispatch(events, work);
      } catch (error) {
        if (!context.signal.aborted) context.report(errorInfo(error));
      }
      work.finish();
      activity.end(work);
    }
    this.#reading = undefined;
  }

  /** Prepares the message, and starts a batch of it and those behind it where the realm takes batches. */
  #beginWith(first: Waiting): Batch | undefined {
    const { context, inbox } = this;
    if (context.debugging) {
      // It may have been left out of the sample before the breakpoint was set.
      first.prepared?.work.finish();
      first.prepared = undefined;
    }
    if (!this.#planner || context.debugging) {
      this.#prepare(first, inbox.length === 0);
      return undefined;
    }
    // Offering twice what the last batch got to spares a slow agent from sending its backlog over and over.
    const offered = [first, ...inbox.slice(0, Math.min(2 * this.#batched, LARGEST_BATCH) - 1)];
    this.#batched = 0;
    const messages: BatchedMessage[] = [];
    let characters = 0;
    for (const waiting of offered) {
      const { input, work, showsState } = this.#prepare(waiting, messages.length === inbox.length);
      if ('reason' in input) break;
      messages.push({ value: input.value, trace: work.trace, showsState });
      characters += waiting.line.length;
      if (characters >= BATCH_CHARACTERS) break;
    }
    if (messages.length === 0) return undefined;
    const maySend = context.shared.connection.ready && this.#senders.waiting === 0;
    return this.#pipeline.entry?.startBatch?.(this.#planner, messages, maySend);
  }

  /** `isLast` says that no other message is waiting, so the state that this one leaves is worth showing. */
  #prepare(waiting: Waiting, isLast: boolean): Incoming {
    const { name, signal, shared, debugging } = this.context;
    if (!waiting.prepared) {
      const { line, at } = waiting;
      const request = requestOfRelayed(line);
      const trace = shared.tracer.sample(name, line, at, debugging, request);
      const work = new Work(signal, trace ? [trace] : untraced, true, request);
      waiting.prepared = { line, work, input: this.#pipeline.decode(line, work), showsState: false };
    }
    const { prepared } = waiting;
    prepared.showsState = this.#pipeline.readsBack && (isLast || prepared.work.trace !== undefined);
    return prepared;
  }

  #write(line: string): void {
    if (this.ended) this.context.shared.connection.counts.dropped++;
    else this.#owner.write(this, line);
  }

  #makeRoom(): void {
    this.full = false;
    this.#owner.onRoom();
  }
}
