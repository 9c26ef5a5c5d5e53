import { setImmediate as nextTurn } from 'node:timers/promises';
import { within } from '../../base/node/waiting.ts';
import type { Trace } from '../../model/debugger/trace.ts';
import type { StrandContext } from '../runtime/strand-context.ts';
import { InterruptibleSleep } from '../waiting.ts';
import type { SenderCaller, SenderOutput } from './caller.ts';
import { GRACE_MS, type Schedule } from './schedule.ts';

const FIRST_PAUSE_MS = 4;
const LONGEST_PAUSE_MS = 250;
const CALLS_PER_TURN = 64;

/** Calls a sender again and again. After an empty result it rests, until a message is handled or a while passes. */
export class PlainSchedule implements Schedule {
  readonly unprompted = true;
  readonly #sleeper = new InterruptibleSleep();
  readonly #caller: SenderCaller;
  readonly #done: Promise<void>;

  constructor(context: StrandContext, caller: SenderCaller, output: SenderOutput) {
    this.#caller = caller;
    this.#done = this.#run(context, output);
  }

  wake(): void {
    this.#sleeper.interrupt();
  }

  /** A receiver is about to run, and may give the sender something to say. */
  follow(trace: Trace | undefined): void {
    this.#caller.possibleCauses.add(trace);
  }

  onHandled(): void {
    this.#caller.possibleCauses.onHandled();
    this.wake();
  }

  async drain(): Promise<void> {
    await within(GRACE_MS, this.#done);
  }

  async #run({ signal, shared }: StrandContext, output: SenderOutput): Promise<void> {
    let pause = 0;
    for (let calls = 1; !signal.aborted; calls++) {
      if (!shared.connection.ready || output.anyInboxFull()) {
        await this.#sleeper.sleep();
        continue;
      }
      const started = performance.now();
      this.#caller.possibleCauses.onCall();
      const sent = await this.#caller.call();
      if (!sent) this.#caller.possibleCauses.onEmptyCall();
      pause = sent ? 0 : Math.min(LONGEST_PAUSE_MS, Math.max(FIRST_PAUSE_MS, pause * 2));
      // A sender that does its own waiting has rested already.
      const rest = pause - (performance.now() - started);
      if (rest > 0) await this.#sleeper.sleep(rest);
      if (!sent || calls % CALLS_PER_TURN === 0) await nextTurn();
    }
  }
}
