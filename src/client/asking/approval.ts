import { addAbortListener } from 'node:events';
import { abortable } from '../../base/node/waiting.ts';
import { askOnTerminal } from '../../link/terminal-approval.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import { approvalRequest, approvalWithdrawal } from '../../model/approvals.ts';
import type { StrandContext } from '../runtime/strand-context.ts';
import type { RealmCall } from '../strand.ts';

/**
 * Asks for the user's consent where a gate would: in the app, or else on the terminal. The question is withdrawn
 * when the ask that it serves ends, or without one when the strand stops.
 */
export async function askApproval(
  context: StrandContext,
  action: string,
  details: string,
  withdrawal: AbortSignal | undefined,
  cause: RealmCall | undefined,
): Promise<boolean> {
  const { link } = context.shared;
  const ending = cause?.asked?.cancelled ?? context.signal;
  const signal = withdrawal ? AbortSignal.any([withdrawal, ending]) : ending;
  signal.throwIfAborted();
  const call = { id: crypto.randomUUID(), gate: action, args: details };
  if (!link || process.env[agentEnv.foreground]) return askOnTerminal({ call }, signal);
  using _withdrawal = addAbortListener(signal, () => link.notify(approvalWithdrawal, call.id));
  return await abortable(link.call(approvalRequest, { call, traceId: cause?.trace }), signal);
}
