import './chat.css';
import { History, MessageCircle, MessageCirclePlus, Trash2, X } from 'lucide-react';
import { useState } from 'react';
import { formatDate, plural } from '../../../base/format.ts';
import type { Conversation } from '../../../model/chat.ts';
import { api } from '../../app/api.ts';
import { runCommand } from '../../app/commands.ts';
import { setRegion } from '../../app/layout.ts';
import { useStream } from '../../app/use-query.ts';
import { AgentName } from '../../ui/agent-name.tsx';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { FormDialog } from '../../ui/dialog.tsx';
import { EmptyState, Pending } from '../../ui/feedback/notice.tsx';
import { Select } from '../../ui/forms/form.tsx';
import { ConversationView } from './conversation.tsx';
import { chatPartner, openConversation, useChat } from './store.ts';

const LISTED = 200;

export default function ChatPane() {
  const { answerers, conversation, showsHistory } = useChat();
  const agent = useChat(chatPartner);
  return (
    <aside className="chat fill" aria-label="Chat">
      <div className="toolbar">
        {agent ? (
          <Select
            className="grow"
            aria-label="Agent to chat with"
            value={agent}
            options={[...new Set([...answerers, agent])]}
            onChange={(picked) => openConversation(picked)}
          />
        ) : (
          <h2 className="eyebrow grow">Chat</h2>
        )}
        <IconButton
          icon={MessageCirclePlus}
          label="New conversation"
          onClick={() => runCommand('chat.new')}
        />
        <IconButton
          icon={History}
          label="Earlier conversations"
          pressed={showsHistory}
          onClick={() => useChat.setState({ showsHistory: !showsHistory })}
        />
        <IconButton icon={X} label="Close chat" shortcut="Mod+L" onClick={() => setRegion('chat', false)} />
      </div>
      {showsHistory ? (
        <Conversations current={conversation} />
      ) : agent ? (
        <ConversationView key={conversation} agent={agent} conversation={conversation} />
      ) : (
        <EmptyState
          icon={MessageCircle}
          title="No running agent answers"
          actions={<Button onClick={() => runCommand('agents.demo')}>Run the demo</Button>}
        >
          Start an agent that has an <code>answer</code> handler, or <code>"serve"</code> in its agent.json.
        </EmptyState>
      )}
    </aside>
  );
}

function Conversations({ current }: { current: string }) {
  const { data, error } = useStream<Conversation[]>(
    (options) => api.chat.watchConversations({ limit: LISTED }, options),
    [],
  );
  const [removing, setRemoving] = useState<Conversation>();
  if (!data) return <Pending banner error={error} />;
  if (data.length === 0) return <EmptyState icon={History} title="No conversations yet" />;
  return (
    <div className="scroll">
      <ul className="chat-history" aria-label="Conversations">
        {data.map((each) => (
          <li key={each.id} className="row" data-current={each.id === current}>
            <button type="button" className="grow" onClick={() => openConversation(each.agent, each.id)}>
              <span className="truncate">{each.title}</span>
              <span className="row small muted">
                <AgentName name={each.agent} />
                <span className="truncate">
                  {plural(each.exchanges, 'ask')} · {formatDate(each.updatedAt)}
                </span>
              </span>
            </button>
            <IconButton small icon={Trash2} label="Remove" onClick={() => setRemoving(each)} />
          </li>
        ))}
      </ul>
      {data.length === LISTED && (
        <p className="padded small muted">
          These are the latest {LISTED}. <code>conclave conversations</code> lists more.
        </p>
      )}
      {removing && (
        <FormDialog
          title="Remove this conversation?"
          verb="Remove"
          danger
          onClose={() => setRemoving(undefined)}
          action={async () => {
            await api.chat.remove({ conversation: removing.id });
            // The agent may still remember it, so what is asked next must not go under the same id.
            if (removing.id === current) openConversation(removing.agent);
          }}
        >
          <p>“{removing.title}” leaves the chat for good. Its messages and turns stay in their own views.</p>
        </FormDialog>
      )}
    </div>
  );
}
