// What a run of an evaluation keeps.

import { z } from 'zod';
import { describeError, type ErrorInfo } from '../../base/errors.ts';
import type { Json } from '../../base/json.ts';
import type { StrandTrail, Trail } from '../debugger/trail.ts';
import type { Entry } from '../loom/entries.ts';
import type { Totals } from '../loom/threads.ts';
import type { RecordedMessage } from '../messages/message.ts';
import { type Case, EvaluationSettings } from './definition.ts';
import type { Summary } from './statistics.ts';

/** What one run may set in place of its file's settings. */
export const RunOverrides = EvaluationSettings.pick({
  repeat: true,
  concurrency: true,
  fresh: true,
  timeout: true,
  patience: true,
  cap: true,
  threshold: true,
});
export type RunOverrides = z.infer<typeof RunOverrides>;

/** What one scorer made of one answer. `skipped` is an optional scorer that the case gives nothing to expect. */
export interface Grade {
  scorer: string;
  outcome: 'passed' | 'failed' | 'error' | 'skipped';
  /** From 0 to 1. */
  score: number;
  reason?: string;
  /** The judge's provider was down or at a rate limit. */
  isOutage?: boolean;
  /** Set when a model judged. `digest` is of all that it was asked, so that the same is never asked twice. */
  judge?: { model: string; digest: string; totals: Totals };
}

/** A person's verdict on one result. It changes no score. */
export const HandMark = z.object({ passed: z.boolean(), note: z.string().max(10_000).optional() });
export type HandMark = z.infer<typeof HandMark>;

/** What the agent did with one case, once. It is all that scorers see. */
export interface Attempt {
  caseId: string;
  /** Counts from 1. */
  repeat: number;
  at: number;
  durationMs: number;
  /** The answer to the last input. It is missing when the agent crashed, threw or timed out. */
  answer?: Json;
  /** In a conversation, the answers to the earlier inputs. */
  earlierAnswers?: Json[];
  /** Why there is no answer. */
  error?: ErrorInfo;
  /** The agents' turns, tokens and cost. A judge's are in its grade. */
  totals: Totals;
  /** The names of the tools that models called, in order. */
  tools: string[];
  /** Sentences that say why `totals` and `tools` may lack something. */
  gaps?: string[];
  /** Why a model call got no reply, when its provider was down or at a rate limit. */
  outage?: string;
}

/** Whether a provider failed in a way that is no fault of the request, and that may pass. */
export const isOutage = ({ domain, retry }: ErrorInfo): boolean => domain === 'provider' && retry === 'yes';

export interface CaseResult extends Attempt {
  /** `error` is a case with no answer, or with a scorer that could not decide. */
  outcome: 'passed' | 'failed' | 'error';
  /** The lowest of its grades, and 0 for an error. */
  score: number;
  grades: Grade[];
  mark?: HandMark;
  /** Verdicts that a rescoring paid for before it was stopped. The next one uses them. */
  unusedGrades?: Grade[];
}

/** The bulky part of a result, which is read apart. Secrets are masked in all of it. */
export interface CaseRecord {
  /** The ids of its asks, one for each input. Empty unless the agent was asked. */
  requests: string[];
  /** Oldest first, without streamed text. Their ids count from 1, and mean nothing outside this record. */
  messages: RecordedMessage[];
  /** What each agent did with each of those messages. */
  strands: (StrandTrail & { messageId: number })[];
  /** The loom's entries that it caused. */
  entries: Entry[];
}

export interface StoredRecord extends CaseRecord {
  /** Those entries with all their ancestors, in an order in which another loom can take them. */
  withAncestors: Entry[];
}

/** `interrupted` is a run whose process died. All but `running` and `done` can be resumed. */
export type RunStatus = 'running' | 'done' | 'cancelled' | 'capped' | 'failed' | 'interrupted';

/** The agent, or the draft of one, that a run scored. */
export interface VariantInfo {
  name: string;
  /** A digest of its DNA, and of that of the agents beside it. */
  hash: string;
  /** The workspace's default model when it ran. */
  model?: string;
  /** The agent's folder, from which the run can be resumed. A draft has none. */
  folder?: string;
}

export interface EvaluationRun {
  /** Counts from 1 in each workspace. */
  id: number;
  /** The evaluation's name. */
  evaluation: string;
  variant: VariantInfo;
  status: RunStatus;
  /** Why it was capped, or failed. */
  error?: ErrorInfo;
  startedAt: number;
  endedAt?: number;
  /** The file's settings as they were, with the run's overrides. */
  settings: EvaluationSettings;
  /** A digest of its cases and scorers. Only scores with the same basis measure the same thing. */
  basis: string;
  /** A digest of what its scorers rest on besides their settings: their files, and the judge's model. */
  scorersHash?: string;
  /** How many results it has, and how many it will have once it is done. */
  finished: number;
  planned: number;
  summary: Summary;
  /** All that it spent: the judge too, and the cases that were cut off. */
  spent: Totals;
  /** Sentences on the ways in which it was not like a run in the app. */
  notes: string[];
}

/** A run with its cases as they were, in the file's order, and its results. */
export interface RunResults {
  run: EvaluationRun;
  cases: Case[];
  results: CaseResult[];
}

/** What a run is likely to take, going by an earlier one. */
export interface RunEstimate {
  /** How many cases it will run, counting repeats. */
  planned: number;
  /** Missing when no earlier run says. */
  dollars?: number;
  ms?: number;
  /** The run that it goes by: whose it was, and whether a scripted model answered there. */
  basis?: { variant: string; isScripted: boolean };
  /** All of this in words, with what it rests on. */
  text: string;
}

export const runStatusWords: Record<RunStatus, string> = {
  running: 'Running',
  done: 'Done',
  cancelled: 'Cancelled',
  capped: 'Stopped at a cap',
  failed: 'Could not run',
  interrupted: 'Interrupted',
};

/** Undefined for a run that is not done, or has no threshold. */
export function meetsThreshold({ status, settings, summary }: EvaluationRun): boolean | undefined {
  if (status !== 'done' || settings.threshold === undefined) return undefined;
  // A mean of thirds may fall short of its true value in the last binary digit.
  return summary.score >= settings.threshold - 1e-9;
}

/** Why a result did not pass, on one line. Empty for one that did. */
export function reasonOf({ error, grades }: CaseResult): string {
  if (error) return describeError(error);
  if (grades.every(({ outcome }) => outcome === 'skipped')) return 'Every scorer skipped this case.';
  return grades
    .filter(({ outcome }) => outcome === 'failed' || outcome === 'error')
    .map(({ scorer, reason }) => (reason ? `${scorer}: ${reason}` : scorer))
    .join(' ');
}

/** The trail of each message that some agent handled, in order. */
export function trailsOf({ messages, strands }: CaseRecord): Trail[] {
  const byMessage = Map.groupBy(strands, ({ messageId }) => messageId);
  return messages.flatMap((message) => {
    const own = byMessage.get(message.id);
    return own ? { message, causes: [], strands: own, absent: [] } : [];
  });
}
