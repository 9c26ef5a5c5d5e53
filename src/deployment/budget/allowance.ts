import type { ErrorInfo } from '../../base/errors.ts';
import { costOfReply } from '../../llm/prices.ts';
import type { CallGuard, CallUsage, PlannedCall } from '../../model/budget/calls.ts';
import { formatDollars } from '../../model/loom/figures.ts';
import { SCRIPTED } from '../../model/loom/threads.ts';

/** What one job has spent, over all of its deployments, and the most that it may. Their meters keep it. */
export class Allowance {
  /** In dollars. With none, it only counts. */
  cap: number | undefined;
  spent = 0;
  /** For a job that keeps a budget of its own. */
  readonly guard: CallGuard | undefined;
  /** A model that was called and has no price, so that `spent` is too low. */
  #unpriced: string | undefined;

  constructor(guard?: CallGuard) {
    this.guard = guard;
  }

  /** Why no more may be spent, with `next` dollars still to come; undefined while it may. */
  refusal(next = 0): ErrorInfo | undefined {
    const { cap, spent } = this;
    if (cap === undefined) return undefined;
    const refusal = { code: 'cap_reached', domain: 'policy', retry: 'after_user_action' } as const;
    if (this.#unpriced !== undefined) {
      return {
        ...refusal,
        message: `The price of ${this.#unpriced} is not known, so the cap of ${formatDollars(cap)} cannot be kept.`,
        hint: 'Give its provider a price under Settings, Models, or run with no cap.',
      };
    }
    if (spent < cap && spent + next <= cap) return undefined;
    const message = `It has spent ${formatDollars(spent)} of its cap of ${formatDollars(cap)}`;
    return {
      ...refusal,
      message: spent < cap ? `${message}, and one more case could pass that.` : `${message}.`,
      hint: 'Resume it with a higher cap.',
    };
  }

  async charge(call: PlannedCall, { usage, model }: CallUsage): Promise<void> {
    if (call.provider === SCRIPTED || usage.prompt + usage.completion === 0) return;
    const dollars = await costOfReply(call, usage, model);
    if (dollars === undefined) this.#unpriced = call.model;
    else this.spent += dollars;
  }
}
