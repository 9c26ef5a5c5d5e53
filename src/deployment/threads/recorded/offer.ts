import { errorInfo } from '../../../base/errors.ts';
import { keyMessages, lastUserMessage } from '../../../gateway/forks/edit.ts';
import type { ForkOffer } from '../../../model/loom/forks.ts';
import { maskStrings } from '../../../store/loom/protect.ts';
import type { Deployment } from '../../deployment.ts';
import { readRecordedTurn } from './point.ts';
import { readProgramInputs } from './rerun-plan.ts';

/** What the fork dialog shows of a recorded turn. */
export async function readForkOffer(deployment: Deployment, id: string): Promise<ForkOffer> {
  const recorded = await readRecordedTurn(await deployment.loom.open(), id);
  const { agent, own, isWaiting, isIntent } = recorded;
  const { request, reply, call } = own;
  const calls = (reply.calls ?? []).map(({ id, gate, args }) => {
    const text = recorded.results.find({ id, gate, args }, [...request.messages, reply])?.result.text;
    return { id, gate, args, text };
  });
  const ofOwn = calls.flatMap(({ text, ...call }) =>
    text === undefined ? [] : { ...call, text, isOwn: true },
  );
  const lastReply = request.messages.findLastIndex(({ role }) => role === 'assistant');
  const sent = keyMessages(request.messages)
    .slice(lastReply + 1)
    .flatMap(({ call, message }) =>
      call ? { id: call.id, gate: call.gate, args: call.args, text: message.text, isOwn: false } : [],
    );

  const offer: ForkOffer = {
    agent,
    turnId: own.turn.id,
    system: request.system ?? '',
    model: request.model,
    host: URL.parse(call.route.address ?? '')?.host ?? call.route.server,
    message: lastUserMessage(request)?.message.text,
    results: isIntent ? [] : calls.length > 0 ? ofOwn : sent,
    unanswered: calls.flatMap(({ text, ...call }) => (text === undefined ? call : [])),
    isWaiting,
    needsProvider: own.turn.details?.reported !== undefined && call.route.server === undefined,
    rerun: await readProgramInputs(deployment, recorded).then(
      ({ record, typed, messages, asked }) => ({
        asked: asked.map(({ agent }) => agent),
        args: record.args,
        typedLines: typed.length,
        messages: messages.length,
      }),
      (error: unknown) => ({ refusal: errorInfo(error) }),
    ),
  };
  return maskStrings(offer, deployment.config.secrets);
}
