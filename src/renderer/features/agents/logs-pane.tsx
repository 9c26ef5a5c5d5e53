import { useVirtualizer } from '@tanstack/react-virtual';
import { Download, RotateCw } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { formatCount, formatDate, formatTime, plural } from '../../../base/format.ts';
import type { LogLine } from '../../../model/agents/agent.ts';
import { api } from '../../app/api.ts';
import { focusAgent, useNavigation } from '../../app/navigation.ts';
import { useQuery } from '../../app/use-query.ts';
import { useAgent, useAgents } from '../../shared/agents.ts';
import { AgentName } from '../../ui/badge.tsx';
import { IconButton } from '../../ui/button.tsx';
import { SearchInput, Select } from '../../ui/form.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { saveFile } from '../../ui/transfer.ts';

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
  const { data, error, reload } = useQuery(
    (options) => api.agents.logs({ name, search, limit }, options),
    [name, search, current?.status.type],
  );
  const { lines = [], total = 0 } = data ?? {};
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
        <IconButton icon={RotateCw} label="Read again" onClick={reload} />
        <IconButton icon={Download} label="Save these lines" disabled={total === 0} onClick={download} />
      </div>
      <ErrorNotice banner error={error} />
      {data && total === 0 ? (
        <p className="agents-blank muted">
          {search ? `No line contains "${search}".` : 'Nothing has been printed yet.'}
        </p>
      ) : (
        <Lines lines={lines} search={search} named={name === undefined} />
      )}
    </>
  );
}

function Lines({ lines, search, named }: { lines: LogLine[]; search: string; named: boolean }) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 18,
    overscan: 10,
  });
  useEffect(() => {
    if (lines.length > 0) list.scrollToIndex(lines.length - 1);
  }, [lines, list]);
  return (
    <div
      className="scroll mono"
      ref={scroller}
      role="log"
      aria-label="Log lines"
      aria-live="off"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
    >
      <div className="agents-log" style={{ height: list.getTotalSize() }}>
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
