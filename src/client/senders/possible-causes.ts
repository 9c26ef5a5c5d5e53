import type { Trace } from '../../model/debugger/trace.ts';

interface Candidate {
  /** Undefined for a message outside the sample, which may be the cause all the same. */
  trace: Trace | undefined;
  at: number;
  /** `passedOver` once a call that began after its handling has returned nothing. */
  stage: 'handling' | 'handled' | 'offered' | 'passedOver';
}

/** How long after a message a plain sender's output may be an answer to it. */
const WINDOW_MS = 5000;
const MOST_CANDIDATES = 10;

/**
 * The messages that a plain sender's next output may answer. No event ties such a sender to a message, so when
 * several were handled before it spoke, all of them are named and none is picked.
 */
export class PossibleCauses {
  #candidates: Candidate[] = [];

  /** A message is about to reach its receivers. */
  add(trace: Trace | undefined): void {
    if (!trace && this.#candidates.length === 0) return;
    const count = this.#candidates.push({ trace, at: Date.now(), stage: 'handling' });
    if (count > MOST_CANDIDATES) this.#candidates.shift();
  }

  onHandled(): void {
    this.#advance('handling', 'handled');
  }

  onCall(): void {
    this.#advance('handled', 'offered');
  }

  onEmptyCall(): void {
    this.#advance('offered', 'passedOver');
  }

  /** The traces of what a line sent now may answer. Each line accounts for one message, taken to be the oldest. */
  take(): (Trace | undefined)[] {
    if (this.#candidates.length === 0) return [];
    const recent = this.#candidates.filter(({ at }) => Date.now() - at < WINDOW_MS);
    const open = recent.filter(({ stage }) => stage !== 'passedOver');
    // With none open, this is a late answer, such as one from a task that a receiver started.
    const possible = open.length > 0 ? open : recent;
    this.#candidates = recent.filter((candidate) => candidate !== possible[0]);
    return possible.map(({ trace }) => trace);
  }

  #advance(from: Candidate['stage'], to: Candidate['stage']): void {
    for (const candidate of this.#candidates) if (candidate.stage === from) candidate.stage = to;
  }
}
