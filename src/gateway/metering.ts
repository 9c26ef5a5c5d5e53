import { estimateUsage } from '../llm/index.ts';
import type { CallUsage, PlannedCall } from '../model/budget/calls.ts';
import type { CallOutcome, ModelCall } from './recording/model-call.ts';

/** What the budget needs to know of a call before it is sent. */
export function planOf({ provider, price, traceId, request }: ModelCall): PlannedCall {
  const { model, maxTokens } = request;
  const limit = maxTokens !== undefined && maxTokens > 0 ? maxTokens : undefined;
  return {
    provider,
    model,
    price,
    traceId,
    promptTokens: estimateUsage(request, {}).prompt,
    maxTokens: limit,
  };
}

/** What a call is charged. Undefined when the provider refused it or was never reached. */
export function chargedUsage(
  { request }: ModelCall,
  { reply, cancelled }: CallOutcome,
): CallUsage | undefined {
  const { usage, model, stop, text, thinking, calls } = reply;
  if (usage && stop) return { usage, model };
  if (!usage && !stop && !cancelled && !text && !thinking && calls.length === 0) return undefined;
  // A stream that was cut off has at most the counts from its start.
  const estimate = estimateUsage(request, reply);
  const completion = Math.max(estimate.completion, usage?.completion ?? 0);
  return { usage: { ...(usage ?? estimate), completion }, model, estimated: true };
}
