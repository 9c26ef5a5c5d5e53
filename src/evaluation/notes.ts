// A verdict's notes: the ways in which its runs were not like a run in the app.
import { describeSettlement } from '../model/evaluation/settlement.ts';
import type { Transcript } from './harness.ts';

/** One sentence for all the waits of some runs; none when everything reported that it was done. */
export function describeWaits(patienceMs: number, ...transcripts: Transcript[]): string[] {
  const on = [...new Set(transcripts.flatMap(({ waits }) => waits.flatMap((wait) => wait.on)))];
  return on.length > 0 ? [describeSettlement({ type: 'waited', patienceMs, on })] : [];
}

/** One sentence for the gates that some runs were refused; none when no gate asked. */
export function describeUnapproved(...transcripts: Transcript[]): string[] {
  const gates = [...new Set(transcripts.flatMap(({ refused }) => refused))].join(', ');
  return gates ? [`Nobody was there to approve ${gates}, so those calls were refused and did not run.`] : [];
}

/** A call that goes around the gateway may cost money even in a replay, so a verdict must not seem to deny it. */
export function describeUnrecorded(...transcripts: Transcript[]): string[] {
  const notices = new Set(transcripts.flatMap(({ unrecorded }) => unrecorded));
  return [...notices].map((notice) => `${notice} No recording answers such calls.`);
}
