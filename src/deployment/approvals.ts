import { randomBytes } from 'node:crypto';
import { BoundedMap } from '../base/bounded-map.ts';
import { ConclaveError } from '../base/errors.ts';
import type { Masker } from '../base/mask.ts';
import { Listeners } from '../base/node/feed.ts';
import type { Approval, ApprovalQuestion } from '../model/approvals.ts';
import { requestOfTrace } from '../model/requests/ids.ts';
import { maskStrings } from '../store/loom/protect.ts';

const OUTCOMES_KEPT = 100;

type Outcome = 'allowed' | 'denied' | 'withdrawn';

const outcomeWords: Record<Outcome, string> = {
  allowed: 'it was already allowed',
  denied: 'it was already denied',
  withdrawn: 'the work that asked for it has ended',
};

/** The process that a question came from. */
export interface ApprovalSource {
  /** Empty when it is no agent's. */
  agent: string;
}

interface Waiting {
  approval: Approval;
  question: ApprovalQuestion;
  source: ApprovalSource;
  resolve(allow: boolean): void;
}

/** The calls that wait for the user's consent, in any agent of a deployment. */
export class Approvals {
  readonly changed = new Listeners();

  readonly #masker: Masker;
  readonly #waiting = new Map<string, Waiting>();
  /** The latest outcomes, so that a window whose click came second is told what was decided. */
  readonly #settled = new BoundedMap<string, Outcome>(OUTCOMES_KEPT);

  constructor(masker: Masker) {
    this.#masker = masker;
  }

  /** Oldest first: those of one process, or all. */
  list(source?: ApprovalSource): Approval[] {
    return [...this.#waiting.values()]
      .filter((each) => !source || each.source === source)
      .map(({ approval }) => approval);
  }

  /** Resolves to whether the user allowed it. One that is withdrawn counts as denied. */
  ask(question: ApprovalQuestion, source: ApprovalSource): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const { traceId, ...shown } = maskStrings(question, this.#masker);
    const id = randomBytes(4).toString('hex');
    const approval = { ...shown, id, agent: source.agent, at: Date.now(), request: requestOfTrace(traceId) };
    this.#waiting.set(id, { approval, question, source, resolve });
    this.changed.emit();
    return promise;
  }

  answer(id: string, allow: boolean): Approval {
    const waiting = this.#waiting.get(id);
    if (waiting) {
      this.#settle(waiting, allow ? 'allowed' : 'denied');
      return waiting.approval;
    }
    const outcome = this.#settled.get(id);
    throw outcome
      ? new ConclaveError(
          'no_question',
          `That call is no longer waiting for an answer: ${outcomeWords[outcome]}.`,
        )
      : new ConclaveError('no_question', `No call with the id "${id}" is waiting for an answer.`, {
          hint: '`conclave approvals ls` lists those that are.',
        });
  }

  /** Takes back the questions that nobody waits on any more. */
  withdraw(isOver: (question: ApprovalQuestion, source: ApprovalSource) => boolean): void {
    for (const waiting of this.#waiting.values())
      if (isOver(waiting.question, waiting.source)) this.#settle(waiting, 'withdrawn');
  }

  #settle({ approval: { id }, resolve }: Waiting, outcome: Outcome): void {
    this.#settled.set(id, outcome);
    this.#waiting.delete(id);
    resolve(outcome === 'allowed');
    this.changed.emit();
  }
}
