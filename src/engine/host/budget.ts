import { version } from '../../base/node/version.ts';
import type { Channel } from '../../link/channel.ts';
import { currentTrace } from '../../link/current-trace.ts';
import { hostLink } from '../../link/host-link.ts';
import {
  type AdmittedCall,
  callBeginRequest,
  callEndRequest,
  type PlannedCall,
} from '../../model/budget/calls.ts';
import { newId } from '../ids.ts';
import { untilAborted } from '../run/scope.ts';

let commandLink: Channel | undefined;

/** Sets the link that counts model calls, for a command that is its own deployment and so was started with none. */
export function countCallsOver(link: Channel): void {
  commandLink = link;
  void link.closed.then(() => {
    if (commandLink === link) commandLink = undefined;
  });
}

const budgetLink = () => commandLink ?? hostLink();

/** Tells the gateway that the engine keeps this call's turn, and whether it has counted the call too. */
export const userAgent = (): string => `conclave/${version}${budgetLink() ? '' : ' (uncounted)'}`;

/** Waits until the workspace's budget lets the call through, or throws its refusal. Outside a workspace all pass. */
export async function admitCall(
  plan: () => PlannedCall,
  signal?: AbortSignal,
): Promise<AdmittedCall | undefined> {
  const link = budgetLink();
  if (!link) return undefined;
  const id = newId();
  // When the link has closed, the deployment has ended this call itself.
  const end: AdmittedCall['end'] = (used) => link.call(callEndRequest, { id, used }).catch(() => {});
  const asked = link.call(callBeginRequest, { id, call: { ...plan(), traceId: currentTrace.getStore() } });
  try {
    await (signal ? untilAborted(asked, signal) : asked);
    signal?.throwIfAborted();
  } catch (error) {
    void end();
    throw error;
  }
  return { end };
}
