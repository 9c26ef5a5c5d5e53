import type { LoadedStrand, Strand } from './strand.ts';

type Offer = Omit<LoadedStrand, 'finished'>;

export interface Captor {
  /** The last agent that the module created, for one that never calls `run()`. */
  created?: Strand;
  onRun(offer: Offer): void;
}

let captor: Captor | undefined;

/** While a module loads as a strand, its `run()` hands the strand over and does not connect. */
export const capture = {
  set(next: Captor | undefined): void {
    captor = next;
  },

  noteCreated(strand: Strand): void {
    if (captor) captor.created = strand;
  },

  /** Returns whether the strand was taken. */
  offer(offer: Offer): boolean {
    const taker = captor;
    captor = undefined;
    taker?.onRun(offer);
    return taker !== undefined;
  },
};
