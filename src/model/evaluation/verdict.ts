import type { ErrorInfo } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';

/** A crash, a handler's error or a timeout, with the agent that it happened in. */
export interface Failure {
  name: string;
  error: ErrorInfo;
}

/** What a trial or a replay found. */
export interface Verdict {
  verdict: 'same' | 'differs' | 'nothing_compared';
  /** The expected answers that were looked for. Heartbeats, and answers in which every value varies, do not count. */
  compared: number;
  /** Messages that only one side sent. An answer that changed counts once. */
  differences: number;
  failures: Failure[];
  /** All that was left out of the comparison, each as a phrase. */
  ignored: string[];
  /** Sentences on how it ran: waits that were not reports, and calls to a live model. */
  notes: string[];
}

export const verdictExitCodes = { same: 0, differs: 1, nothing_compared: 2 } as const;

/** Nothing that failed is ever the same, and neither is a comparison of nothing. */
export function decideVerdict(facts: Omit<Verdict, 'verdict'>): Verdict {
  const differs = facts.differences > 0 || facts.failures.length > 0;
  return { verdict: differs ? 'differs' : facts.compared > 0 ? 'same' : 'nothing_compared', ...facts };
}

/** One or two sentences that say how much was compared, and what was ignored. */
export function describeVerdict({ verdict, compared, differences, failures, ignored }: Verdict): string {
  const leftOut = ignored.length > 0 ? `Ignored: ${ignored.join('; ')}.` : 'Nothing was ignored.';
  if (verdict === 'same') return `The same in ${plural(compared, 'answer')}. ${leftOut}`;
  if (verdict === 'nothing_compared') {
    const cause = failures.length > 0 ? 'an agent failed' : 'there was no answer to compare';
    return `Nothing was compared: ${cause}.${ignored.length > 0 ? ` ${leftOut}` : ''}`;
  }
  const found = [
    ...(differences > 0 ? [plural(differences, 'difference')] : []),
    ...(failures.length > 0 ? [plural(failures.length, 'failure')] : []),
  ];
  return `Not the same: ${found.join(' and ')}, with ${plural(compared, 'answer')} expected. ${leftOut}`;
}
