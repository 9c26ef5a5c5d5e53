import type { LoadedStrand, Strand } from '../strand.ts';

type Offer = Omit<LoadedStrand, 'finished'>;

/** Takes an agent's strand when its module calls `run()`. */
export interface RunInterceptor {
  /** The last agent that the module created, for one that never calls `run()`. */
  created?: Strand;
  onRun(offer: Offer): void;
}

let interceptor: RunInterceptor | undefined;

/** While a module loads as a strand, its `run()` hands the strand over and does not connect. */
export const runInterception = {
  set(next: RunInterceptor | undefined): void {
    interceptor = next;
  },

  noteCreated(strand: Strand): void {
    if (interceptor) interceptor.created = strand;
  },

  /** Returns whether the strand was taken. */
  offer(offer: Offer): boolean {
    const current = interceptor;
    interceptor = undefined;
    current?.onRun(offer);
    return current !== undefined;
  },
};
