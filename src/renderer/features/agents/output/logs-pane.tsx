import { useVirtualizer } from '@tanstack/react-virtual';
import { ArrowDown, Download } from 'lucide-react';
import { type UIEvent, useEffect, useLayoutEffect, useRef, useState } from 'react';
import { formatCount, formatDate, formatTime, plural } from '../../../../base/format.ts';
import type { LogLine } from '../../../../model/agents/agent.ts';
import { api } from '../../../app/api.ts';
import { focusAgent, useNavigation } from '../../../app/navigation.ts';
import { useStream } from '../../../app/use-query.ts';
import { useAgent, useAgents } from '../../../shared/agents.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { IconButton } from '../../../ui/controls/button.tsx';
import { ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { SearchInput, Select } from '../../../ui/forms/form.tsx';
import { saveFile } from '../../../ui/transfer.ts';

const limit = 5000;
const typingMs = 200;
/** How an agent's logger starts a line. The row has a finer time of its own. */
const ownClock = /^\d\d:\d\d:\d\d (?=DEBUG|INFO|WARN|ERROR)/;

/** Searches the kept output of one agent or of all, from earlier runs too. */
export default function LogsPane() {
  const agents = useAgents((state) => state.agents);
  const current = useAgent(useNavigation((place) => place.agent));
  const [all, setAll] = useState(false);
  const [typed, setTyped] = useState('');
  const [search, setSearch] = useState('');
  useEffect(() => {
    const timer = setTimeout(setSearch, typingMs, typed);
    return () => clearTimeout(timer);
  }, [typed]);

  const name = all ? undefined : current?.name;
  // While the reader has scrolled up, the lines hold still. Another agent or search starts at the end again.
  const scope = JSON.stringify([name, search]);
  const [heldScope, setHeldScope] = useState<string>();
  const following = heldScope !== scope;

  const everyName = agents.map((agent) => agent.name).join();
  const { data, error } = useStream<{ lines: LogLine[]; total: number }>(
    following && ((options) => api.agents.watchLogs({ name, search, limit }, options)),
    [name, search, following, everyName],
    { keep: true },
  );
  const setFollowing = (on: boolean) => setHeldScope(on ? undefined : scope);
  const { lines = [], total = 0 } = (!error && data) || {};
  const choose = (chosen: string) => {
    setAll(chosen === '');
    if (chosen) focusAgent(chosen);
  };
  const download = () =>
    saveFile(
      `${name ?? 'agents'}.log`,
      lines.map((line) => `${new Date(line.at).toISOString()}\t${line.name}\t${line.text}\n`),
    );

  return (
    <>
      <div className="toolbar">
        <Select
          aria-label="Whose logs"
          value={name ?? ''}
          options={[{ value: '', label: 'All agents' }, ...agents.map((agent) => agent.name)]}
          onChange={choose}
        />
        <SearchInput label="Search logs" value={typed} onChange={setTyped} />
        <span className="small muted numeric">
          {total > lines.length && `last ${formatCount(lines.length)} of `}
          {plural(total, 'line')}
        </span>
        <IconButton
          icon={ArrowDown}
          label="Follow new lines"
          pressed={following}
          onClick={() => setFollowing(!following)}
        />
        <IconButton icon={Download} label="Save these lines" disabled={total === 0} onClick={download} />
      </div>
      <ErrorNotice banner error={error} />
      {data && !error && total === 0 ? (
        <p className="agents-blank muted">
          {search ? `No line contains "${search}".` : 'Nothing has been printed yet.'}
        </p>
      ) : (
        <Lines
          lines={lines}
          search={search}
          named={name === undefined}
          following={following}
          onFollow={setFollowing}
        />
      )}
    </>
  );
}

interface LinesProps {
  lines: LogLine[];
  search: string;
  /** Whether each line says whose it is. */
  named: boolean;
  following: boolean;
  onFollow(following: boolean): void;
}

function Lines({ lines, search, named, following, onFollow }: LinesProps) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 18,
    overscan: 10,
  });
  const height = list.getTotalSize();
  const room = list.scrollRect?.height;
  const lastTop = useRef(0);
  useLayoutEffect(() => {
    if (!following || !scroller.current) return;
    scroller.current.scrollTop = scroller.current.scrollHeight;
    lastTop.current = scroller.current.scrollTop;
  }, [lines, height, room, following]);

  function onScroll({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: UIEvent): void {
    const atEnd = scrollHeight - scrollTop - clientHeight < 2;
    if (atEnd ? scrollTop > lastTop.current : scrollTop < lastTop.current) onFollow(atEnd);
    lastTop.current = scrollTop;
  }

  return (
    <div
      className="scroll mono"
      ref={scroller}
      onScroll={onScroll}
      role="log"
      aria-label="Log lines"
      aria-live="off"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
    >
      <div className="agents-log" style={{ height }}>
        {list.getVirtualItems().map(({ index, start }) => {
          const line = lines[index];
          return (
            line && (
              <div key={index} data-index={index} ref={list.measureElement} style={{ top: start }}>
                <time className="muted" title={formatDate(line.at)}>
                  {formatTime(line.at)}
                </time>
                {named && <AgentName name={line.name} />}
                <span className="grow">
                  <Marked text={line.text.replace(ownClock, '')} search={search} />
                </span>
              </div>
            )
          );
        })}
      </div>
    </div>
  );
}

function Marked({ text, search }: { text: string; search: string }) {
  const at = search ? text.toLowerCase().indexOf(search.toLowerCase()) : -1;
  if (at === -1) return text;
  return (
    <>
      {text.slice(0, at)}
      <mark>{text.slice(at, at + search.length)}</mark>
      {text.slice(at + search.length)}
    </>
  );
}
