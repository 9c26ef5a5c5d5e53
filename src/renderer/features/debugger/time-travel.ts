import type { MessageQuery } from '../../../model/messages/message.ts';
import { api } from '../../app/api.ts';
import { useNavigation } from '../../app/navigation.ts';
import { useDebuggerUi } from './store.ts';

/** Counts moves, so that a slow answer never undoes a later one. */
let moves = 0;
let stepping: Promise<unknown> = Promise.resolve();

/** Shows every view as it was once this message had been handled. */
export async function travelTo(id: number): Promise<void> {
  const move = ++moves;
  useDebuggerUi.setState({ position: id, timelineOpen: true });
  const { at } = await api.messages.get({ id }).catch((error: unknown) => {
    // The views stay where they were, so the playhead must too.
    if (move === moves) useDebuggerUi.setState({ position: useNavigation.getState().replayMessage });
    throw error;
  });
  if (move === moves) useNavigation.setState({ replayTime: at, replayMessage: id });
}

/** Moves by one message. Past the last, it goes live. */
export function stepInTime(direction: 'back' | 'forward'): Promise<void> {
  const first = async (query: MessageQuery) =>
    (await api.messages.summaries({ ...query, limit: 1 })).messages[0];
  const step = async () => {
    const now = useDebuggerUi.getState().position ?? (await first({}))?.id;
    if (now === undefined) return;
    const next = await first(direction === 'back' ? { before: now } : { after: now, from: 'oldest' });
    if (next) await travelTo(next.id);
    else if (direction === 'forward') returnToLive();
  };
  const done = stepping.then(step);
  stepping = done.catch(() => {});
  return done;
}

export function returnToLive(): void {
  moves++;
  useDebuggerUi.setState({ position: undefined });
  useNavigation.setState({ replayTime: undefined, replayMessage: undefined });
}

export function toggleTimeline(): void {
  const { timelineOpen } = useDebuggerUi.getState();
  if (timelineOpen) returnToLive();
  useDebuggerUi.setState({ timelineOpen: !timelineOpen, stretchStart: undefined });
}
