import type { SendCause } from './caller.ts';

/** Decides when one sender is called. Each has its own, so that none can hold up another. */
export interface Schedule {
  /** Whether the sender may be called with no further message. */
  readonly unprompted: boolean;
  /** The connection has become ready, or the strand is stopping. */
  wake(): void;
  /** Resolves once it has nothing left to do. Only called after the strand's signal has aborted. */
  drain(): Promise<void>;
}

export interface ReactiveSchedule extends Schedule {
  /** How many events await a call. */
  readonly waiting: number;
  /** Takes a matching event. A promise is worth awaiting before the next message. */
  offer(cause: SendCause): Promise<void> | undefined;
}

/** How long a call that no message asked for may delay a stop. It may be waiting for something that never comes. */
export const GRACE_MS = 200;
