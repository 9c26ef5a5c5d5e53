import { addAbortListener } from 'node:events';
import { createInterface } from 'node:readline/promises';
import pLimit from 'p-limit';
import { z } from 'zod';
import { ConclaveError } from '../base/errors.ts';
import { printable } from '../base/printable.ts';
import { ApprovalQuestion } from '../model/approvals.ts';
import { topic } from '../model/topic.ts';
import type { Channel } from './channel.ts';
import { agentProcess } from './host-link.ts';

const Question = z.object({ id: z.string(), request: ApprovalQuestion });
const questionRequest = topic<z.infer<typeof Question>, boolean>('terminal.ask', Question);
/** The run that asked the question with this id was cancelled. */
const withdrawalReport = topic('terminal.withdraw', z.string());

/** Children run side by side, and a terminal can show one question. */
const oneAtATime = pLimit(1);

/** Asks the user on this process's terminal. A strand that was not given the input asks through its agent. */
export async function askOnTerminal(request: ApprovalQuestion, signal: AbortSignal): Promise<boolean> {
  const agent = agentProcess();
  if (agent && !process.stdin.isTTY) return askThrough(agent, request, signal);
  if (!process.stdin.isTTY) {
    const message = `${request.call.gate} needs the user's approval, and there is nobody to ask.`;
    const hint = 'Run this in the app or a terminal, or pass approve.';
    throw new ConclaveError('no_approver', message, { hint, domain: 'policy', retry: 'after_user_action' });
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

async function askThrough(agent: Channel, request: ApprovalQuestion, signal: AbortSignal): Promise<boolean> {
  const id = crypto.randomUUID();
  const answer = agent.call(questionRequest, { id, request });
  using _withdrawal = addAbortListener(signal, () => agent.notify(withdrawalReport, id));
  return await answer;
}

/** Puts the questions of a strand's process on this process's terminal. */
export function askForStrand(strand: Channel): void {
  const open = new Map<string, AbortController>();
  strand.handle(questionRequest, ({ id, request }) => {
    const question = new AbortController();
    open.set(id, question);
    return askOnTerminal(request, question.signal).finally(() => open.delete(id));
  });
  strand.handle(withdrawalReport, (id) => open.get(id)?.abort());
  void strand.closed.then(() => {
    for (const question of open.values()) question.abort();
  });
}

export const APPROVAL_PROMPT = 'Allow it? [y/N] ';

export const isYes = (answer: string): boolean => /^y(es)?$/i.test(answer.trim());

/** Printable, so that a model cannot hide part of what it asks for. */
export function describeRequest({ entityId, call, diff, changed }: ApprovalQuestion): string {
  const again = changed ? 'This is no longer the change that you allowed. ' : '';
  return `\n${again}The ${entityId ? 'entity' : 'agent'} wants to call ${call.gate}:\n${printable(diff ?? call.args).trimEnd()}\n`;
}
