import { implement } from '@orpc/server';
import { chatContract } from '../../../api/chat.ts';
import { watch } from '../../../base/node/feed.ts';
import { agentOfInstance } from '../../../model/agents/agent.ts';
import { type ChatContext, Chats } from './chats.ts';

export function startChat(context: ChatContext) {
  const chats = new Chats(context);
  const { asking } = context.traffic;
  const api = implement(chatContract);

  /** Instances share their agent's name, and the relay picks one of them. */
  const answerers = () => [...new Set(asking.answerers().map(({ name }) => agentOfInstance(name)))].sort();

  async function* follow(request: string, owned: boolean | undefined, signal: AbortSignal | undefined) {
    const subscribe = (changed: () => void) => chats.grew.add((grown) => grown === request && changed());
    try {
      for await (const exchange of watch(subscribe, () => chats.get(request), { signal, everyMs: 30 })) {
        yield exchange;
        if (exchange.status !== 'running') return;
      }
    } finally {
      if (owned) await chats.stop(request);
    }
  }

  return {
    router: api.router({
      watchAnswerers: api.watchAnswerers.handler(({ signal }) =>
        watch(asking.onAnswerers, answerers, { signal }),
      ),
      send: api.send.handler(({ input }) => chats.send(input)),
      follow: api.follow.handler(({ input, signal }) => follow(input.request, input.owned, signal)),
      stop: api.stop.handler(({ input }) => chats.stop(input.request)),
      conversations: api.conversations.handler(({ input }) => chats.conversations(input.agent, input.limit)),
      watchConversations: api.watchConversations.handler(({ input, signal }) =>
        watch(chats.changed.add, () => chats.conversations(input.agent, input.limit), {
          signal,
          everyMs: 500,
        }),
      ),
      watchExchanges: api.watchExchanges.handler(({ input, signal }) =>
        watch(chats.changed.add, () => chats.exchanges(input.conversation, input.limit), { signal }),
      ),
      remove: api.remove.handler(({ input }) => chats.remove(input.conversation)),
    }),
    exchanges: (conversation: string, limit: number) => chats.exchanges(conversation, limit),
    close: () => chats.close(),
  };
}
