import { useEffect, useRef } from 'react';
import { selectedMessage, useNavigation, useViewActive } from '../../../app/navigation.ts';
import { logWindow, useHistory, useLog, usePreferences } from '../store.ts';
import type { Scope } from './log-window.ts';
import { indexOfMessage } from './rows.ts';

function scope(): Scope {
  const { filter } = useLog.getState();
  return { filter, until: useNavigation.getState().replayTime, folds: usePreferences.getState().folds };
}

/** The id of the newest message that the log may show: the one at the playhead, or else the latest. */
export const lastShownId = (): number =>
  useNavigation.getState().replayMessage ?? useHistory.getState().lastId;

/** Reads the log afresh: at its end, or around one message. */
export function openLog(around?: number): void {
  logWindow.open(scope(), lastShownId(), around);
}

/** Keeps the log's rows in step with the history, the filter and the selection, while the view is in front. */
export function useLogFeed(): void {
  const active = useViewActive();
  const filter = useLog((log) => log.filter);
  const until = useNavigation(({ replayMessage }) => replayMessage);
  const folds = usePreferences((preferences) => preferences.folds);
  const revision = useHistory((history) => history.revision);
  const selectedId = useNavigation(selectedMessage);
  const shown = useRef<{ scope?: string; revision?: number; selectedId?: number }>({});

  useEffect(() => {
    if (!active || revision < 0) return;
    const before = shown.current;
    const now = { scope: JSON.stringify([filter, until, folds]), revision, selectedId };
    const { rows, following } = useLog.getState();
    shown.current = now;
    const picked = selectedId === before.selectedId ? undefined : selectedId;
    // The revision rises when a sender's name is learned late. That is not worth moving the rows under a reader.
    const stale = now.scope !== before.scope || (revision !== before.revision && following);
    if (stale || (picked !== undefined && indexOfMessage(rows, picked) === -1)) openLog(picked);
    else if (picked !== undefined) logWindow.follow(false);
  }, [active, filter, until, folds, revision, selectedId]);

  useEffect(() => {
    if (!active) return;
    logWindow.grow(lastShownId());
    return useHistory.subscribe(() => logWindow.grow(lastShownId()));
  }, [active]);
}
