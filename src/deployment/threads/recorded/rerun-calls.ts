import { errorInfo } from '../../../base/errors.ts';
import { RequestEditor } from '../../../gateway/forks/edit.ts';
import { ProviderHistory } from '../../../gateway/forks/history.ts';
import type { InterceptedCall } from '../../../gateway/options.ts';
import type { CallOutcome, ModelCall } from '../../../gateway/recording/model-call.ts';
import { Replayer } from '../../../gateway/replay/replayer.ts';
import { requestParts } from '../../../gateway/replay/request-parts.ts';
import { newId, outputOf } from '../../../gateway/replay/write-reply.ts';
import { textIn } from '../../../llm/fields.ts';
import { dialects, type LlmReply, type LlmRequest, messageOf, readReply } from '../../../llm/index.ts';
import type { Ending } from '../../../model/loom/entries.ts';
import type { Fork } from './context.ts';
import type { RerunPlan } from './rerun-plan.ts';

/** A program that never stops calling its model is stopped after this many live calls. */
const MOST_LIVE_CALLS = 100;

/** Answers the model calls of a rerun: from the recording up to the forked one, and live from there on. */
export class RerunCalls {
  replayed = 0;
  readonly differences: string[] = [];
  truncated?: Ending;

  readonly #fork: Fork;
  readonly #plan: RerunPlan;
  readonly #replayer: Replayer;
  readonly #history = new ProviderHistory();
  #editor?: RequestEditor;
  /** The forked request, for as long as it has had no reply and its library may send it again. */
  #unanswered?: string;
  #liveCalls = 0;

  constructor(fork: Fork, plan: RerunPlan) {
    this.#fork = fork;
    this.#plan = plan;
    this.#replayer = new Replayer({ recording: plan.recording }, fork.deployment.config.secrets);
  }

  /** Whether the program has made the forked call. */
  get isLive(): boolean {
    return this.#editor !== undefined;
  }

  async answer(intercepted: InterceptedCall): Promise<CallOutcome> {
    const { call } = intercepted;
    const { request, expanded } = this.#history.expand(call);
    try {
      const outcome = this.#replay(call, request) ?? (await this.#ask(intercepted, request, expanded));
      return outcome.failure ? outcome : { reply: this.#handBack(call, request, outcome.reply) };
    } catch (error) {
      return { reply: emptyReply(call), failure: errorInfo(error) };
    }
  }

  /** Until the fork, a request that differs is taken for the most similar one, so that it costs nothing. */
  #replay(call: ModelCall, request: LlmRequest): CallOutcome | undefined {
    const { recording, turns } = this.#plan;
    const { point, edits, sameSpeaker } = this.#fork;
    const known = this.#replayer.report().differences.length;
    const found = this.#replayer.answerCall(call, this.isLive ? 'live' : 'nearest');
    if (!this.isLive)
      this.differences.push(
        ...this.#replayer
          .report()
          .differences.slice(known)
          .map(({ diff }) => diff),
      );
    if (!found) return undefined;

    const forked = turns.findIndex(({ id }) => id === point.base.turn.id);
    const place = found.recorded ? recording.calls.indexOf(found.recorded) : -1;
    if (place === forked && !this.isLive) {
      this.#editor = new RequestEditor(edits, request, [request, ...sameSpeaker]);
      this.#unanswered = requestParts(request).join('\n');
    }
    if (place >= forked) return undefined;
    this.replayed++;
    return 'reply' in found ? found : { reply: emptyReply(call), failure: found.failure };
  }

  async #ask(
    { call, target, network, signal }: InterceptedCall,
    plain: LlmRequest,
    expanded: boolean,
  ): Promise<CallOutcome> {
    const { writer, chosen, destinations, deployment, news } = this.#fork;
    if (++this.#liveCalls > MOST_LIVE_CALLS) {
      const summary = `${call.agent} was still calling its model after ${MOST_LIVE_CALLS} calls.`;
      this.truncated = { status: 'truncated', ward: 'maxTurns', summary };
      return { reply: emptyReply(call), failure: { code: 'too_many_calls', message: summary } };
    }
    this.#editor?.hearRequest(plain);
    const request = this.#editor?.apply(plain) ?? plain;
    const isElsewhere = chosen && this.#editor?.isSpeaker(plain);
    const isForked = this.#unanswered === requestParts(plain).join('\n');
    const unanswered = this.#unanswered;
    if (isForked) this.#unanswered = undefined;
    const outcome = await writer.take(
      {
        agent: call.agent,
        request,
        destination: isElsewhere
          ? destinations.at(chosen, request)
          : { dialect: call.route.dialect, target, network },
        body: request === plain && !expanded ? call.body : undefined,
        isOtherModel: request.model !== plain.model,
        meter: deployment.meter,
        signal: AbortSignal.any([signal, this.#fork.signal]),
      },
      isForked ? news : undefined,
      isForked ? this.differences : undefined,
    );
    this.#editor?.hearReply(plain, outcome.turn.reply.calls);
    if (isForked && outcome.failure) this.#unanswered = unanswered;
    if (outcome.cancelled)
      return { ...outcome, failure: { code: 'cancelled', message: 'The call was cancelled.' } };
    // The turn has ids for the calls that its provider gave none.
    const calls = outcome.reply.calls.map((each, n) => ({
      ...each,
      id: outcome.turn.reply.calls[n]?.id ?? each.id,
    }));
    return { ...outcome, reply: { ...outcome.reply, calls } };
  }

  /** The reply in the program's own dialect. In Responses it gets ids, by which the program may refer to it. */
  #handBack(call: ModelCall, request: LlmRequest, given: LlmReply): LlmReply {
    const { dialect } = call.route;
    const reply = { ...given, native: given.native?.dialect === dialect ? given.native : undefined };
    if (dialect !== 'responses') return reply;
    const id = reply.id ?? newId('resp_');
    const items = outputOf(reply);
    this.#history.add(call, request, messageOf(reply), id);
    this.#history.nameItems(
      items.map((item) => textIn(item.id)),
      messageOf(reply),
    );
    return { ...reply, id, native: { dialect, items } };
  }
}

const emptyReply = ({ route }: ModelCall) => readReply(dialects[route.dialect], '');
