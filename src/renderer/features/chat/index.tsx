import { MessageCircle, MessageCirclePlus, Waypoints } from 'lucide-react';
import { lazy, Suspense } from 'react';
import { CommandButton } from '../../app/command-button.tsx';
import { inGroup } from '../../app/commands.ts';
import type { Feature } from '../../app/feature.ts';
import { isChatInSight, setRegion, useChatCovered, useOpenRegions } from '../../app/layout.ts';
import type { Selection } from '../../app/navigation.ts';
import { useAgent } from '../../shared/agents.ts';
import { Button } from '../../ui/controls/button.tsx';
import { askInChat, followAnswerers, openChat, openConversation, showRequest, useChat } from './store.ts';

const RequestOfMessage = lazy(() => import('./request/message-section.tsx'));

function Toggle() {
  const isCovered = useChatCovered();
  return <CommandButton id="chat" pressed={useOpenRegions().chat && !isCovered} />;
}

function MessageSection({ selection }: { selection: Selection }) {
  return <Suspense>{selection.kind === 'message' && <RequestOfMessage id={selection.id} />}</Suspense>;
}

function AgentSection({ selection }: { selection: Selection }) {
  return selection.kind === 'agent' && <ChatWith name={selection.agent} />;
}

function ChatWith({ name }: { name: string }) {
  const agent = useAgent(name)?.agent ?? name;
  return (
    useChat(({ answerers }) => answerers.includes(agent)) && (
      <div className="section">
        <Button icon={MessageCircle} onClick={() => openChat(agent)}>
          Chat with {agent}
        </Button>
      </div>
    )
  );
}

export const feature: Feature = {
  start: followAnswerers,
  chat: [{ order: 0, component: lazy(() => import('./pane.tsx')) }],
  views: [
    {
      id: 'request',
      title: 'Request',
      icon: Waypoints,
      order: 100,
      transient: true,
      component: lazy(() => import('./request/view.tsx')),
    },
  ],
  toolbar: [{ order: 90, component: Toggle }],
  details: [
    { order: 11, component: AgentSection },
    { order: 21, component: MessageSection },
  ],
  commands: inGroup('Agents', [
    {
      id: 'chat',
      title: 'Toggle chat',
      icon: MessageCircle,
      shortcut: 'Mod+L',
      run: () => (isChatInSight() ? setRegion('chat', false) : openChat()),
    },
    {
      id: 'chat.new',
      title: 'New conversation',
      icon: MessageCirclePlus,
      run() {
        openConversation(useChat.getState().agent);
        openChat();
      },
    },
  ]),
  services: { openChat, askInChat, showRequest },
};
