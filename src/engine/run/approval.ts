import { askOnTerminal } from '../../link/terminal-approval.ts';
import type { ApprovalRequest } from '../../model/engine/runs.ts';
import { policyError } from '../errors.ts';
import { type RunScope, untilAborted } from './scope.ts';

export type Approve = (request: ApprovalRequest, signal: AbortSignal) => boolean | Promise<boolean>;

/** Returns once the user has consented, and throws otherwise. */
export async function requireConsent(
  { approve = askOnTerminal, signal }: RunScope,
  request: ApprovalRequest,
): Promise<void> {
  if ((await untilAborted(approve(request, signal), signal)) === true) return;
  const message = `The user declined this call to ${request.call.gate}.`;
  throw policyError('declined', message, 'Do not repeat it; find another way, or say why you cannot.');
}
