import { callKey, resultFor } from '../../../gateway/forks/edit.ts';
import { isSameSpeaker, type WholeCall } from '../../../gateway/forks/history.ts';
import { draftCall, type ForkCall } from '../../../gateway/forks/send.ts';
import { readsResults } from '../../../gateway/forks/speaker.ts';
import { type LlmCall, type LlmMessage, messageOf } from '../../../llm/index.ts';
import type { ForkEnding } from '../../../model/loom/forks.ts';
import type { Fork, ForkPlan } from './context.ts';

/** A model that keeps calling recorded tools is stopped after this many turns. */
const MOST_TURNS = 20;

/** The call that the speaker of the recorded call `like` would make with this history. */
function callFor(plan: ForkPlan, like: WholeCall, messages: LlmMessage[]): Omit<ForkCall, 'signal'> {
  const { editor, chosen, destinations, deployment, recorded } = plan;
  const plain = { ...like.request, messages };
  const request = editor.apply(plain);
  const destination =
    chosen && editor.isSpeaker(plain) ? destinations.at(chosen, request) : destinations.behind(like, request);
  return { agent: recorded.agent, request, destination, meter: deployment.meter };
}

/** Throws the reason why the fork's first call cannot be made. */
export function checkFirstCall(plan: ForkPlan): void {
  draftCall(callFor(plan, plan.point.base, plan.point.request.messages));
}

/** Sends the stored request with the change, and answers the model's calls from the recording for as long as it can. */
export async function askAgain(fork: Fork): Promise<ForkEnding> {
  const { writer, point, recorded, signal } = fork;
  const messages = [...point.request.messages];
  let { news } = fork;
  let like = point.base;
  for (let turns = 0; turns < MOST_TURNS; turns++) {
    const { reply, turn } = await writer.take({ ...callFor(fork, like, [...messages]), signal }, news);
    const calls = turn.reply.calls.map((call, n): LlmCall => ({ ...call, kind: reply.calls[n]?.kind }));
    if (calls.some((call) => recorded.results.isOutput(call))) await writer.conclude();
    if (writer.ending) return writer.ending;

    messages.push({ ...messageOf(reply), calls });
    const unanswered: LlmCall[] = [];
    news = [];
    for (const call of calls) {
      const found = recorded.results.find(call, messages);
      const result = (await givenResult(fork, call, !found)) ?? found?.result;
      if (result) news.push(result);
      else unanswered.push(call);
      messages.push(result ?? resultFor(call, ''));
      if (found?.step) like = callAfter(like, found.step);
    }
    signal.throwIfAborted();
    if (unanswered.length > 0) return { status: 'waiting', turnId: turn.id, calls: unanswered };
  }
  const summary = `The model was still calling tools after ${MOST_TURNS} turns.`;
  await writer.end({ status: 'truncated', ward: 'maxTurns', summary });
  return { status: 'truncated', ward: 'maxTurns', summary };
}

/** A result that the user has changed holds for the same call when the model makes it again. */
async function givenResult({ point, askForResult, signal }: Fork, call: LlmCall, isNeeded: boolean) {
  const changed = point.changed.results?.find((each) => callKey(each) === callKey(call))?.to;
  const text =
    changed ??
    point.laterResults.get(call.gate) ??
    (isNeeded ? await askForResult?.(call, signal) : undefined);
  return text === undefined ? undefined : resultFor(call, text);
}

/** After a recorded hand-off the next speaker takes over. Any other call may still have changed the tools on offer. */
function callAfter(current: WholeCall, { from, to }: { from: WholeCall; to: WholeCall }): WholeCall {
  if (!isSameSpeaker(from, to) && !readsResults(from.request, from.reply.calls ?? [], to.request)) return to;
  if (to.request.dialect !== current.request.dialect) return current;
  const { system, model } = current.request;
  return { ...current, request: { ...to.request, system, model } };
}
