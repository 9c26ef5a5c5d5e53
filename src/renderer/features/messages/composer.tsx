import { History, SendHorizontal } from 'lucide-react';
import { type KeyboardEvent, useEffect, useRef } from 'react';
import { MASK } from '../../../base/mask.ts';
import { compileFilter } from '../../../model/messages/filter.ts';
import { INJECTED_SENDER, type RecordedMessage } from '../../../model/messages/message.ts';
import { previewOf } from '../../../model/messages/payload.ts';
import { api } from '../../app/api.ts';
import { services } from '../../app/services.ts';
import { useQuery } from '../../app/use-query.ts';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { Menu } from '../../ui/controls/menu.tsx';
import { Shortcut } from '../../ui/controls/shortcut.tsx';
import { ErrorNotice } from '../../ui/feedback/notice.tsx';
import { toast } from '../../ui/feedback/toast.tsx';
import { Checkbox, TextArea } from '../../ui/forms/form.tsx';
import { useAction } from '../../ui/forms/use-action.ts';
import {
  draftOf,
  faultOf,
  loadDraft,
  MASK_WARNING,
  type MessageDraft,
  restoreSetAside,
  useDraft,
} from './draft.ts';
import { logWindow, setMessageFilter, useLog, useRelay } from './store.ts';

const RECALLED = 20;

/** What the user has sent, newest first. It comes from the history, where secrets are masked. */
async function recall(): Promise<MessageDraft[]> {
  const { messages } = await api.messages.page({
    filter: `is:injected from:${INJECTED_SENDER}`,
    limit: 5 * RECALLED,
  });
  return [...new Set(messages.map(({ content }) => content).reverse())].slice(0, RECALLED).map(draftOf);
}

/** The new row is the usual sign that a message was sent, and a filter may hide that row. */
function confirmIfHidden(sent: RecordedMessage): void {
  const { filter, error } = useLog.getState();
  if (!error && compileFilter(filter)(sent)) return;
  toast(`Sent as #${sent.id}. The filter hides it.`, {
    label: 'Clear the filter',
    run: () => setMessageFilter(''),
  });
}

export function MessageComposer() {
  const { text, raw, focusRequests, setAside } = useDraft();
  const field = useRef<HTMLTextAreaElement>(null);
  const { data: earlier = [], reload } = useQuery(recall, []);
  const alone = useRelay(
    ({ status }) => status?.state.type === 'listening' && !status.bridge && status.peers.length === 0,
  );
  const fault = faultOf({ text, raw });
  const ready = text.trim() !== '' && !fault;

  const send = useAction(async () => {
    confirmIfHidden(await api.messages.send({ text, raw }));
    if (useDraft.getState().text === text) {
      useDraft.setState({ text: '' });
      restoreSetAside();
    }
    services.returnToLive();
    logWindow.follow(true);
    void reload();
    field.current?.focus();
  });

  useEffect(() => {
    if (focusRequests > 0) field.current?.focus();
  }, [focusRequests]);

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Enter' && (event.metaKey || event.ctrlKey)) {
      event.preventDefault();
      if (ready && !send.busy) void send.run();
      return;
    }
    // The arrows recall only while nothing typed could be lost.
    const step = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    const at = earlier.findIndex((draft) => draft.text === text && draft.raw === raw);
    if (!step || (text !== '' && at === -1) || at + step >= earlier.length) return;
    event.preventDefault();
    const recalled = earlier[at + step] ?? { text: '' };
    useDraft.setState({ ...recalled, loaded: recalled.text });
  }

  const note = text.includes(MASK)
    ? MASK_WARNING
    : alone
      ? 'No agent is connected, so nobody will hear it.'
      : '';
  const recalls = earlier.map((draft, at) => ({
    label: `${at + 1}. ${previewOf(draft.text, 60)}`,
    run: () => loadDraft(draft),
  }));
  return (
    <div className="composer">
      <ErrorNotice error={send.error} />
      {setAside.length > 0 && (
        <div className="row small">
          <span className="grow truncate muted">
            Set aside until this is sent: <span className="mono">{setAside.at(-1)?.text}</span>
          </span>
          <Button small onClick={restoreSetAside}>
            Bring it back
          </Button>
        </div>
      )}
      <TextArea
        ref={field}
        className="mono"
        aria-label="Message"
        aria-invalid={fault !== undefined}
        aria-describedby="composer-note"
        placeholder={
          raw ? 'One line, relayed exactly as written' : 'Send JSON to every agent, such as {"kind": "hello"}'
        }
        value={text}
        onChange={(typed) => useDraft.setState({ text: typed })}
        onKeyDown={onKeyDown}
      />
      <div className="row small">
        <Checkbox
          label="Raw line"
          checked={raw}
          onChange={(checked) => useDraft.setState({ raw: checked })}
        />
        <span
          id="composer-note"
          className="grow truncate composer-note"
          data-fault={fault !== undefined}
          title={fault ?? note}
        >
          {fault ?? note}
        </span>
        <Menu items={recalls}>
          <IconButton small icon={History} label="Earlier messages" disabled={recalls.length === 0} />
        </Menu>
        <Shortcut keys="Mod+Enter" />
        <Button
          small
          variant="primary"
          icon={SendHorizontal}
          busy={send.busy}
          disabled={!ready}
          onClick={() => send.run()}
        >
          Send
        </Button>
      </div>
    </div>
  );
}
