import { z } from 'zod';
import { ApprovalRequest } from './engine/runs.ts';
import { oneLineStart } from './loom/briefs.ts';
import { topic } from './topic.ts';

/** A call that needs the user's consent. One that an agent asks for itself, outside the engine, has no entity. */
export const ApprovalQuestion = ApprovalRequest.partial({ entityId: true, turnId: true }).extend({
  /** The trace of the message whose handler asks. */
  traceId: z.string().optional(),
});
export type ApprovalQuestion = z.infer<typeof ApprovalQuestion>;

/** A question that waits for the user. */
export interface Approval extends Omit<ApprovalQuestion, 'traceId'> {
  /** Short enough to type. */
  id: string;
  /** Empty for a cast, which is no agent's. */
  agent: string;
  /** When it began to wait. */
  at: number;
  /** The request that it holds up, if it is part of one. */
  request?: string;
}

/** What an agent's row says of an approval. */
export interface ApprovalBrief {
  id: string;
  gate: string;
  /** The start of its arguments. */
  line: string;
}

export function briefOfApproval({ id, call }: Approval): ApprovalBrief {
  return { id, gate: call.gate, line: oneLineStart(call.args) };
}

/** Such as `refund`, or `refund and 2 more`. */
export function nameApprovals([first, ...others]: ApprovalBrief[]): string {
  return `${first?.gate}${others.length > 0 ? ` and ${others.length} more` : ''}`;
}

type ApprovalsOfRun = Partial<Record<'approvals' | 'nestedApprovals', ApprovalBrief[]>>;

/** The calls that the end of a run would drop: its own, and those of the agents that it has asked. */
export function droppedWith({ approvals = [], nestedApprovals = [] }: ApprovalsOfRun): ApprovalBrief[] {
  return [...approvals, ...nestedApprovals];
}

/** What ending an agent's run costs; undefined when no call waits. */
export function describeDropped(agent: string, run: ApprovalsOfRun): string | undefined {
  const approvals = droppedWith(run);
  if (approvals.length === 0) return undefined;
  return `${agent} was waiting for your approval of ${nameApprovals(approvals)}. That was dropped, and did not run.`;
}

/** For a desktop notification. It leaves out the arguments, since a locked screen may show it. */
export function describeWaiting({ agent, call }: Approval): { title: string; body: string } {
  return { title: `${agent || 'A cast'} needs your approval`, body: `It is waiting to call ${call.gate}.` };
}

/** An agent sends this, and the reply is the user's consent. */
export const approvalRequest = topic<ApprovalQuestion, boolean>('loom.approve', ApprovalQuestion);
/** An agent no longer waits for consent to its own call with this id. An entity's question ends with its run. */
export const approvalWithdrawal = topic('approval.withdraw', z.string());
