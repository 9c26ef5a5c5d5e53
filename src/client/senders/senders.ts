import { errorInfo } from '../../base/errors.ts';
import type { Trace } from '../../model/debugger/trace.ts';
import type { ReceiverEvent } from '../receiving/pipeline.ts';
import type { StrandContext } from '../runtime/strand-context.ts';
import type { PlannedSender, StrandPlan } from '../runtime/strand-plan.ts';
import type { Work } from '../runtime/work.ts';
import type { Gene } from '../strand.ts';
import { afterMicrotasks, InterruptibleSleep } from '../waiting.ts';
import { type SendCause, SenderCaller, type SenderOutput } from './caller.ts';
import { sendersFor } from './listeners.ts';
import { PlainSchedule } from './plain.ts';
import { EventSchedule } from './reactive.ts';
import type { ReactiveSchedule, Schedule } from './schedule.ts';
import { TimedSchedule } from './timed.ts';

interface Listener {
  readonly gene: Gene<'sender'>;
  readonly schedule: ReactiveSchedule;
  warned: boolean;
}

const WARNING_SHARE = 0.8;

/** All the senders of a strand, and the passing of events to them. */
export class Senders {
  readonly #context: StrandContext;
  readonly #schedules = new Map<Gene, Schedule>();
  readonly #plain: PlainSchedule[];
  readonly #senders: PlannedSender[];
  readonly #listeners = new Map<Gene, Listener>();
  readonly #room = new InterruptibleSleep();
  readonly #queueSize: number;
  readonly #capacity: number;

  constructor(context: StrandContext, { senders, sendHooks }: StrandPlan, output: SenderOutput) {
    const limits = context.shared.config.hyper_parameters.sender;
    this.#context = context;
    this.#senders = senders;
    this.#queueSize = limits.queue_maxsize ?? limits.concurrency_limit;
    this.#capacity = this.#queueSize + limits.event_bridge_maxsize;
    const plain = new Map<Gene, PlainSchedule>();
    for (const { gene, hears } of senders) {
      const { every } = gene.shape;
      const caller = new SenderCaller(context, gene, sendHooks, output);
      if (every === undefined && !hears) {
        plain.set(gene, new PlainSchedule(context, caller, output));
        continue;
      }
      const Kind = every === undefined ? EventSchedule : TimedSchedule;
      const schedule = new Kind(context, gene, caller, () => this.#room.interrupt());
      this.#schedules.set(gene, schedule);
      if (hears) this.#listeners.set(gene, { gene, schedule, warned: false });
    }
    this.#plain = [...plain.values()];
    for (const [gene, schedule] of plain) this.#schedules.set(gene, schedule);
  }

  /** The events that await a call of a sender that has no clock. */
  get waiting(): number {
    const untimed = [...this.#listeners.values()].filter(({ gene }) => gene.shape.every === undefined);
    return untimed.reduce((sum, { schedule }) => sum + schedule.waiting, 0);
  }

  get unprompted(): string[] {
    return [...this.#schedules].filter(([, { unprompted }]) => unprompted).map(([gene]) => gene.shape.id);
  }

  wake(): void {
    for (const schedule of this.#schedules.values()) schedule.wake();
  }

  async drain(): Promise<void> {
    this.wake();
    await Promise.all([...this.#schedules.values()].map((schedule) => schedule.drain()));
  }

  /** Lets receiving go on once the strand is stopping, however full the queues are. */
  unblock(): void {
    this.#room.interrupt();
  }

  beforeReceivers(trace: Trace | undefined): void {
    for (const schedule of this.#plain) schedule.follow(trace);
  }

  /** Hands over a message's events. Does not resolve while a queue is full, which stops receiving. */
  async dispatch(events: ReceiverEvent[], work: Work): Promise<void> {
    for (const schedule of this.#plain) schedule.onHandled();
    if (events.length === 0) return;
    const offers = sendersFor(this.#senders, events);
    for (const { sender, event } of offers) {
      const listener = this.#listeners.get(sender.gene) as Listener;
      const { gene, schedule } = listener;
      const { useData, dataMode, whenData } = gene.shape;
      let cause: SendCause | undefined;
      if (!useData) cause = causeOf(work);
      else if (dataMode !== 'snapshot' && whenData === undefined) cause = lend(work, event.data);
      else cause = await this.#prepare(gene, event, work);
      const turn = cause && schedule.offer(cause);
      if (turn) await turn;
      // Every await yields, so a long answer could be overtaken by the next. One that waits for nothing goes whole.
      if (cause && gene.realm.local) await afterMicrotasks();
      this.#watchQueue(listener);
      while (schedule.waiting >= this.#capacity && !this.#context.signal.aborted) await this.#room.sleep();
    }
    if (offers.length > 0 || !work.trace) return;
    const names = new Set(events.map((e) => `${e.action}(${e.trigger}) on "${e.receiver.gene.shape.route}"`));
    this.#context.step(work, {
      type: 'unanswered',
      reason: `No sender listens for ${[...names].join(' or ')}.`,
    });
  }

  async #prepare(gene: Gene<'sender'>, event: ReceiverEvent, work: Work): Promise<SendCause | undefined> {
    const { id, dataMode, whenData } = gene.shape;
    try {
      let { data } = event;
      if (data && data.realm !== gene.realm) data = await work.carry(data, gene.realm);
      else if (data && dataMode === 'snapshot')
        data = work.keep(data.realm, await data.realm.copy(data.value));
      if (whenData === undefined || (await gene.realm.whenData(gene, data?.value))) return lend(work, data);
      this.#context.step(work, { type: 'sender', gene: id, result: 'filtered' });
    } catch (thrown) {
      const error = errorInfo(thrown);
      this.#context.step(work, { type: 'sender', gene: id, result: 'threw', error });
      this.#context.failed(gene, error, 'the event was skipped');
    }
    return undefined;
  }

  #watchQueue(listener: Listener): void {
    const { waiting } = listener.schedule;
    if (waiting <= 1) listener.warned = false;
    if (listener.warned || !listener.gene.shape.useData || waiting <= this.#queueSize * WARNING_SHARE) return;
    listener.warned = true;
    this.#context.warn(
      'queue',
      `The queue of the sender "${listener.gene.shape.id}" is over 80% full. Slow its producers, or raise queue_maxsize.`,
      { waiting, queue_maxsize: this.#queueSize, ...this.#context.shared.connection.counts },
    );
  }
}

function causeOf({ traces, request, batch }: Work): SendCause {
  return { traces, request, batch: batch?.open ? batch : undefined };
}

function lend(work: Work, data: SendCause['data']): SendCause {
  work.retain();
  const { traces, request, batch } = causeOf(work);
  return { traces, request, batch, data, owner: work };
}
