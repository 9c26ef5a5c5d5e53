import { z } from 'zod';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { parseJson } from '../../base/text.ts';
import { defaultPatience, Patience } from './settlement.ts';
import type { Verdict } from './verdict.ts';

const MOST_TRIAL_MESSAGES = 200;

export const TrialScript = z.object({
  /** Payloads, as JSON text. */
  messages: z.array(z.string()).max(MOST_TRIAL_MESSAGES),
  patience: Patience.default(defaultPatience),
});
export type TrialScript = z.infer<typeof TrialScript>;

export interface TrialAnswer {
  /** The agent that sent it. */
  name: string;
  payload: string;
  /** False where the other side did not send the same. */
  matched: boolean;
}

export interface TrialStep {
  /** Null for what was sent before the first message. */
  input: string | null;
  parents: TrialAnswer[];
  result: TrialAnswer[];
  /** A step has failed when an agent on either side crashed, threw or timed out in it. */
  verdict: Verdict['verdict'] | 'failed';
}

export interface TrialReport extends Verdict {
  steps: TrialStep[];
}

/** The payloads in a text that has one on each line. Throws for a line that is not JSON, naming it. */
export function readTrialMessages(text: string, file: string): string[] {
  const messages = text.split('\n').flatMap((line, at) => {
    if (!line.trim()) return [];
    try {
      parseJson(line, file);
    } catch (cause) {
      const hint = 'Put one JSON payload on each line, and plain text in double quotes.';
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
