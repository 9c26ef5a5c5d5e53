import { History, MessagesSquare, Pause, SearchX } from 'lucide-react';
import { plural } from '../../../base/format.ts';
import { runCommand } from '../../app/commands.ts';
import { openDrawer } from '../../app/layout.ts';
import { useNavigation } from '../../app/navigation.ts';
import { services } from '../../app/services.ts';
import { Button } from '../../ui/controls/button.tsx';
import { EmptyState, ErrorNotice, Loading, Notice } from '../../ui/feedback/notice.tsx';
import { MessageComposer } from './composer.tsx';
import { compose } from './draft.ts';
import { MessageFilterBar } from './filter-bar.tsx';
import { Log } from './log/log.tsx';
import { useLogFeed } from './log/use-log-feed.ts';
import { setMessageFilter, useHistory, useLog, useRelay } from './store.ts';
import './log/log.css';

export default function MessagesView() {
  useLogFeed();
  const empty = useLog(({ rows }) => rows.length === 0);
  const error = useLog((log) => log.error);
  return (
    <div className="fill">
      <MessageFilterBar />
      <Held />
      <ErrorNotice banner error={error} />
      {empty ? <div className="fill scroll">{!error && <Nothing />}</div> : <Log />}
      <MessageComposer />
    </div>
  );
}

/** A held message is not in the log yet, which would otherwise look like silence. */
function Held() {
  const count = useRelay(({ rules }) => rules?.heldCount ?? 0);
  if (count === 0) return null;
  const show = (
    <Button small icon={Pause} onClick={() => openDrawer('rules')}>
      Show held
    </Button>
  );
  return (
    <Notice banner tone="warning" actions={show}>
      The relay is holding {plural(count, 'message')}.
    </Notice>
  );
}

function Nothing() {
  const { loaded, earlier, later, filter } = useLog();
  const count = useHistory((history) => history.count);
  const replaying = useNavigation(({ replayTime }) => replayTime !== undefined);
  if (!loaded || earlier !== 'none' || (later && count > 0 && !filter)) return <Loading />;
  if (count > 0 && filter.trim()) {
    return (
      <EmptyState
        icon={SearchX}
        title="No message matches"
        actions={<Button onClick={() => setMessageFilter('')}>Clear the filter</Button>}
      >
        The filter hides {plural(count, 'message')}. Words match from their start; put * in front to match
        inside one.
      </EmptyState>
    );
  }
  if (count > 0 && replaying) {
    const back = <Button onClick={services.returnToLive}>Return to live</Button>;
    return <EmptyState icon={History} title="Nothing had been sent by then" actions={back} />;
  }
  const actions = (
    <>
      <Button variant="primary" onClick={() => runCommand('agents.demo')}>
        Run the demo
      </Button>
      <Button onClick={() => compose({ text: '{"kind": "hello"}', raw: false })}>Write a message</Button>
    </>
  );
  return (
    <EmptyState icon={MessagesSquare} title="No messages yet" actions={actions}>
      All that agents say on the relay appears here as it happens, and stays searchable.
    </EmptyState>
  );
}
