import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import { newId } from '../../../model/asking/asker.ts';
import { typedPayload } from '../../../model/chat.ts';
import { api, subscribe } from '../../app/api.ts';
import { setRegion } from '../../app/layout.ts';
import { select, showView, useNavigation } from '../../app/navigation.ts';

/** The user has Stop at hand, and an approval may wait for them overnight. */
const CHAT_TIMEOUT_MS = 24 * 3_600_000;

interface ChatState {
  /** The agents that take asks now. */
  answerers: string[];
  /** Left out until the user has picked one. */
  agent?: string;
  conversation: string;
  showsHistory: boolean;
  /** The request that the Request view draws. Left out, it draws the latest. */
  request?: string;
  drawing: 'waterfall' | 'sequence';
}

export const useChat = create<ChatState>()(
  persist(
    (): ChatState => ({ answerers: [], conversation: newId(), showsHistory: false, drawing: 'waterfall' }),
    {
      name: 'chat',
      version: 1,
      partialize: ({ agent, conversation, drawing }) => ({ agent, conversation, drawing }),
    },
  ),
);

export const chatPartner = ({ agent, answerers }: ChatState): string | undefined => agent ?? answerers[0];

export function followAnswerers(): void {
  subscribe(
    (options) => api.chat.watchAnswerers(undefined, options),
    (answerers) => useChat.setState({ answerers }),
  );
}

export function openConversation(agent: string | undefined, conversation = newId()): void {
  useChat.setState({ agent, conversation, showsHistory: false });
}

/** Opens the pane. For another agent than its own, it begins a new conversation. */
export function openChat(agent?: string): void {
  if (agent !== undefined && agent !== chatPartner(useChat.getState())) openConversation(agent);
  // In a narrow window the details would lie over the chat.
  if (useNavigation.getState().selection) select(undefined);
  setRegion('chat', true);
}

/** Only an object or a list is sent as JSON. Someone who types `1042` in a chat means the text. */
export const payloadOf = (typed: string): string =>
  /^\s*[[{]/.test(typed) ? typedPayload(typed) : JSON.stringify(typed);

/** Asks in the open conversation. `payload` is JSON text. */
export async function send(agent: string, payload: string): Promise<void> {
  useChat.setState({ agent, showsHistory: false });
  await api.chat.send({
    agent,
    payload,
    conversation: useChat.getState().conversation,
    timeoutMs: CHAT_TIMEOUT_MS,
  });
}

export async function askInChat(agent: string, text: string): Promise<void> {
  openChat(agent);
  await send(agent, payloadOf(text));
}

export function showRequest(request?: string): void {
  useChat.setState({ request });
  showView('request');
}
