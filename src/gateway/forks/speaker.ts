// A speaker is one of the agents inside a program. A fork's prompt and model hold for one speaker, and no other.

import type { LlmRequest } from '../../llm/index.ts';
import type { Call } from '../../model/loom/entries.ts';
import { isHandoffTool } from '../../model/loom/spans.ts';
import { withoutMoments } from '../replay/clock.ts';

const toolNames = ({ tools }: LlmRequest) => tools.map(({ name }) => name).join();

/** Equal for requests with one model and one prompt, but for its dates and times. With no prompt, the tools count. */
export const promptKey = (request: LlmRequest): string =>
  JSON.stringify([request.model, request.system ? withoutMoments(request.system) : toolNames(request)]);

/**
 * Whether `next` brings the results of the `calls` that `request` got, to the same model with the same tools.
 * Whoever called a tool reads its result, so that is one speaker however its prompt has changed.
 */
export function readsResults(request: LlmRequest, calls: Call[], next: LlmRequest): boolean {
  const answered = next.messages.findLast(({ role }) => role === 'assistant')?.calls ?? [];
  return (
    calls.length > 0 &&
    !calls.some(({ gate }) => isHandoffTool(gate)) &&
    calls.map(({ gate }) => gate).join() === answered.map(({ gate }) => gate).join() &&
    next.model === request.model &&
    toolNames(next) === toolNames(request)
  );
}
