import { within } from '../../base/node/waiting.ts';
import type { StrandContext } from '../runtime/strand-context.ts';
import type { Gene } from '../strand.ts';
import { InterruptibleSleep } from '../waiting.ts';
import type { SendCause, SenderCaller } from './caller.ts';
import type { ReactiveSchedule } from './schedule.ts';

/** How long the next message waits for a call to finish, before its event is merged with any that follow. */
const PATIENCE_MS = 5;
const MAX_MERGED_TRACES = 100;

/**
 * Calls a sender for its events. With data there is one call for each, and calls may overlap. Without, it never
 * overlaps itself: events that arrive while it runs share one more call.
 */
export class EventSchedule implements ReactiveSchedule {
  readonly unprompted = false;
  readonly #context: StrandContext;
  readonly #gene: Gene<'sender'>;
  readonly #caller: SenderCaller;
  readonly #onRoom: () => void;
  readonly #limit: number;
  readonly #idle = new InterruptibleSleep();
  readonly #queue: SendCause[] = [];
  #running = 0;
  /** The call in flight, until it has been waited for once. */
  #fresh: Promise<void> | undefined;

  constructor(context: StrandContext, gene: Gene<'sender'>, caller: SenderCaller, onRoom: () => void) {
    this.#context = context;
    this.#gene = gene;
    this.#caller = caller;
    this.#onRoom = onRoom;
    this.#limit = gene.shape.useData ? context.shared.config.hyper_parameters.sender.concurrency_limit : 1;
  }

  get waiting(): number {
    return this.#queue.length;
  }

  offer(cause: SendCause): Promise<void> | undefined {
    // The batch has begun this call, and goes on to the next only once it has returned.
    if (cause.batch) return Promise.race([this.#start(cause), cause.batch.halted]);
    const fresh = this.#fresh;
    this.#fresh = undefined;
    // A quick sender in another process is a moment from done, and should get a call of its own for each message.
    if (fresh && this.#running > 0) return within(PATIENCE_MS, fresh).then(() => this.#enqueue(cause));
    this.#enqueue(cause);
    return undefined;
  }

  wake(): void {
    const { connection } = this.#context.shared;
    while (this.#running < this.#limit && (connection.ready || this.#context.signal.aborted)) {
      const cause = this.#queue.shift();
      if (!cause) return;
      void this.#start(cause);
    }
  }

  async drain(): Promise<void> {
    while (this.#running + this.#queue.length > 0) await this.#idle.sleep();
  }

  #enqueue(cause: SendCause): void {
    const queue = this.#queue;
    const [next] = queue;
    if (this.#gene.shape.useData || (!next && this.#running === 0)) queue.push(cause);
    else {
      this.#context.step(cause, { type: 'sender', gene: this.#gene.shape.id, result: 'merged' });
      const traces = [...(next?.traces ?? []), ...cause.traces].slice(-MAX_MERGED_TRACES);
      // One call for several events is put down to the first, as its trace is.
      queue[0] = { traces, request: (next ?? cause).request };
    }
    this.wake();
  }

  #start(cause: SendCause): Promise<void> {
    const call = this.#call(cause);
    if (!this.#gene.shape.useData) this.#fresh = call;
    return call;
  }

  async #call(cause: SendCause): Promise<void> {
    this.#running++;
    await this.#caller.call(cause);
    this.#running--;
    this.wake();
    this.#onRoom();
    this.#idle.interrupt();
  }
}
