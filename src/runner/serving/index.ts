// Makes an object of an ordinary project answer asks. docs/serving.md says what can be served.

import { resolve } from 'node:path';
import type { AnswerContext } from '../../client/index.ts';
import { Conversations } from './conversations.ts';
import { load } from './load.ts';

/** Loads `FILE:NAME` from the working folder, and gives a handler for `agent.answer`. */
export async function served(
  target: string,
): Promise<(payload: unknown, context: AnswerContext) => Promise<unknown>> {
  const at = target.lastIndexOf(':');
  const adapter = await load(resolve(target.slice(0, at)), target.slice(at + 1));
  const conversations = new Conversations();
  return function reply(payload, { conversation: id, signal, stream, approve }) {
    const conversation = conversations.open(id);
    const text = typeof payload === 'string' ? payload : JSON.stringify(payload ?? null);
    return conversation.inTurn(() => {
      signal.throwIfAborted();
      return adapter({ payload, text, conversation, signal, stream, approve });
    });
  };
}
