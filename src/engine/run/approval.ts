import { createInterface } from 'node:readline/promises';
import pLimit from 'p-limit';
import { printable } from '../../base/printable.ts';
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

/** Children run side by side, and a terminal can show one question. */
const oneAtATime = pLimit(1);

export async function askOnTerminal(request: ApprovalRequest, signal: AbortSignal): Promise<boolean> {
  if (!process.stdin.isTTY) {
    const message = `${request.call.gate} needs the user's approval, and there is nobody to ask.`;
    throw policyError('no_approver', message, 'Run this in the app or a terminal, or pass approve.');
  }
  return oneAtATime(async () => {
    const terminal = createInterface({ input: process.stdin, output: process.stderr });
    // Readline takes Ctrl+C for itself.
    terminal.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
    try {
      process.stderr.write(describeRequest(request));
      return isYes(await terminal.question(APPROVAL_PROMPT, { signal }));
    } finally {
      terminal.close();
    }
  });
}

export const APPROVAL_PROMPT = 'Allow it? [y/N] ';

export const isYes = (answer: string): boolean => /^y(es)?$/i.test(answer.trim());

/** Printable, so that a model cannot hide part of what it asks for. */
export function describeRequest({ call, diff, changed }: ApprovalRequest): string {
  const again = changed ? 'This is no longer the change that you allowed. ' : '';
  return `\n${again}The entity wants to call ${call.gate}:\n${printable(diff ?? call.args).trimEnd()}\n`;
}
