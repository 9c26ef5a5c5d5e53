import { ArrowDown } from 'lucide-react';
import { type CSSProperties, type KeyboardEvent, useMemo } from 'react';
import { formatCount, plural } from '../../../../base/format.ts';
import { literalPattern, parseFilter, textPattern } from '../../../../model/messages/filter.ts';
import { setRegion } from '../../../app/layout.ts';
import { select, selectedMessage, useNavigation } from '../../../app/navigation.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { logWindow, useHistory, useLog, usePreferences } from '../store.ts';
import { LIST_ROW, ListCells, ListHeader } from './list-layout.tsx';
import { indexOfMessage, type LogRow, recipientsOf } from './rows.ts';
import { SEQUENCE_ROW, SequenceCells, SequenceHeader, useLanes } from './sequence-layout.tsx';
import { openLog } from './use-log-feed.ts';
import { useTail } from './use-tail.ts';

const HEADER = 30;

/** Finds the filter's words and values in a preview, in one group. */
function highlightOf(filter: string): RegExp | undefined {
  const sought = parseFilter(filter)
    .filter(({ negated, field, value }) => !negated && field !== 'is' && /[^*]/.test(value))
    .map((term) => textPattern(term).source);
  if (sought.length === 0) return undefined;
  // Pasted text is marked whole, whatever terms it was read as.
  const pasted = literalPattern(filter.trim()).source;
  return new RegExp(`(${[pasted, ...sought].join('|')})`, 'iv');
}

const pick = (row: LogRow | undefined) => row && select({ kind: 'message', id: row.id });

export function Log() {
  const rows = useLog((log) => log.rows);
  const filter = useLog((log) => log.filter);
  const sequence = usePreferences(({ layout }) => layout === 'sequence');
  const selectedId = useNavigation(selectedMessage);
  const height = sequence ? SEQUENCE_ROW : LIST_ROW;
  const tail = useTail(rows, height, HEADER, selectedId);
  const highlight = useMemo(() => highlightOf(filter), [filter]);
  const recipientOf = useMemo(() => recipientsOf(rows), [rows]);
  const selected = selectedId === undefined ? -1 : indexOfMessage(rows, selectedId);
  const drawn = useMemo(() => rows.slice(tail.first, tail.end), [rows, tail.first, tail.end]);
  const lanes = useLanes(rows, drawn, recipientOf);
  const active = drawn[selected - tail.first];

  function onKeyDown(event: KeyboardEvent): void {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: tail.perPage, PageUp: -tail.perPage }[event.key];
    if (step)
      pick(selected === -1 ? drawn.at(-1) : rows[Math.max(0, Math.min(rows.length - 1, selected + step))]);
    else if (event.key === 'End') logWindow.follow(true);
    else if (event.key === 'Home') {
      tail.scroller.current?.scrollTo(0, 0);
      openLog(useHistory.getState().firstId);
    } else if (event.key === 'Enter') setRegion('details', true);
    else return;
    event.preventDefault();
  }

  return (
    <div className="fill log-frame">
      <div ref={tail.scroller} className="scroll log" onScroll={tail.onScroll}>
        <table
          // biome-ignore lint/a11y/noNoninteractiveElementToInteractiveRole: a grid is a table whose rows can be picked
          role="grid"
          aria-label="Message log"
          aria-rowcount={-1}
          aria-activedescendant={active && `message-${active.id}`}
          tabIndex={0}
          data-layout={sequence ? 'sequence' : 'list'}
          style={
            { '--row': `${height}px`, '--header': `${HEADER}px`, '--lanes': lanes.length } as CSSProperties
          }
          onKeyDown={onKeyDown}
          // Rows must hold still under a pointer that is picking one, or selecting its text.
          onPointerDown={() => logWindow.follow(false)}
        >
          <thead>
            <tr>{sequence ? <SequenceHeader lanes={lanes} /> : <ListHeader />}</tr>
          </thead>
          <tbody
            style={{ height: rows.length * height, paddingTop: Math.min(tail.first, rows.length) * height }}
          >
            {drawn.map((row, at) => {
              const cells = { row, highlight, recipient: recipientOf(row) };
              return (
                <tr
                  // Rows are keyed by place, since a flood replaces them all, and new text costs less than new elements.
                  key={tail.first + at}
                  id={`message-${row.id}`}
                  aria-selected={row === active}
                  onClick={() => pick(row)}
                >
                  {sequence ? <SequenceCells {...cells} lanes={lanes} /> : <ListCells {...cells} />}
                </tr>
              );
            })}
          </tbody>
        </table>
      </div>
      {tail.atTop && <Earlier />}
      <Latest moreBelow={tail.moreBelow} />
    </div>
  );
}

function Earlier() {
  const paused = useLog(({ earlier }) => earlier === 'paused');
  if (!paused) return null;
  return (
    <div className="log-float" data-edge="top">
      <Button small onClick={() => logWindow.readEarlier()}>
        Read earlier messages
      </Button>
    </div>
  );
}

function Latest({ moreBelow }: { moreBelow: boolean }) {
  const { following, later, unseen } = useLog();
  if (following || !(later || moreBelow)) return null;
  return (
    <div className="log-float" data-edge="bottom">
      <Button
        small
        variant="primary"
        icon={ArrowDown}
        title={`Follow the log, past ${plural(unseen, 'new message')}`}
        onClick={() => logWindow.follow(true)}
      >
        {unseen > 0 ? `${formatCount(unseen)} new` : 'Latest'}
      </Button>
    </div>
  );
}
