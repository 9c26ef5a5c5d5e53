import { useEffect, useLayoutEffect, useRef, useState } from 'react';
import { logWindow, useLog } from '../store.ts';
import { indexOfMessage, type LogRow } from './rows.ts';

/** Rows drawn beyond each edge of the viewport. */
const OVERSCAN = 8;
/** More is fetched when the reader comes within this many rows of an end. */
const NEAR = 60;

/**
 * Scrolls rows of one height under a sticky header. It stays at the bottom while following, and otherwise holds
 * the reader's row still as rows come and go around it. Both happen before paint, so nothing flickers.
 */
export function useTail(rows: LogRow[], height: number, header: number, selectedId: number | undefined) {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useLog((log) => log.following);
  const [view, setView] = useState({ top: 0, height: 0 });
  const anchor = useRef({ id: 0, offset: 0, top: 0 });
  const revealed = useRef<number>(undefined);

  function measure(): void {
    if (!scroller.current) return;
    const { scrollTop: top, clientHeight } = scroller.current;
    const first = Math.floor(top / height);
    anchor.current = { id: rows[first]?.id ?? 0, offset: top - first * height, top };
    const room = clientHeight - header;
    setView((old) => (old.top === top && old.height === room ? old : { top, height: room }));
    logWindow.approach(first < NEAR, rows.length - (top + room) / height < NEAR);
  }

  function place(): void {
    const element = scroller.current;
    if (!element) return;
    const { id, offset, top: known } = anchor.current;
    // The reader has scrolled up, and the event that says so has yet to come.
    const left =
      following && element.scrollTop < Math.min(known, element.scrollHeight - element.clientHeight) - 2;
    if (left) logWindow.follow(false);
    else if (following) element.scrollTop = element.scrollHeight;
    else {
      // After a jump, the reader's row is not among these.
      const index = rows.some((row) => row.lastId >= id) ? rows.findLastIndex((row) => row.id <= id) : -1;
      if (index !== Math.floor(known / height)) element.scrollTop = index < 0 ? 0 : index * height + offset;
      reveal(element);
    }
    measure();
  }

  function reveal(element: HTMLElement): void {
    const index =
      selectedId === undefined || revealed.current === selectedId ? -1 : indexOfMessage(rows, selectedId);
    if (index !== -1 || selectedId === undefined) revealed.current = selectedId;
    if (index === -1) return;
    const room = element.clientHeight - header;
    const nearest = Math.min(index * height, Math.max(element.scrollTop, (index + 1) * height - room));
    element.scrollTop =
      Math.abs(nearest - element.scrollTop) > 2 * height ? index * height - room / 2 : nearest;
  }

  function onScroll(): void {
    if (!scroller.current) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    const moved = scrollTop - anchor.current.top;
    const atBottom = scrollHeight - scrollTop - clientHeight < 2;
    measure();
    if (moved < 0 && !atBottom) logWindow.follow(false);
    else if (moved > 0 && atBottom && !useLog.getState().later) logWindow.follow(true);
  }

  const latestPlace = useRef(place);
  useLayoutEffect(() => {
    latestPlace.current = place;
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: these are what `place` acts on
  useLayoutEffect(place, [rows, following, height, selectedId]);
  useEffect(() => {
    const observer = new ResizeObserver(() => latestPlace.current());
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);

  const end = Math.ceil((view.top + view.height) / height);
  return {
    scroller,
    onScroll,
    first: Math.max(0, Math.floor(view.top / height) - OVERSCAN),
    end: end + OVERSCAN,
    perPage: Math.max(1, Math.floor(view.height / height)),
    atTop: view.top < height,
    moreBelow: rows.length * height > view.top + view.height + 2,
  };
}
