import { MessageCircle, SendHorizontal, Square } from 'lucide-react';
import { Fragment, useEffect, useRef, useState } from 'react';
import { canStart, isActive } from '../../../model/agents/agent.ts';
import { statusWord } from '../../../model/agents/status-text.ts';
import type { Exchange } from '../../../model/chat.ts';
import { api } from '../../app/api.ts';
import { useChatCovered } from '../../app/layout.ts';
import { services } from '../../app/services.ts';
import { useStream } from '../../app/use-query.ts';
import { useAgent } from '../../shared/agents.ts';
import { useApprovals } from '../../shared/approvals.tsx';
import { Button, IconButton, Unprompted } from '../../ui/controls/button.tsx';
import { EmptyState, ErrorNotice, Notice } from '../../ui/feedback/notice.tsx';
import { TextArea } from '../../ui/forms/form.tsx';
import { onEnter } from '../../ui/forms/submit.ts';
import { useAction } from '../../ui/forms/use-action.ts';
import { useForm } from '../../ui/forms/use-form.ts';
import { ExchangeView } from './exchange.tsx';
import { payloadOf, send, useChat } from './store.ts';

const PAGE = 30;

export function ConversationView({ agent, conversation }: { agent: string; conversation: string }) {
  const [limit, setLimit] = useState(PAGE);
  const feed = useStream<Exchange[]>(
    (options) => api.chat.watchExchanges({ conversation, limit }, options),
    [conversation, limit],
    { keep: true },
  );
  const exchanges = feed.data ?? [];
  const running = exchanges.filter(({ status }) => status === 'running').map(({ request }) => request);
  const scroller = useRef<HTMLDivElement>(null);

  // An approval that is out of sight here opens its dialog instead.
  const inPlace = useChatCovered() ? '' : running.join(' ');
  useEffect(() => {
    useApprovals.setState({ answeredInPlace: inPlace ? inPlace.split(' ') : [] });
    return () => useApprovals.setState({ answeredInPlace: [] });
  }, [inPlace]);

  return (
    <>
      <ErrorNotice banner error={feed.error} />
      {feed.data?.length === 0 ? (
        <EmptyState icon={MessageCircle} title={`Ask ${agent}`}>
          Each answer unfolds into the messages, turns and cost behind it.
        </EmptyState>
      ) : (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <div className="scroll chat-scroller" ref={scroller} tabIndex={0}>
          <div className="chat-exchanges" role="log" aria-label="Conversation">
            {exchanges.length >= limit && (
              <Button small variant="ghost" onClick={() => setLimit(limit + PAGE)}>
                Show earlier
              </Button>
            )}
            {exchanges.map((exchange, at) => (
              <Fragment key={exchange.request}>
                <ChangeOfAnswerer exchange={exchange} earlier={exchanges.slice(0, at)} />
                <ExchangeView stored={exchange} isLast={at === exchanges.length - 1} />
              </Fragment>
            ))}
          </div>
        </div>
      )}
      <Composer agent={agent} running={running} onSent={() => scroller.current?.scrollTo({ top: 0 })} />
    </>
  );
}

/** Marks where another process took the conversation over, since it may not remember what came before. */
function ChangeOfAnswerer({
  exchange: { agent, answerer },
  earlier,
}: {
  exchange: Exchange;
  earlier: Exchange[];
}) {
  const before = earlier.findLast((each) => each.answerer && each.agent === agent)?.answerer;
  if (!answerer || !before) return null;
  if (answerer.name !== before.name)
    return (
      <p className="chat-break small muted">
        {answerer.name} took over from {before.name} here.
      </p>
    );
  if (!answerer.run || !before.run || answerer.run === before.run) return null;
  return <p className="chat-break small muted">{answerer.name} was started again here.</p>;
}

function Composer({ agent, running, onSent }: { agent: string; running: string[]; onSent(): void }) {
  const form = useForm(`chat:${agent}`, { text: '' });
  const text = form.values.text.trim();
  const answers = useChat(({ answerers }) => answerers.includes(agent));
  const sending = useAction(() => form.submit(() => send(agent, payloadOf(text)).then(onSent)));
  const ready = text !== '' && answers && running.length === 0;
  return (
    <div className="chat-composer stack">
      <ErrorNotice error={sending.error} />
      {!answers && <WhyNoAsks agent={agent} />}
      <div className="row">
        <TextArea
          className="grow"
          rows={1}
          autoFocus
          aria-label={`Ask ${agent}`}
          placeholder={`Ask ${agent}, in words or JSON…`}
          {...form.bind('text')}
          onKeyDown={onEnter(() => ready && sending.run())}
        />
        {running.length > 0 ? (
          // It takes the place of Send, where the second half of a double click would land.
          <Unprompted>
            <Button
              icon={Square}
              onClick={() => Promise.all(running.map((request) => api.chat.stop({ request })))}
            >
              Stop
            </Button>
          </Unprompted>
        ) : (
          <IconButton
            icon={SendHorizontal}
            label="Send"
            shortcut="Enter"
            disabled={!ready}
            onClick={() => sending.run()}
          />
        )}
      </div>
    </div>
  );
}

/** Why an agent takes no asks now, with the way to start it. */
function WhyNoAsks({ agent }: { agent: string }) {
  const row = useAgent(agent);
  if (!row) return <Notice tone="warning">No connected agent answers to {agent}.</Notice>;
  if (row.status.type === 'connected') return <Notice tone="warning">{agent} does not answer asks.</Notice>;
  if (isActive(row.status)) return <Notice>{`${agent} is ${statusWord(row).toLowerCase()}.`}</Notice>;
  const start = (canStart(row) || row.untrusted) && (
    <Button small onClick={() => services.startAgents([agent])}>
      Start
    </Button>
  );
  return (
    <Notice tone="warning" actions={start}>
      {agent} is not running.
    </Notice>
  );
}
