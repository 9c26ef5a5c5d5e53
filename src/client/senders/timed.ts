import { errorInfo } from '../../base/errors.ts';
import { within } from '../../base/node/waiting.ts';
import { isReactive } from '../../model/agents/shape.ts';
import type { StrandContext } from '../runtime/strand-context.ts';
import type { Gene } from '../strand.ts';
import { afterMicrotasks, InterruptibleSleep } from '../waiting.ts';
import type { SendCause, SenderCaller } from './caller.ts';
import { GRACE_MS, type ReactiveSchedule } from './schedule.ts';

/** A guard is a plain function, so asking it is the only way to learn that it has changed. */
const GUARD_POLL_MS = 100;

/** Calls a sender at once on each connection, and then on a period. A reactive one first needs an event to arm it. */
export class TimedSchedule implements ReactiveSchedule {
  readonly #context: StrandContext;
  readonly #gene: Gene<'sender'>;
  readonly #caller: SenderCaller;
  readonly #onRoom: () => void;
  readonly #sleeper = new InterruptibleSleep();
  readonly #reactive: boolean;
  readonly #done: Promise<void>;
  #armed: boolean;
  #causes: SendCause[] = [];

  constructor(context: StrandContext, gene: Gene<'sender'>, caller: SenderCaller, onRoom: () => void) {
    this.#context = context;
    this.#gene = gene;
    this.#caller = caller;
    this.#onRoom = onRoom;
    this.#reactive = isReactive(gene.shape);
    this.#armed = !this.#reactive;
    this.#done = this.#run();
  }

  get unprompted(): boolean {
    return this.#armed && this.#gene.shape.runWhile !== false;
  }

  get waiting(): number {
    return this.#causes.length;
  }

  offer(cause: SendCause): undefined {
    this.#context.step(cause, { type: 'sender', gene: this.#gene.shape.id, result: 'armed' });
    // Without data, all that is kept of an event is the trace that the next tick will go to.
    if (this.#gene.shape.useData) this.#causes.push(cause);
    else if (cause.traces.length > 0) this.#causes = [cause];
    if (!this.#armed) this.wake();
    this.#armed = true;
  }

  wake(): void {
    this.#sleeper.interrupt();
  }

  async drain(): Promise<void> {
    if (!this.#gene.shape.useData) return void (await within(GRACE_MS, this.#done));
    await this.#done;
    if (this.waiting > 0 && (await this.#allowed())) await this.#tick();
  }

  async #run(): Promise<void> {
    const { signal, shared } = this.#context;
    const { every = 0, runWhile } = this.#gene.shape;
    const period = every * 1000;
    let generation = 0;
    let due = 0;
    while (!signal.aborted) {
      if (!shared.connection.ready || !this.#armed) {
        await this.#sleeper.sleep();
        continue;
      }
      if (generation !== shared.connection.generation) [generation, due] = [shared.connection.generation, 0];
      if (due > performance.now()) {
        await this.#sleeper.sleep(due - performance.now());
      } else if (await this.#allowed()) {
        const started = performance.now();
        await this.#tick();
        // Ticks that fell during the call are skipped.
        due = started + period * (1 + Math.floor((performance.now() - started) / period));
        await this.#sleeper.sleep(due - performance.now());
      } else if (this.#reactive) {
        this.#armed = false;
        for (const cause of this.#take()) cause.owner?.release();
      } else {
        await this.#sleeper.sleep(runWhile === false ? Infinity : GUARD_POLL_MS);
      }
    }
  }

  async #allowed(): Promise<boolean> {
    const gene = this.#gene;
    const { runWhile = true } = gene.shape;
    try {
      return typeof runWhile === 'boolean' ? runWhile : await gene.realm.runWhile(gene);
    } catch (error) {
      this.#context.failed(gene, errorInfo(error), 'its guard counts as false');
      return false;
    }
  }

  async #tick(): Promise<void> {
    const causes = this.#take();
    if (!this.#gene.shape.useData) {
      await this.#caller.call(this.#reactive ? (causes[0] ?? { traces: [] }) : undefined);
      return;
    }
    const limit = this.#context.shared.config.hyper_parameters.sender.concurrency_limit;
    for (let at = 0; at < causes.length; at += limit) {
      const calls = [];
      for (const cause of causes.slice(at, at + limit)) {
        calls.push(this.#caller.call(cause));
        if (this.#gene.realm.local) await afterMicrotasks();
      }
      await Promise.all(calls);
    }
  }

  #take(): SendCause[] {
    const causes = this.#causes.splice(0);
    this.#onRoom();
    return causes;
  }
}
