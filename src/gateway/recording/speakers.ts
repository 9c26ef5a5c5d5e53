// What a program's calls alone show of its agents: who speaks, who takes over, and who works for whom.

import { mapStrings } from '../../base/map-strings.ts';
import { textIn } from '../../llm/fields.ts';
import { type LlmRequest, objectIn } from '../../llm/index.ts';
import type { Call, GateRecord } from '../../model/loom/entries.ts';
import { isHandoffTool, isResultTool } from '../../model/loom/spans.ts';
import { shortDigest } from './joining.ts';
import type { ModelCall } from './model-call.ts';

/** A shorter argument could be part of an unrelated message by chance. */
const QUOTED_LENGTH = 24;
/** How many of an agent's waiting turns a new conversation is compared with. */
const COMPARED = 64;

/** The name that Google's ADK gives an agent in its prompt. */
export const declaredName = ({ system = '' }: LlmRequest): string | undefined =>
  /^You are an agent\. Your internal name is "([^"\n]+)"/m.exec(system)?.[1];

/** Who takes over after a hand-off: as ADK's argument or the OpenAI Agents SDK's result has it, or else the tool's name. */
export function handoffTarget({ id, gate, args }: Call, results: GateRecord[] = []): string {
  const result = results.find((each) => each.id === id)?.value;
  const named = objectIn(args)?.agent_name ?? objectIn(textIn(result))?.assistant;
  return textIn(named) || gate.replace(/^transfer_(?:back_)?to_/, '');
}

/** A turn whose calls have had no results. */
export interface WaitingTurn {
  entityId: string;
  turnId: string;
  calls: Call[];
  traceId?: string;
  /** Digests of its prompt and tools, and of its conversation's first message. */
  setupDigest: string;
  firstMessageDigest: string;
}

export const marksOfCall = ({
  request,
  traceId,
}: ModelCall): Pick<WaitingTurn, 'setupDigest' | 'firstMessageDigest' | 'traceId'> => ({
  traceId,
  setupDigest: shortDigest(
    12,
    request.system,
    request.tools.map(({ name }) => name),
  ),
  firstMessageDigest: shortDigest(12, request.messages[0]?.text),
});

/** ADK retells the history to the agent that takes over, so that request quotes no reply. It does name the agent. */
export function handedOverBy(waiting: WaitingTurn[], call: ModelCall): WaitingTurn | undefined {
  const name = declaredName(call.request);
  if (!name || !call.request.messages.at(-1)?.text.includes('transfer_to_agent')) return undefined;
  const { firstMessageDigest } = marksOfCall(call);
  const handsOver = (each: Call) => isHandoffTool(each.gate) && handoffTarget(each) === name;
  return waiting.findLast(
    (turn) => turn.firstMessageDigest === firstMessageDigest && turn.calls.some(handsOver),
  );
}

/** The call whose argument opens this conversation, with another prompt or other tools. Undefined unless just one turn has such a call. */
export function callerOf(
  waiting: WaitingTurn[],
  call: ModelCall,
): { turnId: string; callId: string } | undefined {
  const { messages } = call.request;
  if (waiting.length === 0 || messages.some(({ role }) => role === 'assistant')) return undefined;
  const asked = messages.at(-1)?.text.trim() ?? '';
  const { setupDigest, traceId } = marksOfCall(call);
  const isSetupKnown = !call.reported || call.request.system !== undefined || call.request.tools.length > 0;
  const isQuoted = (text: string) =>
    text !== '' && (text === asked || (text.length >= QUOTED_LENGTH && asked.includes(text)));
  const [only, second] = waiting.slice(-COMPARED).flatMap(({ turnId, calls, ...turn }) => {
    if ((isSetupKnown && turn.setupDigest === setupDigest) || turn.traceId !== traceId) return [];
    const quoted = calls.find(({ gate, args }) => !isResultTool(gate) && textsOf(args).some(isQuoted));
    return quoted ? [{ turnId, callId: quoted.id }] : [];
  });
  return second ? undefined : only;
}

function textsOf(args: string): string[] {
  const texts = [args];
  mapStrings(Object.values(objectIn(args) ?? {}), (text) => {
    texts.push(text.trim());
    return text;
  });
  return texts;
}
