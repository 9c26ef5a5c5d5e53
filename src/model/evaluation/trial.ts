import { z } from 'zod';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { parseJson } from '../../base/text.ts';
import type { Totals } from '../loom/threads.ts';
import { defaultPatience, Patience } from './settlement.ts';
import type { Verdict } from './verdict.ts';

const MOST_TRIAL_MESSAGES = 200;

export const TrialScript = z.object({
  /** Payloads, as JSON text. */
  messages: z.array(z.string()).max(MOST_TRIAL_MESSAGES),
  patience: Patience.default(defaultPatience),
  /** Sends each payload as a message, even to an agent that answers asks. */
  asMessages: z.boolean().optional(),
});
export type TrialScript = z.infer<typeof TrialScript>;

export interface TrialAnswer {
  /** The agent that sent it. */
  name: string;
  payload: string;
  /** False where the other side did not send the same. */
  matched: boolean;
}

/** One line of a thread: what the model was told, said or called, or what came of a call. */
export interface TrialEvent {
  type: 'intent' | 'reply' | 'call' | 'result' | 'error';
  text: string;
}

/** What one entity did with its model in one step. */
export interface TrialThread {
  agent: string;
  models: string[];
  totals: Totals;
  events: TrialEvent[];
}

export type BySide<T> = Record<'parents' | 'result', T>;

export interface TrialStep {
  /** Null for what was sent before the first message. */
  input: string | null;
  parents: TrialAnswer[];
  result: TrialAnswer[];
  /** A step has failed when an agent on either side crashed, threw or timed out in it. */
  verdict: Verdict['verdict'] | 'failed';
  /** Present when either side called a model. */
  threads?: BySide<TrialThread[]>;
}

export interface TrialReport extends Verdict {
  steps: TrialStep[];
  /** What each side's model calls came to, where there were any. A reply that was used again counts as if it were new. */
  totals?: BySide<Totals>;
}

/** The payloads in a text that has one on each line, as JSON or as plain text. Throws for broken JSON, naming the line. */
export function readTrialMessages(text: string, file: string): string[] {
  const messages = text.split('\n').flatMap((line, at) => {
    if (!line.trim()) return [];
    try {
      parseJson(line, file);
    } catch (cause) {
      if (!/^\s*[[{"]/.test(line)) return [JSON.stringify(line.trim())];
      const hint = 'Put one payload on each line. A line that starts with a bracket or a quote must be JSON.';
      throw ConclaveError.from({ ...errorInfo(cause), where: { file, line: at + 1 }, hint });
    }
    return [line.trim()];
  });
  if (messages.length <= MOST_TRIAL_MESSAGES) return messages;
  throw new ConclaveError(
    'too_large',
    `A trial takes at most ${MOST_TRIAL_MESSAGES} messages, and these are ${messages.length}.`,
    {
      where: { file },
      hint: 'Split them over several trials.',
    },
  );
}
