import { z } from 'zod';
import { Price } from '../llm/providers.ts';
import { topic } from '../topic.ts';

const Tokens = z.number().nonnegative();

/** A model call that is about to be made. */
export const PlannedCall = z.object({
  provider: z.string(),
  model: z.string(),
  /** The user's own price, where the bundled list is not to be used. */
  price: Price.optional(),
  /** Estimated from the request's length. */
  promptTokens: Tokens,
  /** The longest reply that the request allows, if it says. */
  maxTokens: Tokens.optional(),
  /** The trace of the message whose handler makes it. */
  traceId: z.string().optional(),
});
export type PlannedCall = z.infer<typeof PlannedCall>;

/** What a call used. */
export const CallUsage = z.object({
  usage: z.object({ prompt: Tokens, completion: Tokens, cached: Tokens, cacheWrite: Tokens.optional() }),
  estimated: z.boolean().optional(),
  /** The model that the reply names, which for Azure is the only sign of its price. */
  model: z.string().optional(),
});
export type CallUsage = z.infer<typeof CallUsage>;

/** What a call is charged when its process dies: the provider has read its prompt, and the rest is unknown. */
export const promptOnly = ({ promptTokens }: PlannedCall): CallUsage => ({
  usage: { prompt: promptTokens, completion: 0, cached: 0 },
  estimated: true,
});

/** A call that the budget has let through. */
export interface AdmittedCall {
  /** Call it once, when the call is over: with nothing if the provider did no work. It never rejects. */
  end(used?: CallUsage): Promise<void>;
}

/** Has a say in each call of one job that may cost money. It refuses one by throwing, and may make it wait. */
export interface CallGuard {
  admit(call: PlannedCall | undefined, signal: AbortSignal): Promise<AdmittedCall>;
}

const CallId = z.object({ id: z.string() });

/** From the engine to its deployment. The reply comes once the call may be made, or is a `budget_exceeded`. */
export const callBeginRequest = topic('budget.begin', CallId.extend({ call: PlannedCall }));
/** Ends a call, or withdraws one that is still waiting for its reply to `callBeginRequest`. */
export const callEndRequest = topic('budget.end', CallId.extend({ used: CallUsage.optional() }));
