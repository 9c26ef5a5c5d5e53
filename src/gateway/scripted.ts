import { emptyReply, type LlmReply } from '../llm/index.ts';
import { SCRIPTED } from '../model/loom/threads.ts';
import type { ModelCall } from './recording/model-call.ts';

/** A program with no model gives its own reply in this header, percent-encoded. Such a call is never passed on. */
export const SCRIPTED_HEADER = 'x-conclave-scripted';

export function scriptedReply(header: string): LlmReply {
  return { ...emptyReply(), text: decodeURIComponent(header), stop: 'end' };
}

/** The call as the loom keeps it: labelled as scripted, with no price and no provider to ask again. */
export function asScripted({ route: { dialect, path }, ...call }: ModelCall): ModelCall {
  return { ...call, route: { dialect, path }, provider: SCRIPTED, price: undefined };
}
