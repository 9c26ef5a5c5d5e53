import { type LiveEvent, liveReport } from '../model/engine/runs.ts';
import type { Channel } from './channel.ts';

/** Deltas are dropped while this many bytes wait for the host to read them. The turn's text still reaches it in the loom. */
const MAX_BACKLOG = 1024 * 1024;

/** Tells the host what a run is doing, so that the window can show it before it is stored. */
export function reportLive(host: Channel, event: LiveEvent): void {
  if (event.type !== 'delta' || host.backlog < MAX_BACKLOG) host.notifySoon(liveReport, event);
}
