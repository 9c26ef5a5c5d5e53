import { AsyncLocalStorage } from 'node:async_hooks';
import type { AskOptions } from '../../model/asking/asker.ts';
import { decodeContent } from '../../protocol/decode.ts';
import { encodeEnvelope, stringifyPayload } from '../../protocol/encode.ts';
import type { Logger } from '../log.ts';
import type { RealmCall, StrandControl } from '../strand.ts';
import { checkAskOptions } from './options.ts';
import type { AnswerContext, Context } from './types.ts';

/** The part of the runtime that an agent's own methods and its handlers' contexts use. */
export type AgentControl = Pick<
  StrandControl,
  'log' | 'quit' | 'travelTo' | 'ask' | 'stream' | 'send' | 'approve'
>;

/** Runs the runtime's own work apart from the handler that caused it, since it goes on to serve other handlers. */
const outsideHandlers = AsyncLocalStorage.snapshot();

export async function askThrough(
  control: AgentControl,
  call: RealmCall | undefined,
  agent: string,
  payload: unknown,
  options: AskOptions = {},
): Promise<never> {
  checkAskOptions(options);
  const envelope = encodeEnvelope(payload);
  const settings = { ...options, onText: options.onText && AsyncLocalStorage.bind(options.onText) };
  return decodeContent(await outsideHandlers(() => control.ask(agent, envelope, settings, call))) as never;
}

/** The last argument of a handler that `call` runs. */
export function contextFor(control: AgentControl, call: RealmCall, log: Logger): Context | AnswerContext {
  const context: Context = {
    log,
    signal: call.signal,
    ask: (agent, payload, options) => askThrough(control, call, agent, payload, options),
    async send(payload) {
      if (payload === null || payload === undefined) return;
      await outsideHandlers(() => control.send(encodeEnvelope(payload), call));
    },
    async approve(action, details = {}) {
      return outsideHandlers(() =>
        control.approve(String(action), stringifyPayload(details), undefined, call),
      );
    },
  };
  if (!call.asked) return context;
  const { details, cancelled } = call.asked;
  return {
    ...context,
    request: details.request,
    conversation: details.conversation,
    from: details.from,
    signal: cancelled,
    stream: (text) => outsideHandlers(() => control.stream(String(text), call)),
  };
}
