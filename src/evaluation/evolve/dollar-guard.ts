import { ConclaveError } from '../../base/errors.ts';
import { Listeners, until } from '../../base/node/feed.ts';
import { amountOf, estimateOf } from '../../deployment/budget/accountant.ts';
import type { AdmittedCall, CallGuard, PlannedCall } from '../../model/budget/calls.ts';
import type { SearchEvent } from '../../model/evolve/events.ts';
import { longestReply } from '../../model/llm/longest-reply.ts';
import { SCRIPTED } from '../../model/loom/threads.ts';
import type { History } from './history.ts';

export const BUDGET_REACHED = 'evolution_budget';

const unknownCost = (cause: string): ConclaveError =>
  new ConclaveError('unknown_cost', `A budget in dollars cannot be kept. ${cause}`, {
    hint: 'Give the provider a price under Settings, Models, or evolve with a budget in cases alone.',
  });

const atItsLongest = (call: PlannedCall): PlannedCall => ({
  ...call,
  maxTokens: call.maxTokens ?? longestReply(call.model),
});

/**
 * Charges each model call to the journal before it is sent, at the most that it may cost, and corrects that when it
 * ends. So neither calls that overlap nor a crash can take a search past its budget. Only a call that
 * costs more than was set aside can: one whose input was underestimated, or whose reply has no known limit.
 */
export class DollarGuard implements CallGuard {
  readonly #history: History;
  readonly #budget: number | undefined;
  readonly #record: (event: SearchEvent) => void;
  readonly #ended = new Listeners();
  #open = 0;

  constructor(history: History, budget: number | undefined, record: (event: SearchEvent) => void) {
    this.#history = history;
    this.#budget = budget;
    this.#record = record;
  }

  async admit(call: PlannedCall | undefined, signal: AbortSignal): Promise<AdmittedCall> {
    const budget = this.#budget ?? Infinity;
    const estimate = call && (await estimateOf(this.#budget === undefined ? call : atItsLongest(call)));
    if (!call || !estimate?.priced) {
      if (this.#budget === undefined || call?.provider === SCRIPTED) return { end: async () => {} };
      throw unknownCost(
        call
          ? `The price of ${call.model} is not known.`
          : 'An agent sent its provider a request that is no model call.',
      );
    }
    // The estimate is not a sure bound, so no call is expected to cost less than one has.
    const most = () => Math.max(estimate.most.dollars, this.#history.highestCallCost);
    const fits = () => this.#history.spent.dollars + most() <= budget;
    // Several calls may wake at once, so each looks again.
    while (!fits() && this.#open > 0) {
      await until(this.#ended.add, () => fits() || this.#open === 0, signal);
      signal.throwIfAborted();
    }
    if (!fits()) {
      this.#record({ type: 'capped', dollars: most() });
      throw new ConclaveError(BUDGET_REACHED, "This call could pass the evolution's budget.", {
        retry: 'after_user_action',
      });
    }
    const held = most();
    this.#record({ type: 'charged', dollars: held, reserved: held });
    this.#open++;
    return {
      end: async (used) => {
        const { dollars } = used ? await amountOf(call, used) : { dollars: 0 };
        this.#open--;
        try {
          this.#record({ type: 'charged', dollars: dollars - held, reserved: -held });
        } catch {
          // The call stays charged at its most, and the search's next event reports why the journal cannot be written.
        }
        this.#ended.emit();
      },
    };
  }
}
