import { addAbortListener } from 'node:events';
import { abortable } from '../../base/node/waiting.ts';
import type { Channel } from '../../link/channel.ts';
import { askOnTerminal } from '../../link/terminal-approval.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import { approvalRequest, approvalWithdrawal } from '../../model/approvals.ts';

export interface ApprovalNeed {
  action: string;
  /** JSON text. */
  details: string;
  traceId: string | undefined;
}

/** Asks for the user's consent where a gate would: in the app, or else on the terminal. `signal` withdraws it. */
export async function askApproval(
  link: Channel | undefined,
  { action, details, traceId }: ApprovalNeed,
  signal: AbortSignal,
): Promise<boolean> {
  signal.throwIfAborted();
  const call = { id: crypto.randomUUID(), gate: action, args: details };
  if (!link || process.env[agentEnv.foreground]) return askOnTerminal({ call }, signal);
  using _withdrawal = addAbortListener(signal, () => link.notify(approvalWithdrawal, call.id));
  return await abortable(link.call(approvalRequest, { call, traceId }), signal);
}
