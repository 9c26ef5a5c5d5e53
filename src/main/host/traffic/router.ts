import { implement } from '@orpc/server';
import { messagesContract } from '../../../api/messages.ts';
import { ConclaveError } from '../../../base/errors.ts';
import { watch } from '../../../base/node/feed.ts';
import type { MessagePage, MessageQuery, RecordedMessage } from '../../../model/messages/message.ts';
import { composeLine, type TypedMessage } from '../../../protocol/compose-line.ts';
import type { Core } from '../core.ts';
import type { RelayBinding } from './relay-binding.ts';
import type { Rules } from './rules.ts';
import type { Traffic } from './traffic-service.ts';

interface Parts {
  traffic: Traffic;
  binding: RelayBinding;
  rules: Rules;
  /** Subscribes to the relay's status, including changes in its message counts. */
  onStatus(listener: () => void): () => void;
}

export function messagesRouter({ store, limits }: Core, { traffic, binding, rules, onStatus }: Parts) {
  const api = implement(messagesContract);
  const { messages } = store;
  const line = (draft: TypedMessage) => composeLine(draft, limits.get().jsonDepth);
  return api.router({
    send: api.send.handler(({ input }) => traffic.inject(line(input))),
    get: api.get.handler(async ({ input: { id } }) => {
      const message = await messages.get(id);
      if (message) return message;
      throw new ConclaveError('unknown_message', `There is no message ${id}.`, {
        hint: 'The oldest messages are removed once the history reaches its limit.',
      });
    }),
    page: api.page.handler(async ({ input, signal }) => {
      await traffic.flush();
      return fullPage(messages.page, input, signal);
    }),
    summaries: api.summaries.handler(({ input }) => messages.summaries(input)),
    count: api.count.handler(({ input }) => messages.count(input)),
    history: api.history.handler(() => messages.history()),
    watch: api.watch.handler(({ signal }) =>
      watch(traffic.onStored, () => messages.history(), { signal, everyMs: 100 }),
    ),
    relay: {
      status: api.relay.status.handler(() => traffic.status()),
      watch: api.relay.watch.handler(({ signal }) =>
        watch(onStatus, traffic.status, { signal, everyMs: 200 }),
      ),
      settings: api.relay.settings.handler(() => binding.settings()),
      configure: api.relay.configure.handler(async ({ input }) => {
        await binding.configure(input);
        return traffic.status();
      }),
    },
    rules: {
      status: api.rules.status.handler(() => rules.status()),
      watch: api.rules.watch.handler(({ signal }) =>
        watch(rules.changed.add, () => rules.status(), { signal, everyMs: 200 }),
      ),
      set: api.rules.set.handler(({ input }) => rules.set(input.rules)),
      release: api.rules.release.handler(({ input }) => rules.release(input.ids)),
      releaseEdited: api.rules.releaseEdited.handler(({ input }) =>
        rules.releaseEdited(input.id, line(input)),
      ),
      drop: api.rules.drop.handler(({ input }) => rules.drop(input.ids)),
    },
  });
}

const PAGE_CHARACTERS = 8 * 1024 * 1024;

/** Asks the store repeatedly, until the page is full or the range is exhausted. */
async function fullPage(
  read: (query: MessageQuery) => Promise<MessagePage>,
  query: MessageQuery,
  signal?: AbortSignal,
): Promise<MessagePage> {
  const { from, limit = 200 } = query;
  let page = await read(query);
  const size = (messages: RecordedMessage[]) =>
    messages.reduce((sum, { content }) => sum + content.length, 0);
  while (page.next !== undefined && page.messages.length < limit && size(page.messages) < PAGE_CHARACTERS) {
    signal?.throwIfAborted();
    const rest = { ...query, limit: limit - page.messages.length };
    const { messages, next } = await read({ ...rest, [from === 'oldest' ? 'after' : 'before']: page.next });
    page = {
      messages: from === 'oldest' ? [...page.messages, ...messages] : [...messages, ...page.messages],
      next,
    };
  }
  return page;
}
