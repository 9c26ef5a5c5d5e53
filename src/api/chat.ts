import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import { type Conversation, type Exchange, Question } from '../model/chat.ts';

const request = z.object({ request: z.string() });
const conversation = z.object({ conversation: z.string() });
const limit = z.int().min(1).default(50);
const search = z.object({ agent: z.string().optional(), limit });

export const chatContract = {
  /** The names of the agents that take asks now. */
  watchAnswerers: oc.output(eventIterator(type<string[]>())),
  /** Answers as soon as the question is on its way. The ask goes on when the caller leaves. */
  send: oc.input(Question).output(type<Exchange>()),
  /** Yields an exchange as it grows, and ends with it. With `owned`, leaving early cancels the ask. */
  follow: oc.input(request.extend({ owned: z.boolean().optional() })).output(eventIterator(type<Exchange>())),
  stop: oc.input(request),

  conversations: oc.input(search).output(type<Conversation[]>()),
  watchConversations: oc.input(search).output(eventIterator(type<Conversation[]>())),
  /** The latest exchanges, oldest first, whenever one begins or ends. */
  watchExchanges: oc.input(conversation.extend({ limit })).output(eventIterator(type<Exchange[]>())),
  /** Stops what still runs in it. Its messages and turns stay. */
  remove: oc.input(conversation),
};
