import { formatDuration, plural } from '../../base/format.ts';
import type { Brief } from '../loom/briefs.ts';
import { describeCost, formatTokens } from '../loom/figures.ts';
import type { Totals } from '../loom/threads.ts';

/** An entry of a run that a request caused. */
export interface CausedEntry {
  threadId: string;
  agent: string;
  /** The trace of the message whose handler began the run. */
  traceId: string;
  brief: Brief;
}

/** The message that ended an ask. */
export interface AskOutcome {
  type: 'answered' | 'failed' | 'cancelled';
  messageId: number;
  at: number;
  line: string;
}

/** One thing that a request caused. */
export type RequestStep = {
  /** Unique in its request. */
  key: string;
  /** How many steps it lies within. */
  depth: number;
  /** The agent that did the work or, for a message, that sent it. */
  agent: string;
  at: number;
  /** Left out for an ask that has not ended. */
  durationMs?: number;
  /** The start of what was said. */
  line: string;
  failed?: boolean;
} & (
  | {
      type: 'ask';
      asker: string;
      messageId: number;
      /** Set once an instance was given it. */
      taken?: boolean;
      outcome?: AskOutcome;
      totals: Totals;
    }
  | { type: 'message'; messageId: number; to?: string }
  | { type: 'turn'; turnId: string; model: string; totals: Totals }
  | { type: 'tool'; turnId: string; name: string }
);

/** The outside ask that began a request. */
export interface RequestBrief {
  id: string;
  asker: string;
  agent: string;
  at: number;
  line: string;
}

/** All that one outside ask caused, in every agent. */
export interface RequestReport extends RequestBrief {
  /** `unanswered` is an ask whose end was never recorded, as when Conclave quit meanwhile. */
  status: AskOutcome['type'] | 'running' | 'unanswered';
  /** Until its last step ended or, while it runs, until now. */
  durationMs: number;
  /** In the order of a waterfall: each step is followed by those within it. */
  steps: RequestStep[];
  /** How many later steps `steps` leaves out. The totals still count them. */
  moreSteps: number;
  /** Not counting the pieces of streamed text. */
  messages: number;
  totals: Totals;
  agents: { agent: string; totals: Totals }[];
  /** Each is a sentence that says what the totals may leave out. */
  gaps: string[];
}

/** Returns the sentences that say what a report's totals and steps leave out. */
export function omissionsOf({ gaps, steps, moreSteps }: RequestReport): string[] {
  return moreSteps > 0 ? [...gaps, `Only its first ${steps.length} steps are drawn.`] : gaps;
}

export const statusWords: Record<RequestReport['status'], string> = {
  running: 'Running',
  answered: 'Answered',
  failed: 'Failed',
  cancelled: 'Cancelled',
  unanswered: 'No answer recorded',
};

/** Such as `2.1 s · 6 messages · 4 turns · 1.2K tokens · $0.0031`. */
export function summarizeRequest({ durationMs, messages, totals, gaps }: RequestReport): string {
  const spend =
    totals.turns > 0 &&
    `${plural(totals.turns, 'turn')} · ${formatTokens(totals)} tokens · ${describeCost(totals)}`;
  return [
    formatDuration(durationMs),
    plural(messages, 'message'),
    spend,
    gaps.length > 0 && 'not all is counted',
  ]
    .filter(Boolean)
    .join(' · ');
}

/** What a step is, for the start of its row. */
export function titleOf(step: RequestStep): string {
  switch (step.type) {
    case 'ask':
      return `${step.asker} → ${step.agent}`;
    case 'message':
      return `${step.agent} → ${step.to ?? 'all'}`;
    case 'turn':
      return `${step.model} model`;
    case 'tool':
      return step.name;
  }
}

/** What follows a step's title: the start of what was said or, for an ask that failed, why it did. */
export function gistOf(step: RequestStep): string {
  return (step.type === 'ask' && step.failed && step.outcome?.line) || step.line;
}

/** Where a step lies in its request, each from 0 to 1. An ask that has not ended reaches the request's end. */
export function extentOf(
  { at, durationMs }: RequestStep,
  report: RequestReport,
): { start: number; end: number } {
  const place = (time: number) => Math.min(1, Math.max(0, (time - report.at) / (report.durationMs || 1)));
  return { start: place(at), end: durationMs === undefined ? 1 : place(at + durationMs) };
}

/** One row of a request's sequence: a message between two agents, or with no `to` what one did by itself. */
export interface SequenceEvent {
  key: string;
  at: number;
  from: string;
  to?: string;
  /** Such as `ask`, `answered` or a tool's name. */
  label: string;
  line: string;
  /** Set for what ends an ask. */
  reply?: boolean;
  failed?: boolean;
  messageId?: number;
  turnId?: string;
}

const outcomeLabels = { answered: 'answer', failed: 'error', cancelled: 'cancel' };

/** The steps in the order in which they happened, with each ask's end as an event of its own. */
export function sequenceOf({ steps }: RequestReport): SequenceEvent[] {
  const events = steps.flatMap((step): SequenceEvent[] => {
    const { key, at, agent, line, failed } = step;
    if (step.type === 'turn' || step.type === 'tool')
      return [{ key, at, from: agent, label: titleOf(step), line, failed, turnId: step.turnId }];
    const { messageId } = step;
    if (step.type === 'message')
      return [{ key, at, from: agent, to: step.to, label: 'send', line, messageId }];
    const ask = { key, at, from: step.asker, to: agent, label: 'ask', line, messageId };
    if (!step.outcome) return [ask];
    const { type, ...outcome } = step.outcome;
    const [from, to] = type === 'cancelled' ? [step.asker, agent] : [agent, step.asker];
    return [
      ask,
      { ...outcome, key: `${key} end`, from, to, label: outcomeLabels[type], reply: true, failed },
    ];
  });
  // Messages of one millisecond keep the relay's order. A step's own order decides the rest.
  return events.sort((a, b) => a.at - b.at || (a.messageId && b.messageId ? a.messageId - b.messageId : 0));
}
