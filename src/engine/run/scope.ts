import type { EventTag, RunEvent } from '../../model/engine/runs.ts';
import type { Blueprint } from '../config/blueprint.ts';
import type { RunBudget } from '../config/wards.ts';
import type { ThreadWriter } from '../loom/thread-writer.ts';
import type { Llm } from '../providers/llm.ts';
import type { Batches } from './batches.ts';
import type { Approve } from './types.ts';

export type UntaggedEvent<E = RunEvent> = E extends RunEvent ? Omit<E, keyof EventTag> : never;

/** What the parts of the loop share during one run. */
export interface RunScope {
  readonly blueprint: Blueprint;
  readonly thread: ThreadWriter;
  readonly depth: number;
  readonly llm: Llm;
  readonly budget: RunBudget;
  readonly batches: Batches;
  readonly approve: Approve;
  /** Its reason is a `StopReason`. */
  readonly signal: AbortSignal;
  /** The id that the current turn has, or will have. */
  turnId: string;
  emit(event: UntaggedEvent): void;
  /** Passes on a child's event. */
  forward(event: RunEvent): void;
}

/** Why a run was stopped from outside its loop. */
export type StopReason = 'cancelled' | 'timeoutMs' | 'parent_terminated';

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
