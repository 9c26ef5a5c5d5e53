import type { KeyboardEvent } from 'react';
import { formatCount, formatDate, formatTime, plural } from '../../../base/format.ts';
import { labelCost } from '../../../model/loom/figures.ts';
import { COUNT_LIMIT, type Found, type FoundPage, SCRIPTED } from '../../../model/loom/threads.ts';
import { Button } from '../../ui/controls/button.tsx';
import { Author, Scripted, StatusIcon } from './badges.tsx';
import { PickList, usePickList } from './pick-list.tsx';
import { clearFilter, follow, isFiltered, pick, useLoom } from './store.ts';

const ROW_HEIGHT = 48;

const idOf = ({ thread, hit }: Found) => hit?.id ?? thread.id;

function open({ thread, hit }: Found): void {
  if (hit) pick(hit, thread.id);
  else void follow(thread.id, thread.id);
}

export function ThreadList({ page: { rows, total }, onMore }: { page: FoundPage; onMore(): void }) {
  const filter = useLoom((state) => state.filter);
  const current = useLoom(({ threadId, picked }) =>
    rows.findIndex(({ thread, hit }) => (hit ? hit.id === picked : thread.id === threadId)),
  );
  const list = usePickList(rows.length, ROW_HEIGHT);

  function onKeyDown(event: KeyboardEvent): void {
    const moves: Record<string, number> = {
      ArrowDown: current + 1,
      ArrowUp: current - 1,
      Home: 0,
      End: rows.length - 1,
    };
    const index = moves[event.key] ?? -1;
    const row = rows[index];
    if (!row || event.altKey) return;
    event.preventDefault();
    list.virtual.scrollToIndex(index);
    open(row);
  }

  const counted = rows[0]?.hit || filter.text ? plural(total, 'match', 'matches') : plural(total, 'thread');
  return (
    <div className="fill">
      <div className="loom-list-head row">
        <h2 className="eyebrow grow">{total >= COUNT_LIMIT ? counted.replace(' ', '+ ') : counted}</h2>
        {rows.length < total && (
          <Button small variant="ghost" onClick={onMore}>
            Show more than {formatCount(rows.length)}
          </Button>
        )}
        {isFiltered(filter) && (
          <Button small variant="ghost" onClick={clearFilter}>
            Clear
          </Button>
        )}
      </div>
      {rows.length === 0 ? (
        <NoMatch />
      ) : (
        <PickList
          list={list}
          role="listbox"
          label="Threads"
          rows={rows}
          current={current}
          onKeyDown={onKeyDown}
        >
          {(row, placed) => (
            // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list takes the keys
            <div key={idOf(row)} {...placed} role="option" className="list-row" onClick={() => open(row)}>
              <FoundRow found={row} text={filter.text} />
            </div>
          )}
        </PickList>
      )}
    </div>
  );
}

function NoMatch() {
  const turns = useLoom(({ spend }) => spend.reduce((sum, { all }) => sum + all.turns, 0));
  return <p className="muted padded">Nothing matches. {plural(turns, 'turn is', 'turns are')} hidden.</p>;
}

function FoundRow({ found: { thread, hit }, text }: { found: Found; text?: string }) {
  const at = hit?.at ?? thread.updatedAt;
  const today = new Date(at).toDateString() === new Date().toDateString();
  const cost = labelCost(thread);
  const size = [plural(thread.turns, 'turn'), thread.forks > 0 && plural(thread.forks, 'fork')];
  return (
    <>
      <StatusIcon status={thread.status} />
      <div className="grow">
        <div className="row">
          <span className="grow truncate">
            {hit ? <Marked text={hit.excerpt} query={text} /> : thread.title || 'No input'}
          </span>
          <time className="muted small numeric">{today ? formatTime(at).slice(0, 5) : formatDate(at)}</time>
        </div>
        <div className="row muted small">
          <Author agent={thread.agent} />
          <span className="grow truncate">{hit ? thread.title : size.filter(Boolean).join(' · ')}</span>
          {thread.provider === SCRIPTED && <Scripted />}
          {cost && <span className="numeric">{cost}</span>}
        </div>
      </div>
    </>
  );
}

function Marked({ text, query = '' }: { text: string; query?: string }) {
  const words = query.match(/[\p{L}\p{N}]+/gu);
  if (!words) return text;
  return text
    .split(new RegExp(`(${words.join('|')})`, 'giu'))
    .map((part, index) => (index % 2 === 1 ? <mark key={index}>{part}</mark> : part));
}
