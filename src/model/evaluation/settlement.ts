import { z } from 'zod';
import { formatDuration } from '../../base/format.ts';

/** How long a deployment is waited for after each message. */
export const Patience = z.object({
  /** For a sender that no event drives, or a command: neither can report that it has no more to say. */
  patienceMs: z.number().min(0).max(3_600_000),
  /** For handlers and model calls that are known to be running. */
  timeoutMs: z.number().positive().max(86_400_000),
});
export type Patience = z.infer<typeof Patience>;

export const defaultPatience: Patience = { patienceMs: 3000, timeoutMs: 120_000 };

/** How a wait for a deployment ended. The lists hold phrases, such as "the sender tick of Clock". */
export type Settlement =
  /** Every agent and the gateway reported that they were done. */
  | { type: 'settled' }
  | { type: 'waited'; patienceMs: number; on: string[] }
  | { type: 'timed_out'; timeoutMs: number; busy: string[] };

export function describeSettlement(settlement: Exclude<Settlement, { type: 'settled' }>): string {
  return settlement.type === 'waited'
    ? `Waited ${formatDuration(settlement.patienceMs)} for what cannot report that it is done: ${settlement.on.join('; ')}.`
    : `Still at work after ${formatDuration(settlement.timeoutMs)}: ${settlement.busy.join('; ')}.`;
}
