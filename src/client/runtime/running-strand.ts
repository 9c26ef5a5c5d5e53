import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { within } from '../../base/node/waiting.ts';
import { requestOfRelayed, withRequest } from '../../model/asking/wire.ts';
import type { Trace } from '../../model/debugger/trace.ts';
import type { Logger } from '../log.ts';
import { runHooks } from '../receiving/hooks.ts';
import { Pipeline } from '../receiving/pipeline.ts';
import { checkLength, reportSender } from '../senders/outgoing.ts';
import { Senders } from '../senders/senders.ts';
import type { Strand } from '../strand.ts';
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

const INBOX_LINES = 1000;
const untraced: readonly Trace[] = [];

/** A strand at work: its inbox, the one message in hand, and its senders. */
export class RunningStrand {
  readonly strand: Strand;
  readonly context: StrandContext;
  readonly plan: StrandPlan;
  readonly inbox: { line: string; at: number }[] = [];
  /** Why it ended, if it failed. */
  error: ErrorInfo | undefined;
  /** From when its inbox fills until it is half empty. */
  full = false;
  ended = false;

  readonly #owner: StrandOwner;
  readonly #stopping = new AbortController();
  readonly #pipeline: Pipeline;
  readonly #senders: Senders;
  #reading: Promise<void> | undefined;

  constructor(strand: Strand, plan: StrandPlan, shared: SharedServices, log: Logger, owner: StrandOwner) {
    this.strand = strand;
    this.context = new StrandContext(strand.name, shared, log, this.#stopping.signal);
    this.plan = plan;
    this.#owner = owner;
    this.#pipeline = new Pipeline(this.context, plan, (work) =>
      this.#senders.beforeReceivers(work.traces[0]),
    );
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
    if (!realm || !this.context.shared.tracer.enabled) return;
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
      const request = requestOfRelayed(next.line);
      const trace = tracer.begin(context.name, next.line, next.at, pauser.active, request);
      const work = new Work(context.signal, trace ? [trace] : untraced, true, request);
      activity.begin(work);
      try {
        if (pauser.active) await pauser.atMessage(next.line);
        const events = await this.#pipeline.handle(next.line, work, inbox.length === 0);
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

  #write(line: string): void {
    if (this.ended) this.context.shared.connection.counts.dropped++;
    else this.#owner.write(this, line);
  }

  #makeRoom(): void {
    this.full = false;
    this.#owner.onRoom();
  }
}
