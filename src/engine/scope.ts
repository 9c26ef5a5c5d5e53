import type { EventTag, RunEvent } from '../model/engine/runs.ts';
import type { Approve } from './approval.ts';
import type { Batches } from './batches.ts';
import type { Blueprint } from './blueprint.ts';
import type { Llm } from './llm.ts';
import type { Thread } from './thread.ts';
import type { Budget } from './wards.ts';

export type Untagged<E = RunEvent> = E extends RunEvent ? Omit<E, keyof EventTag> : never;

/** What the parts of the loop share during one run. */
export interface Scope {
  readonly blueprint: Blueprint;
  readonly thread: Thread;
  readonly depth: number;
  readonly llm: Llm;
  readonly budget: Budget;
  readonly batches: Batches;
  readonly approve: Approve | undefined;
  /** Its reason is a `Stop`. */
  readonly signal: AbortSignal;
  /** The id that the current turn has, or will have. */
  turnId: string;
  emit(event: Untagged): void;
  /** Passes on a child's event. */
  forward(event: RunEvent): void;
}

/** Why a run was stopped from outside its loop. */
export type Stop = 'cancelled' | 'timeoutMs' | 'parent_terminated';

/** Settles as `work` does, or rejects `graceMs` after the abort: code that ignores its signal cannot hang a run. */
export function untilAborted<T>(work: T | Promise<T>, signal: AbortSignal, graceMs = 0): Promise<T> {
  if (!(work instanceof Promise)) return Promise.resolve(work);
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const abandon = () => {
      timer = setTimeout(() => reject(signal.reason), graceMs);
    };
    if (signal.aborted) abandon();
    else signal.addEventListener('abort', abandon);
    void work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener('abort', abandon);
    });
  });
}
