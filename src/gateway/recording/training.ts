import { itemsOf, orNone } from '../../llm/fields.ts';
import { dialects, type Fields, type LlmMessage, type LlmRequest } from '../../llm/index.ts';
import type { Entry, UtteranceEntry } from '../../model/loom/entries.ts';
import { CallLog, type LoggedCall, readCall } from './call-log.ts';
import { referenceIn } from './joining.ts';

/** A conversation in OpenAI's chat format. */
export interface TrainingLine {
  messages: Fields[];
  tools?: Fields[];
}

/** Turns in a row that had one system prompt and one set of tools, each sent all that the one before was. */
interface Stretch {
  turn: UtteranceEntry;
  call: LoggedCall;
  request: LlmRequest;
  /** How many of the request's replies were made before the stretch began. */
  earlier: number;
}

/**
 * The recorded turns of a path's last entity, as conversations to train on. A new one begins wherever the system
 * prompt, the tools or the start of the history changed, so that each reply follows what the model really saw.
 */
export function* recordedConversations(path: readonly Entry[]): Generator<TrainingLine> {
  const log = new CallLog();
  let stretch: Stretch | undefined;
  for (const entry of path) {
    log.add(entry);
    const { call } = log;
    if (entry.kind !== 'utterance' || entry.reply.stop === 'aborted' || !call) continue;
    const request = readCall(call);
    // The provider kept the history, so the request holds only what was new.
    if (stretch && request.dialect === 'responses' && (request.previousResponseId ?? request.conversationId))
      request.messages.unshift(...stretch.request.messages, replyOf(stretch));
    const known = stretch ? [...stretch.request.messages, replyOf(stretch)] : [];
    request.messages = request.messages.map((message, n) =>
      referenceIn(message) && known[n]?.role === 'assistant' ? known[n] : message,
    );
    const goesOn = !stretch || extendsRequest(request, stretch.request);
    if (stretch && !goesOn && stretch.turn.entityId === path.at(-1)?.entityId) yield lineOf(stretch);
    const earlier = goesOn
      ? (stretch?.earlier ?? 0)
      : request.messages.filter(({ role }) => role === 'assistant').length;
    stretch = { turn: entry, call, request, earlier };
  }
  if (stretch) yield lineOf(stretch);
}

function extendsRequest(request: LlmRequest, before: LlmRequest): boolean {
  const same = ({ role, text }: LlmMessage, n: number) =>
    request.messages[n]?.role === role && request.messages[n].text === text;
  const toolsOf = ({ tools }: LlmRequest) =>
    JSON.stringify(tools.map(({ name, description, parameters }) => [name, description, parameters]));
  return (
    request.system === before.system && toolsOf(request) === toolsOf(before) && before.messages.every(same)
  );
}

function replyOf({ turn, call }: Stretch): LlmMessage {
  return { role: 'assistant', text: turn.reply.text ?? '', calls: call.reply.calls ?? turn.reply.calls };
}

function lineOf(stretch: Stretch): TrainingLine {
  const { call, request } = stretch;
  const write = (fields: Partial<LlmRequest>) =>
    dialects['chat-completions'].writeRequest({ ...request, ...fields });
  const body =
    call.route.dialect === 'chat-completions'
      ? call.body
      : write({ messages: [...request.messages, replyOf(stretch)] });
  const answer =
    body === call.body ? write({ system: undefined, messages: [replyOf(stretch)] }).messages : [];
  let { earlier } = stretch;
  // A weight of 0 keeps a trainer from learning a reply that was given under another prompt.
  const messages = [...itemsOf(body.messages), ...itemsOf(answer)].map((message) =>
    message.role === 'assistant' && earlier-- > 0 ? { ...message, weight: 0 } : message,
  );
  return { messages, tools: orNone(itemsOf(body.tools)) };
}
