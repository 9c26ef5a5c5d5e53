// With the Responses API a request may leave its history with the provider, and name it by an id. A fork changes
// that history or takes it to another provider, so it must have the whole of it.

import { textIn } from '../../llm/fields.ts';
import type { LlmMessage, LlmRequest } from '../../llm/index.ts';
import type { Entry, UtteranceEntry } from '../../model/loom/entries.ts';
import { CallLog, type LoggedCall, readCall } from '../recording/call-log.ts';
import { promptKey } from './speaker.ts';

type Call = Pick<LoggedCall, 'route' | 'body'>;

interface Conversation {
  messages: LlmMessage[];
  /** The system messages that led it. The provider keeps these, but not a request's `instructions`. */
  standing?: string;
  /** The id of a reply before it that was never recorded. */
  previousResponseId?: string;
}

/** Keeps the history that a provider would keep, for the calls that are added to it. */
export class ProviderHistory {
  readonly #conversations = new Map<string, Conversation>();
  readonly #replies = new Map<string, LlmMessage>();
  #latest: LlmMessage[] = [];

  /** The call's request with all that it refers to written out, and whether it referred to anything. */
  expand(call: Call): { request: LlmRequest; expanded: boolean } {
    const request = readCall(call);
    if (request.dialect !== 'responses') return { request, expanded: false };
    const before = this.#before(request);
    const own = [...(before?.messages ?? []), ...request.messages];
    const messages = own.map((message, place) => this.#referredTo(message, place) ?? message);
    const whole = {
      ...request,
      messages,
      system: [request.system, before?.standing].filter(Boolean).join('\n\n') || undefined,
      previousResponseId: before ? before.previousResponseId : request.previousResponseId,
      // A fork must not add its turns to the conversation that the provider keeps for the original.
      conversationId: undefined,
    };
    const expanded = !!before || !!request.conversationId || messages.some((each, n) => each !== own[n]);
    return { request: whole, expanded };
  }

  /** `whole` is what `expand` gave for the call, and `id` is the provider's for its reply. */
  add(call: Call, whole: LlmRequest, reply: LlmMessage, id: string | undefined): void {
    if (call.route.dialect !== 'responses') return;
    const request = readCall({ ...call, body: { ...call.body, instructions: undefined } });
    const standing = [this.#before(request)?.standing, request.system].filter(Boolean).join('\n\n');
    this.#latest = [...whole.messages, reply];
    const conversation = { messages: this.#latest, standing, previousResponseId: whole.previousResponseId };
    for (const key of [id, request.conversationId]) if (key) this.#conversations.set(key, conversation);
  }

  /** Lets later requests refer to a reply by the ids of its items. */
  nameItems(ids: string[], reply: LlmMessage): void {
    for (const id of ids) this.#replies.set(id, reply);
  }

  #before({ previousResponseId, conversationId }: LlmRequest): Conversation | undefined {
    return this.#conversations.get(previousResponseId ?? conversationId ?? '');
  }

  /** The loom does not keep the ids of a reply's items, so a recorded reference is known by its place. */
  #referredTo({ native }: LlmMessage, place: number): LlmMessage | undefined {
    const reference = native?.items.find(({ type }) => type === 'item_reference');
    if (!reference) return undefined;
    const atPlace = this.#latest[place];
    return this.#replies.get(textIn(reference.id)) ?? (atPlace?.role === 'assistant' ? atPlace : undefined);
  }
}

/** A recorded turn, with a request that stands on its own. */
export interface WholeCall {
  turn: UtteranceEntry;
  call: LoggedCall;
  request: LlmRequest;
  /** As it would stand in a later request. */
  reply: LlmMessage;
}

/** By their names, where the calls have given both one, and else by their models and prompts. */
export function isSameSpeaker(a: WholeCall, b: WholeCall): boolean {
  const [first, second] = [a, b].map(({ turn }) => turn.details?.speaker);
  if (first && second) return first === second && a.request.model === b.request.model;
  return promptKey(a.request) === promptKey(b.request);
}

/** The recorded turns of a path. */
export function* wholeCalls(path: Iterable<Entry>): Generator<WholeCall> {
  const log = new CallLog();
  const history = new ProviderHistory();
  for (const turn of path) {
    log.add(turn);
    const { call } = log;
    if (turn.kind !== 'utterance' || !call) continue;
    const { request } = history.expand(call);
    const { text = '', thinking, calls } = turn.reply;
    const { native, id } = call.reply;
    const reply: LlmMessage = { role: 'assistant', text, thinking, calls: call.reply.calls ?? calls, native };
    history.add(call, request, reply, id);
    yield { turn, call, request, reply };
  }
}
